"""What a user can set about tracking. Every duration is in seconds."""

import math

import msgspec

MAX_STEP = 0.5
"""Motion is not followed between frames that are further apart than this."""
MAX_RATE = 1000
"""Frames a second. It bounds how many frames are held for a time, whatever their timestamps say."""


class TrackSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """When a track starts and ends."""

    confirm: float = 0.06  # an object is seen for this long before it is a track; with 0, no evidence is weighed
    lost: float = 2.5  # a track ends when it has not been seen for this long
    carry: float = 10.0  # weak detections alone carry a clear track for this long
    fill: float = 0.5  # in files, gaps of up to this long get interpolated boxes
    flash: float = 0.25  # a change of picture that is undone within this time is not a cut
    cautious: bool = False  # mark detections whose id is in doubt, and give a new id if that lasts

    def __post_init__(self) -> None:
        for name, seconds in msgspec.structs.asdict(self).items():
            if not 0 <= seconds < math.inf:
                raise ValueError(f"{name} is {seconds}, but must be 0 or more seconds")


class Zone(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A part of the picture to watch, or to ignore. An object is in it when its box's centre is.

    It is a `box` (x, y, width, height) or a `polygon`, in pixels of the source's first frame. If no number is
    above 1, they are shares of the picture's width and height.
    """

    name: str = ""
    box: tuple[float, float, float, float] | None = None
    polygon: tuple[tuple[float, float], ...] | None = None
    ignore: bool = False

    def __post_init__(self) -> None:
        if (self.box is None) == (self.polygon is None):
            raise ValueError("a zone needs either a box or a polygon")
        if not all(math.isfinite(value) for corner in self.corners for value in corner):
            raise ValueError("a zone's numbers must be finite")
        if self.box and min(self.box[2:]) <= 0:
            raise ValueError("a zone's box is x, y, width, height, with a width and a height above 0")
        if len(set(self.corners)) < 3:
            raise ValueError("a zone's polygon needs three corners or more")

    @property
    def corners(self) -> tuple[tuple[float, float], ...]:
        """The outline, whichever way it was given."""
        if self.box is None:
            return self.polygon or ()
        x, y, width, height = self.box
        return (x, y), (x + width, y), (x + width, y + height), (x, y + height)


class Line(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A line to count objects across. Its two points are pixels or shares, as a zone's are.

    Crossing to the right hand of someone who walks from the first point to the second is the first of `directions`.
    """

    name: str = ""
    points: tuple[tuple[float, float], tuple[float, float]]
    directions: tuple[str, str] = ("in", "out")

    def __post_init__(self) -> None:
        if not all(math.isfinite(value) for point in self.points for value in point):
            raise ValueError("a line's numbers must be finite")
        if self.points[0] == self.points[1]:
            raise ValueError("a line needs two different points")
        if self.directions[0] == self.directions[1]:
            raise ValueError("a line's two directions need different names")


def too_far_apart(every: float | None) -> bool:
    """Whether frames sampled at this interval are separate pictures, with nothing to follow between them."""
    return every is not None and every > MAX_STEP
