"""The shape that is painted over one object in one frame."""

from collections.abc import Iterable, Sequence
from math import cos, hypot, radians, sin
from typing import Literal, NamedTuple

FEATHER = 0.2
"""The width of a cover's soft edge, as a share of its shorter half axis."""
CLEARING = 1.08
"""The size of a kept face's clearing over that of its box."""
BEHIND = 0.8
"""A face under this share of another's height is the farther from the camera."""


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
    size: float = 0.0  # the height of its object
    padding: float = 0.0  # how much of each half axis is padding, which it gives up where it lies over a kept face
    steady: bool = False  # it is of a face in plain view, which is cleared of other covers if it is kept
    hidden: bool = False  # it is of a face that was lost beside a steady one, and may be behind that
    clearings: tuple["Cover", ...] = ()  # the kept faces that it gives way to: wholly if hidden, else its padding

    @classmethod
    def of_box(cls, box: Sequence[float]) -> "Cover":
        """Exactly a box (x, y, width, height)."""
        return cls(box[0] + box[2] / 2, box[1] + box[3] / 2, box[2] / 2, box[3] / 2)

    @property
    def feather(self) -> float:
        """The width of the soft edge."""
        return 0.0 if self.track is None else FEATHER * min(self.half_width, self.half_height)

    @property
    def core(self) -> "Cover":
        """What is left of it without its padding."""
        half_width, half_height = self.half_width - self.padding, self.half_height - self.padding
        return Cover(self.x, self.y, half_width, half_height, self.tilt, self.shape, self.track)

    @property
    def clearing(self) -> "Cover":
        """The box of its face, from which other covers give way if it is kept."""
        x, y, half_width, half_height, tilt, *_ = self.core
        return Cover(x, y, CLEARING * half_width, CLEARING * half_height, tilt, "box", self.track)

    @property
    def extent(self) -> tuple[float, float]:
        """How far it reaches from its centre, across and down, with the soft edge."""
        c, s = abs(cos(radians(self.tilt))), abs(sin(radians(self.tilt)))
        a, b = self.half_width + self.feather, self.half_height + self.feather
        if self.shape == "box":
            return a * c + b * s, a * s + b * c
        return hypot(a * c, b * s), hypot(a * s, b * c)

    def giving_way(self, kept: Iterable["Cover"]) -> "Cover":
        """With clearings for the kept faces that it touches. One that may be in front gives up no margin for error."""
        kept = [other for other in kept if self.touches(other.clearing)]
        behind = all(self.size < BEHIND * other.size for other in kept)
        if not kept or self.track is None or (self.guessed and not behind):
            return self
        return self._replace(clearings=tuple(other.clearing for other in kept), hidden=self.hidden and behind)

    def touches(self, other: "Cover") -> bool:
        """Whether their extents overlap."""
        (a, b), (c, d) = self.extent, other.extent
        return abs(self.x - other.x) < a + c and abs(self.y - other.y) < b + d
