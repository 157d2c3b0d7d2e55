"""An object's look: a tiny grey copy of its box. It tells neighbours apart for a few seconds, and identifies nobody."""

from collections.abc import Sequence
from functools import lru_cache
from math import inf

import cv2
import numpy as np

SIDE = 12
_INSET = 0.08  # the share of the box left off each side, where the background is
_NOISE = 4.0  # grey levels
_WEIGHTS = np.outer(*[cv2.getGaussianKernel(SIDE, 4.3, cv2.CV_32F)] * 2).ravel()
_ROOT_WEIGHTS = np.sqrt(_WEIGHTS)


def look_of(luma: np.ndarray, row: Sequence[float]) -> bytes:
    """SIDE×SIDE bytes from the box that `row` starts with. Past the picture's edge, the edge is repeated."""
    x, y, width, height = row[:4]
    across, down = width * (1 - 2 * _INSET) / (2 * SIDE), height * (1 - 2 * _INSET) / (2 * SIDE)
    left, top = x + _INSET * width + across / 2 - 0.5, y + _INSET * height + down / 2 - 0.5
    to_picture = np.array(((across, 0.0, left), (0.0, down, top)))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    patch = cv2.warpAffine(luma, to_picture, (2 * SIDE, 2 * SIDE), None, flags, cv2.BORDER_REPLICATE)
    return cv2.resize(patch, (SIDE, SIDE), None, 0, 0, cv2.INTER_AREA).tobytes()


def unlikeness(remembered: Sequence[bytes], look: bytes) -> float:
    """How far `look` is from the nearest of `remembered`: 0 for the same pixels, about 1 for unrelated ones.

    It is the squared difference over the sum of the variances. The middle of the box counts most, and shading and
    overall brightness count little.
    """
    pattern, mean, variance = _described(look)
    least = inf
    for other, other_mean, other_variance in map(_described, remembered):
        difference = cv2.norm(pattern, other, cv2.NORM_L2SQR) + 0.5 * (mean - other_mean) ** 2
        least = min(least, difference / (variance + other_variance + _NOISE**2))
    return least


@lru_cache(1024)
def _described(look: bytes) -> tuple[np.ndarray, float, float]:
    patch = np.frombuffer(look, np.uint8).reshape(SIDE, SIDE).astype(np.float32)
    detail = (cv2.GaussianBlur(patch, (3, 3), 0.7) - 0.7 * cv2.blur(patch, (9, 9))).ravel()
    mean = float(detail @ _WEIGHTS)
    pattern = (detail - mean) * _ROOT_WEIGHTS
    return pattern, mean, float(pattern @ pattern)
