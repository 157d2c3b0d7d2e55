"""Appearance descriptors, made from a tiny colour copy of a box and its surroundings.

They tell neighbours apart for a few seconds, and identify nobody.
"""

from collections.abc import Sequence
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
_MIDDLE = cv2.getGaussianKernel(_SIDE // 2, 1.3, cv2.CV_32F).ravel()
_COLOUR_SHARE = 0.6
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


@lru_cache(1024)
def has_colour(patch: Patch) -> bool:
    """False also for grey video that is stored with chroma, tinted or not."""
    return len(patch) > ROWS * COLUMNS and planes_of(patch)[1].std((1, 2)).max() > 1


class _Pattern(NamedTuple):
    detail: np.ndarray  # weighted, about its mean
    mean: float
    variance: float


@lru_cache(1024)
def _pattern(patch: Patch) -> _Pattern:
    box = np.frombuffer(patch, np.uint8, ROWS * COLUMNS).reshape(ROWS, COLUMNS)[_BOX].astype(np.float32)
    detail = (cv2.GaussianBlur(box, (3, 3), 0.7) - 0.7 * cv2.blur(box, (9, 9))).ravel()
    mean = float(detail @ _WEIGHTS)
    detail = (detail - mean) * _ROOT_WEIGHTS
    return _Pattern(detail, mean, float(detail @ detail))


@lru_cache(1024)
def _stripes(patch: Patch) -> np.ndarray:
    """The colours down the middle of the box, which stay as limbs swing and heads turn: (3, stripes)."""
    luma, chroma = planes_of(patch)
    brightness = cv2.resize(luma[_BOX], (_SIDE // 2, _SIDE // 2), None, 0, 0, cv2.INTER_AREA) @ _MIDDLE
    colour = chroma[:, _TOP // 2 : (_TOP + _SIDE) // 2, _LEFT // 2 : (_LEFT + _SIDE) // 2] @ _MIDDLE
    return np.vstack((10 * np.log(brightness + 20), colour / 2))  # each in units of its noise


def pattern_distance(first: Patch, second: Patch) -> float:
    """How far apart two boxes are in grey: 0 for the same pixels, about 1 for unrelated ones.

    It is the squared difference over the sum of the variances. The middle of the box counts most, and shading and
    overall brightness count little.
    """
    one, other = _pattern(first), _pattern(second)
    difference = cv2.norm(one.detail, other.detail, cv2.NORM_L2SQR) + 0.5 * (one.mean - other.mean) ** 2
    return difference / (one.variance + other.variance + _NOISE**2)


def distance(gallery: Sequence[Patch], patch: Patch) -> float:
    """From a box to the nearest of a gallery, by pattern and colour. It is on the scale of `pattern_distance`."""
    patterns = [pattern_distance(old, patch) for old in gallery]
    if not has_colour(patch):
        return min(patterns)
    errors = np.array([_stripes(old) for old in gallery]) - _stripes(patch)
    colours = np.log1p(np.einsum("gcs,gcs->gs", errors, errors)).sum(1) / (4 * errors.shape[2])
    return float((_COLOUR_SHARE * colours + (1 - _COLOUR_SHARE) * np.array(patterns)).min())
