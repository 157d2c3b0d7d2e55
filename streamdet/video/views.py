"""Which of a track's detections make the best pictures of it."""

import cv2
import numpy as np

from streamdet.events import Detection

_SIDE = 64  # at which sharpness is measured, so that faces of any size compare


def merit(one: Detection, width: int, height: int) -> float:
    """How good a picture a detection should make, by its event alone: sure, large, whole and facing the camera."""
    if one.filled:
        return 0.0
    x, y, across, down = one.box
    value = one.score**2 * down**0.5
    if x < 0 or y < 0 or x + across > width or y + down > height:
        inside = max(min(x + across, width) - max(x, 0), 0) * max(min(y + down, height) - max(y, 0), 0)
        value *= inside / (2 * across * down)
    if one.doubt:  # it may show someone else
        value /= 10
    return value / (1 + 4 * _turn(one))


def sharpness(luma: np.ndarray, box: tuple[float, float, float, float]) -> float:
    """The fine detail in the middle of a box, over its contrast. It is 0 for a flat one."""
    x, y, width, height = box
    rows = slice(max(round(y + 0.2 * height), 0), max(round(y + 0.85 * height), 0))
    middle = luma[rows, max(round(x + 0.15 * width), 0) : max(round(x + 0.85 * width), 0)]
    if not middle.size:
        return 0.0
    method = cv2.INTER_AREA if len(middle) > _SIDE else cv2.INTER_LINEAR
    patch = cv2.resize(middle.astype(np.float32), (_SIDE, _SIDE), interpolation=method)
    detail = cv2.Laplacian(cv2.GaussianBlur(patch, (3, 3), 0), cv2.CV_32F)  # the blur keeps noise from counting
    return float(detail.std() / (patch.std() + 8))


def _turn(one: Detection) -> float:
    """0 for a frontal face, and about 1 for a profile."""
    if one.landmarks:
        left, right, nose, *mouth = (complex(*point) for point in one.landmarks)
        eyes = (left + right) / 2
        down = sum(mouth) / 2 - eyes
        return abs((nose - eyes) / down - 0.5) if down else 1.0  # from the front, the nose is half way to the mouth
    if one.eyes:
        return abs((one.eyes[0][0] + one.eyes[1][0] - 2 * one.box[0]) / one.box[2] - 1)
    return 0.0
