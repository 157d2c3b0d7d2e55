"""The shape that is painted over one object in one frame."""

from collections.abc import Sequence
from math import cos, hypot, radians, sin
from typing import Literal, NamedTuple

FEATHER = 0.2
"""The width of a cover's soft edge, as a share of its shorter half axis."""


class Cover(NamedTuple):
    """In pixels. It is wholly opaque inside its outline, and its soft edge lies outside."""

    x: float  # of the centre
    y: float
    half_width: float
    half_height: float
    tilt: float = 0.0  # degrees clockwise
    shape: Literal["ellipse", "box"] = "box"
    track: int | None = None  # None for a box that a person added, which has a hard edge
    doubt: bool = False  # the id may have slipped to someone else, so it stays when its track is kept
    guessed: bool = False  # its track has no detection in this frame

    @classmethod
    def of_box(cls, box: Sequence[float]) -> "Cover":
        """Exactly a box (x, y, width, height)."""
        return cls(box[0] + box[2] / 2, box[1] + box[3] / 2, box[2] / 2, box[3] / 2)

    @property
    def feather(self) -> float:
        """The width of the soft edge."""
        return 0.0 if self.track is None else FEATHER * min(self.half_width, self.half_height)

    @property
    def extent(self) -> tuple[float, float]:
        """How far it reaches from its centre, across and down, with the soft edge."""
        c, s = abs(cos(radians(self.tilt))), abs(sin(radians(self.tilt)))
        a, b = self.half_width + self.feather, self.half_height + self.feather
        if self.shape == "box":
            return a * c + b * s, a * s + b * c
        return hypot(a * c, b * s), hypot(a * s, b * c)

    def touches(self, other: "Cover") -> bool:
        """Whether their extents overlap."""
        (a, b), (c, d) = self.extent, other.extent
        return abs(self.x - other.x) < a + c and abs(self.y - other.y) < b + d
