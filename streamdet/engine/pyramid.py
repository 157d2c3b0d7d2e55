"""A grey picture at sizes an octave apart."""

import math

import cv2
import numpy as np

from streamdet.yuv import Yuv

BLOCK = 16
"""The side of the square that one walk of the tree answers for, in pixels of the level searched."""


def blocks_in(length: int) -> int:
    """How many blocks cover `length` pixels."""
    return -(-length // BLOCK)


class Pyramid:
    """Levels are made when first asked for, and are shared by all the models that search the picture."""

    def __init__(self, picture: Yuv | np.ndarray) -> None:
        self.picture = picture if isinstance(picture, Yuv) else Yuv(picture)
        self.luma = np.require(
            self.picture.luma, np.uint8, ["C", "W"]
        )  # any other kind of array would compile each kernel again
        self._levels = {1.0: self.luma}

    def level(self, scale: float) -> np.ndarray:
        """The picture at `scale`: its point p is the picture's p / scale. Halving drops an odd last row or column."""
        if scale not in self._levels:
            octave = min(2.0 ** math.ceil(math.log2(scale)), 1.0)
            if scale == octave or (scale < 0.5 and 2 * scale in self._levels):
                source = self.level(2 * scale)
                height, width = (max(side // 2, 1) for side in source.shape)
                level = cv2.resize(source[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
            else:  # a step of less than an octave, where bilinear sampling does not alias
                source = self.level(octave)
                factor = max(scale / octave, 1 / min(source.shape))
                level = cv2.resize(source, None, fx=factor, fy=factor, interpolation=cv2.INTER_LINEAR)
            self._levels[scale] = level
        return self._levels[scale]
