"""A picture at sizes an octave apart."""

import math

import cv2
import numpy as np

from streamdet.yuv import NEUTRAL, Yuv

BLOCK = 16
"""The side of the square that one walk of the tree answers for, in pixels of the level searched."""


def blocks_in(length: int) -> int:
    """How many blocks cover `length` pixels."""
    return -(-length // BLOCK)


class Pyramid:
    """Levels are made when first asked for, and are shared by all the models that search the picture."""

    def __init__(self, picture: Yuv | np.ndarray) -> None:
        self.picture = picture if isinstance(picture, Yuv) else Yuv(picture)
        self._luma, *self._chroma = ({1.0: plane} for plane in self.picture if plane is not None)

    def level(self, scale: float) -> np.ndarray:
        """The luma at `scale`: its point p is the picture's p / scale. Halving drops an odd last row or column."""
        return writable(_level(self._luma, scale))

    def chroma(self, scale: float) -> np.ndarray:
        """Cb and Cr of that level, uint8 (2, rows, columns), within a pixel of half its size."""
        if self._chroma:
            return np.array([_level(levels, scale) for levels in self._chroma], order="C")
        return neutral_chroma(_level(self._luma, scale))


def neutral_chroma(luma: np.ndarray) -> np.ndarray:
    """The chroma that goes with a grey picture."""
    return np.full((2, (luma.shape[0] + 1) // 2, (luma.shape[1] + 1) // 2), NEUTRAL, np.uint8)


def writable(image: np.ndarray) -> np.ndarray:
    """The image, or a copy, as the one kind of array that kernels are compiled for."""
    return image if image.flags.c_contiguous and image.flags.writeable else image.copy()


def _level(levels: dict[float, np.ndarray], scale: float) -> np.ndarray:
    if scale not in levels:
        if 2 * scale in levels and scale <= 0.5:
            levels[scale] = _halved(levels[2 * scale])
        elif scale == (octave := min(2.0 ** math.ceil(math.log2(scale)), 1.0)):
            levels[scale] = _halved(_level(levels, 2 * scale))
        else:  # a step of less than an octave, where bilinear sampling does not alias
            source = _level(levels, octave)
            factor = max(scale / octave, 1 / min(source.shape))
            levels[scale] = cv2.resize(source, None, fx=factor, fy=factor, interpolation=cv2.INTER_LINEAR)
    return levels[scale]


def _halved(image: np.ndarray) -> np.ndarray:
    height, width = image.shape[0] // 2 or 1, image.shape[1] // 2 or 1
    return cv2.resize(image[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
