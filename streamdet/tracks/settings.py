"""What a user can set about tracking. Every duration is in seconds."""

import math

import msgspec

LONGEST_STEP = 0.5
"""Motion is not followed between frames that are further apart than this."""

_LEAST_WEAK = 0.01


class TrackSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """When a track starts and ends."""

    confirm: float = 0.06  # an object is seen for this long before it is a track; with 0, one frame is enough
    lost: float = 2.5  # a track ends when it has not been seen for this long
    carry: float = 10.0  # weak detections alone carry a track for this long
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


def weak_threshold(threshold: float, times_lower: float = 8) -> float:
    """The least score that the search must pass on. Detections from there up to `threshold` only carry a track.

    Its odds are `times_lower` than the threshold's.
    """
    return min(threshold, max(threshold / (threshold + times_lower * (1 - threshold)), _LEAST_WEAK))


def too_far_apart(every: float | None) -> bool:
    """Whether frames sampled at this interval are separate pictures, with nothing to follow between them."""
    return every is not None and every > LONGEST_STEP
