"""The types of event, each declared once. The reader checks lines against them, and schema.json is made from them.

After a change, run `python -m streamdet.events.schema`.
"""

from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import UNSET, Meta, UnsetType

SCHEMA = 2
"""The version that a `start` event carries."""

Count = Annotated[int, Meta(ge=0, le=2**53)]
Seconds = Annotated[float, Meta(ge=-1e9, le=1e9, description="Seconds, as a player's clock shows them.")]
Span = Annotated[float, Meta(ge=0, description="Seconds.")]
Score = Annotated[float, Meta(ge=0, le=1)]
Position = Annotated[float, Meta(ge=-1e6, le=1e6)]
Length = Annotated[float, Meta(gt=0, le=1e6)]
Side = Annotated[int, Meta(gt=0, le=10**6)]
SideOrZero = Annotated[int, Meta(ge=0, le=10**6)]
Box = Annotated[tuple[Position, Position, Length, Length], Meta(description="x, y, width, height, in pixels.")]
Point = tuple[Position, Position]


class _Details(msgspec.Struct, kw_only=True, omit_defaults=True):
    eyes: tuple[Point, Point] | None = None
    tilt: float | None = None  # degrees clockwise
    landmarks: tuple[Point, Point, Point, Point, Point] | None = None  # in the order of streamdet.rows.LANDMARKS
    zones: list[str] | None = None
    person: Count | None = None  # the person track that a face belongs to
    identity: str | None = None
    filled: bool = False  # interpolated, not detected
    doubt: bool = False  # the id may have slipped to another object


class Detection(_Details):
    """One object in one frame."""

    track: Count
    label: str
    box: Box
    score: Score


class ModelUsed(msgspec.Struct):
    """One of the models of a run."""

    model: str
    label: str
    min_size: int | float
    threshold: float


class Covering(msgspec.Struct):
    """How `redact` was asked to draw its covers, and which tracks get one."""

    style: Literal["blur", "mosaic", "solid"] = "blur"
    shape: Literal["ellipse", "box"] | None = None  # None: an ellipse for a face, and a box for anything else
    padding: Annotated[float, Meta(ge=0, le=2)] = 0.2  # on every side, as a share of the object's size
    threshold: dict[str, Score] = {}  # by label, the score from which a track is covered; 0 for any other label


class ZoneOutline(msgspec.Struct):
    """A zone, in shares of the picture's width and height."""

    name: str
    polygon: list[Point]
    ignore: bool = False


class LineOutline(msgspec.Struct):
    """A counting line, in shares of the picture's width and height.

    Crossing to the right hand of someone who walks from its first point to its second is the first of `directions`.
    """

    name: str
    points: tuple[Point, Point]
    directions: tuple[str, str]


class _Event(msgspec.Struct, tag_field="type", tag=str.lower, kw_only=True, omit_defaults=True):
    source: str | UnsetType = UNSET  # in a run with several
    wall_time: float | UnsetType = UNSET  # of a live source: seconds since 1970


class Start(_Event, kw_only=True, omit_defaults=False):
    """The first line: the source, and how it was searched. A stream that is still down has a size of 0."""

    schema: Count
    source: str
    width: SideOrZero
    height: SideOrZero
    fps: Annotated[float, Meta(ge=0)] | None
    model: str
    duration: Span | None = None
    live: bool = False
    still: bool = False
    photos: bool = False  # the frames are unrelated pictures
    command: str = "detect"
    models: list[ModelUsed] = []
    min_size: int | float | None = None
    threshold: float | None = None
    full_scan: bool = False
    every: Span | None = None
    start: Span | None = None
    end: Span | None = None
    rotate: int = 0  # degrees clockwise by which the picture was turned before the search
    zones: list[ZoneOutline] = []
    lines: list[LineOutline] = []
    address: str | UnsetType = UNSET  # where the source is, if `source` is a name that the user gave it
    sha256: str | UnsetType = UNSET
    covering: Covering | UnsetType = UNSET
    batch: str | UnsetType = UNSET  # what tells `batch` that the result is current


class FrameEvent(_Event, tag="frame"):
    """One frame."""

    frame: Count
    time: Seconds
    detections: list[Detection]
    file: str | None = None  # of a photo


class Enter(_Details, tag_field="type", tag="enter"):
    """A track begins. It has the fields of the track's first detection."""

    frame: Count
    time: Seconds
    track: Count
    label: str | None = None
    box: Box | None = None
    score: Score | None = None
    follows: Count | None = None  # the id that it had until that passed to someone else
    snapshot: str | None = None
    snapshot_frame: str | None = None  # the whole picture that the snapshot is cut from
    clip: str | None = None
    file: str | None = None
    source: str | UnsetType = UNSET
    wall_time: float | UnsetType = UNSET


class Exit(_Event, kw_only=True):
    """A track has ended. The frame and time are those of its last detection."""

    frame: Count
    time: Seconds
    track: Count
    label: str | None = None
    first_frame: Count | None = None
    first_time: Seconds
    person: Count | None = None
    identity: str | None = None
    snapshot: str | None = None
    snapshot_frame: str | None = None
    clip: str | None = None


class _ZoneEvent(_Event):
    frame: Count
    time: Seconds
    track: Count
    label: str
    zone: str
    count: Count


class ZoneEnter(_ZoneEvent, tag="zone_enter"):
    """A track has entered a zone, which now holds `count` tracks of its label."""


class ZoneLeave(_ZoneEvent, tag="zone_leave"):
    """A track has left a zone, or ended in it. The zone now holds `count` tracks of its label."""


class Cross(_Event):
    """A track has crossed a line. `count` tracks of its label have now done so in this direction."""

    frame: Count
    time: Seconds
    track: Count
    label: str
    line: str
    direction: str
    count: Count


class Cut(_Event):
    """A new shot begins at this frame."""

    frame: Count
    time: Seconds


class Resize(_Event):
    """The frames that follow have this size. If `start` had none, this has the zones and lines in its place."""

    frame: Count
    time: Seconds
    width: Side
    height: Side
    zones: list[ZoneOutline] = []
    lines: list[LineOutline] = []


class Lost(_Event):
    """A live source has gone silent, or is down at the start."""

    time: Seconds
    reason: str | None = None


class Reconnected(_Event):
    """A live source is back."""

    time: Seconds
    reason: str | None = None


class End(_Event, kw_only=True, omit_defaults=False):
    """The last line of a run."""

    frames: Count
    dropped: Count
    damaged: Count = 0
    complete: bool
    stopped: bool = False
    tracks: Count | UnsetType = UNSET  # this and the next, from `batch`
    cuts: Count | UnsetType = UNSET
    problem: str | UnsetType = UNSET  # why one of several sources, or of a batch, failed


class Cover(_Event, forbid_unknown_fields=True):
    """Added by hand: a box for redact to cover from `start` to `end`, moving to `end_box`.

    In a file its times may be timecodes.
    """

    box: Box
    start: Seconds
    end: Seconds
    end_box: Box | None = None
    note: str | None = None


Event = (
    Start | FrameEvent | Enter | Exit | ZoneEnter | ZoneLeave | Cross | Cut | Resize | Lost | Reconnected | End | Cover
)
EventDict = dict[str, Any]
"""An event as the library's public calls give it."""

TYPES: dict[str, type[Event]] = {kind.__struct_config__.tag: kind for kind in get_args(Event)}

BRIEF = frozenset(TYPES) - {"start", "frame", "resize", "cover"}
"""The types that `--appearances` keeps."""


def type_of(event: Event) -> str:
    """The `type` that an event has in its line."""
    return str(event.__struct_config__.tag)
