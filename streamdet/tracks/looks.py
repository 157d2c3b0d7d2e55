"""An object's look: a tiny grey copy of its box. It tells neighbours apart for a few seconds, and identifies nobody."""

from collections.abc import Sequence

import cv2
import numpy as np

SIDE = 12
_INSET = 0.08  # the share of the box left off each side, where the background is
_NOISE = 4.0  # grey levels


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

    It is the squared difference over the sum of the variances. A change of overall brightness counts for less.
    """
    looks = np.frombuffer(b"".join((look, *remembered)), np.uint8).reshape(-1, SIDE * SIDE).astype(np.float32)
    means = looks @ _MEAN
    looks -= means[:, None]
    variances = (looks * looks) @ _MEAN
    total = variances[1:] + variances[0]
    difference = total - looks[1:] @ looks[0] * (2 / SIDE**2) + 0.25 * (means[1:] - means[0]) ** 2
    return float((difference / (total + _NOISE**2)).min())


_MEAN = np.full(SIDE * SIDE, 1 / SIDE**2, np.float32)
