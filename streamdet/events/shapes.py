"""The fields of each type of event. The reader checks lines against them, and schema.json is made from them.

After a change, run `python -m streamdet.events.shapes`.
"""

from typing import Annotated, Any, Union

import msgspec
from msgspec import UNSET, Meta, UnsetType

from streamdet.events.lines import SCHEMA_FILE

Count = Annotated[int, Meta(ge=0, le=2**53)]
Seconds = Annotated[float, Meta(ge=-1e9, le=1e9, description="Seconds from the source's first frame.")]
Span = Annotated[float, Meta(ge=0, description="Seconds.")]
Position = Annotated[float, Meta(ge=-1e6, le=1e6)]
Length = Annotated[float, Meta(gt=0, le=1e6)]
Side = Annotated[int, Meta(gt=0, le=10**6)]
Box = Annotated[tuple[Position, Position, Length, Length], Meta(description="x, y, width, height, in pixels.")]
Point = tuple[Position, Position]


class Detection(msgspec.Struct):
    """One object in one frame."""

    track: Count
    label: str
    box: Box
    score: Annotated[float, Meta(ge=0, le=1)]
    eyes: tuple[Point, Point] | UnsetType | None = UNSET
    tilt: float | UnsetType | None = UNSET
    zones: list[str] | UnsetType = UNSET
    filled: bool | UnsetType = UNSET
    doubt: bool | UnsetType = UNSET


class _Event(msgspec.Struct, tag_field="type", tag=str.lower):
    pass


class Start(_Event):
    """The first line: the source, and how it was searched."""

    schema: Count
    source: str
    width: Side
    height: Side
    fps: Annotated[float, Meta(ge=0)] | None
    model: str
    duration: Span | UnsetType | None = UNSET
    every: Span | UnsetType | None = UNSET
    start: Span | UnsetType | None = UNSET
    end: Span | UnsetType | None = UNSET
    live: bool | UnsetType = UNSET
    still: bool | UnsetType = UNSET
    command: str | UnsetType = UNSET
    sha256: str | UnsetType = UNSET


class Frame(_Event):
    """One frame that was searched."""

    frame: Count
    time: Seconds
    detections: list[Detection]


class Enter(_Event):
    """A track begins. It also has the fields of the track's first detection."""

    frame: Count
    time: Seconds
    track: Count
    follows: Count | UnsetType = UNSET


class Exit(_Event):
    """A track has ended. The frame and time are those of its last detection."""

    frame: Count
    time: Seconds
    track: Count
    first_time: Seconds


class Cut(_Event):
    """A new shot begins at this frame."""

    frame: Count
    time: Seconds


class Resize(_Event):
    """The frames that follow have this size."""

    width: Side
    height: Side


class Lost(_Event):
    """A live source has gone silent."""


class Reconnected(_Event):
    """A live source is back."""


class End(_Event):
    """The last line of a run."""

    frames: Count
    dropped: Count
    complete: bool
    damaged: Count | UnsetType = UNSET
    stopped: bool | UnsetType = UNSET


class Cover(_Event, forbid_unknown_fields=True):
    """Added by hand: a box for redact to cover from `start` to `end`, in seconds or timecodes, moving to `end_box`."""

    box: Box
    start: Seconds | str
    end: Seconds | str
    end_box: Box | UnsetType = UNSET
    note: str | UnsetType = UNSET


SHAPES: dict[str, type[_Event]] = {shape.__name__.lower(): shape for shape in _Event.__subclasses__()}


def json_schema() -> dict[str, Any]:
    """The JSON Schema of one line."""
    schema = msgspec.json.schema(Union[*SHAPES.values()])
    del schema["discriminator"]  # OpenAPI's keyword, which strict validators refuse
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "streamdet event"} | schema


if __name__ == "__main__":
    SCHEMA_FILE.write_bytes(msgspec.json.format(msgspec.json.encode(json_schema())) + b"\n")
