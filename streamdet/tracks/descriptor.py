"""Appearance descriptors, made from a tiny colour copy of a box and its surroundings.

They tell neighbours apart for a few seconds, and identify nobody.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from streamdet.yuv import NEUTRAL, Yuv

Patch = bytes
"""ROWS×COLUMNS cells of luma and then, unless the picture is grey, Cb and Cr at half that size."""

ROWS, COLUMNS = 32, 24
_TOP, _LEFT, _SIDE = 4, 6, 12  # the cells that the box takes; those below it hold a face's shoulders
_CELL = 0.07  # in box sides: the box's cells leave off its rim, where the background is
_BOX = np.s_[_TOP : _TOP + _SIDE, _LEFT : _LEFT + _SIDE]
_NOISE = 4.0  # grey levels
_WEIGHTS = np.outer(*[cv2.getGaussianKernel(_SIDE, 4.3, cv2.CV_32F)] * 2).ravel()
_ROOT_WEIGHTS = np.sqrt(_WEIGHTS)
_WARP = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


def patch_of(picture: Yuv, row: Sequence[float]) -> Patch:
    """The patch around the box that `row` starts with. Past the picture's edge, the edge is repeated."""
    across, down = row[2] * _CELL, row[3] * _CELL
    left, top = row[0] + row[2] / 2 - (_LEFT + _SIDE / 2) * across, row[1] + row[3] / 2 - (_TOP + _SIDE / 2) * down
    to_luma = np.array(((across / 2, 0.0, left + across / 4 - 0.5), (0.0, down / 2, top + down / 4 - 0.5)))
    samples = cv2.warpAffine(picture.luma, to_luma, (2 * COLUMNS, 2 * ROWS), None, _WARP, cv2.BORDER_REPLICATE)
    patch = cv2.resize(samples, (COLUMNS, ROWS), None, 0, 0, cv2.INTER_AREA).tobytes()
    if picture.cb is not None and picture.cr is not None:
        to_chroma = np.array(((across, 0.0, (left + across - 1) / 2), (0.0, down, (top + down - 1) / 2)))
        for plane in (picture.cb, picture.cr):
            size = COLUMNS // 2, ROWS // 2
            patch += cv2.warpAffine(plane, to_chroma, size, None, _WARP, cv2.BORDER_REPLICATE).tobytes()
    return patch


def planes_of(patch: Patch) -> tuple[np.ndarray, np.ndarray]:
    """Its luma, and its chroma about zero: (2, ROWS / 2, COLUMNS / 2)."""
    cells = np.frombuffer(patch, np.uint8).astype(np.float32)
    luma, chroma = cells[: ROWS * COLUMNS], cells[ROWS * COLUMNS :]
    chroma = chroma - NEUTRAL if len(chroma) else np.zeros(ROWS * COLUMNS // 2, np.float32)
    return luma.reshape(ROWS, COLUMNS), chroma.reshape(2, ROWS // 2, COLUMNS // 2)


class _Descriptor(NamedTuple):
    pattern: np.ndarray
    mean: float
    variance: float


@lru_cache(1024)
def _described(patch: Patch) -> _Descriptor:
    box = planes_of(patch)[0][_BOX].copy()
    detail = (cv2.GaussianBlur(box, (3, 3), 0.7) - 0.7 * cv2.blur(box, (9, 9))).ravel()
    mean = float(detail @ _WEIGHTS)
    pattern = (detail - mean) * _ROOT_WEIGHTS
    return _Descriptor(pattern, mean, float(pattern @ pattern))


def distance(remembered: Iterable[Patch], patch: Patch) -> float:
    """How far a patch's box is from the nearest of `remembered`: 0 for the same pixels, about 1 for unrelated ones.

    It is the squared difference over the sum of the variances. The middle of the box counts most, and shading and
    overall brightness count little.
    """
    new = _described(patch)
    return min(
        (cv2.norm(new.pattern, old.pattern, cv2.NORM_L2SQR) + 0.5 * (new.mean - old.mean) ** 2)
        / (new.variance + old.variance + _NOISE**2)
        for old in map(_described, remembered)
    )
