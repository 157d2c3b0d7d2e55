"""A picture at sizes an octave apart."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from streamdet.engine.crops import Plane, plane_of
from streamdet.engine.jit import kernel
from streamdet.yuv import NEUTRAL, Yuv

BLOCK = 16
"""The side of the square that one walk of the tree answers for, in pixels of the level searched."""

_Planes = Sequence[np.ndarray] | np.ndarray  # of one size
_Levels = dict[float, _Planes]  # by scale


def blocks_in(length: int) -> int:
    """How many blocks cover `length` pixels."""
    return -(-length // BLOCK)


class Pyramid:
    """Levels are made when first asked for, and are shared by all the models that search the picture."""

    def __init__(self, picture: Yuv | np.ndarray) -> None:
        self.picture = picture if isinstance(picture, Yuv) else Yuv(picture)
        self._luma: _Levels = {1.0: [self.picture.luma]}
        self._chroma: _Levels = {1.0: [plane for plane in self.picture[1:] if plane is not None]}

    def level(self, scale: float) -> np.ndarray:
        """The luma at `scale`: its point p is the picture's p / scale. Halving drops an odd last row or column."""
        return writable(_level(self._luma, scale)[0])

    def chroma(self, scale: float) -> np.ndarray:
        """Cb and Cr of that level, uint8 (2, rows, columns), within a pixel of half its size."""
        if self.picture.cb is None:
            return neutral_chroma(_level(self._luma, scale)[0])
        return np.ascontiguousarray(_level(self._chroma, scale))


def neutral_chroma(luma: np.ndarray) -> np.ndarray:
    """The chroma that goes with a grey picture."""
    return np.full((2, (luma.shape[0] + 1) // 2, (luma.shape[1] + 1) // 2), NEUTRAL, np.uint8)


def writable(image: np.ndarray) -> np.ndarray:
    """The image, or a copy, as the one kind of array that kernels are compiled for."""
    return image if image.flags.c_contiguous and image.flags.writeable else image.copy()


def _level(levels: _Levels, scale: float) -> _Planes:
    if scale not in levels:
        if 2 * scale in levels and scale <= 0.5:
            levels[scale] = _halved(levels[2 * scale])
        elif scale == (octave := min(2.0 ** math.ceil(math.log2(scale)), 1.0)):
            levels[scale] = _halved(_level(levels, 2 * scale))
        else:  # a step of less than an octave, where bilinear sampling does not alias
            planes = _level(levels, octave)
            factor = max(scale / octave, 1 / min(planes[0].shape))
            levels[scale] = [cv2.resize(plane, None, fx=factor, fy=factor) for plane in planes]
    return levels[scale]


def _halved(planes: _Planes) -> np.ndarray:
    height, width = planes[0].shape
    out = np.empty((len(planes), height // 2 or 1, width // 2 or 1), np.uint8)
    for n in range(len(out)):
        _halve(plane_of(planes[n]), out, n)
    return out


@kernel
def _halve(plane: Plane, out: np.ndarray, n: int) -> None:
    """The rounded means of 2×2 pixels. OpenCV gives the same, more slowly."""
    pixels, height, width, pitch = plane
    for y in range(out.shape[1]):
        upper, lower, target = pixels[2 * y * pitch :], pixels[min(2 * y + 1, height - 1) * pitch :], out[n, y]
        target[0] = (upper[0] + lower[0] + 1) >> 1  # if the plane is one pixel wide
        for x in range(width // 2):
            four = np.uint16(np.uint16(upper[2 * x]) + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1] + 2)
            target[x] = four >> np.uint16(2)
