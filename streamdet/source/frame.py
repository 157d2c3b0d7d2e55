"""One frame of a source. Nothing is converted until it is asked for."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import av
    import numpy as np

    from streamdet.source.display import Display
    from streamdet.yuv import Yuv

MAX_STEP = 0.1255
"""The most seconds between two frames that are not skippable, so that a quarter of a second holds two."""


@dataclass(slots=True, eq=False)
class Frame:
    """Its arrays are upright and have square pixels. They may be the decoder's own memory: never write to them."""

    index: int
    """The position in the whole source, from 0."""
    time: float
    """Seconds on a player's clock, where the first frame may come later than 0."""
    duration: float
    """Seconds for which it is shown, as far as the source says."""
    picture: av.VideoFrame = field(repr=False)
    display: Display = field(repr=False)
    wall_time: float | None = None
    """When a live frame arrived, in seconds since 1970."""
    file: str | None = None
    """The picture's own file, in a folder or pattern of images."""
    work_map: np.ndarray | None = field(default=None, repr=False)
    """What the search spent on each block, if it was asked to count."""

    @property
    def width(self) -> int:
        return self.display.width

    @property
    def height(self) -> int:
        return self.display.height

    @property
    def skippable(self) -> bool:
        """Whether it is decoded only on demand. See Note [Stretches]."""
        return False

    def luma(self) -> np.ndarray:
        """uint8 (height, width). For ordinary video it is a view of the decoded plane, whose rows may be padded."""
        return self.display.luma(self.picture)

    def yuv(self) -> Yuv:
        """What the engine searches. For ordinary video these are views of the decoded planes."""
        return self.display.yuv(self.picture)

    def planes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Y, U and V as 8-bit 4:2:0 of limited range. An odd side rounds the colour planes up."""
        return self.display.planes(self.picture)

    def rgb(self) -> np.ndarray:
        """uint8 (height, width, 3), which the caller may change."""
        return self.display.rgb(self.picture)

    def alpha(self) -> np.ndarray | None:
        """uint8 (height, width), or None if it is opaque. The other arrays show the picture over black."""
        return self.display.alpha(self.picture)
