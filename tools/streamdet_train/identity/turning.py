"""Turning a frontal face aside, by laying it on a rough head (Masi et al., 2016).

The teacher knows a face far better from the front. A student that sees it turned, and is taught the frontal embedding,
learns what survives a turn from every face, and not only from the few people who come with a profile.
"""

import numpy as np

from streamdet.identity.align import SIZE, TEMPLATE, align

_MIDDLE = SIZE / 2
_DEGREES = (25, 85)
_OUTLINE = np.array([[0, 44], [20, 54], [42, 58], [52, 55], [70, 56], [84, 58], [92, 58], [100, 54], [108, 55]])
"""Rows of the crop from crown to chin, and how far forward the head's middle line is there, but for the nose."""


def turns(count: int, random: np.random.Generator) -> np.ndarray:
    """float32 (count, 3, SIZE, SIZE): each pixel's x and y in the frontal crop, and whether it is head.

    The crop spans -1 to 1, and the turned face is aligned by its own landmarks.
    """
    maps = np.array([_turn(np.radians(angle), random) for angle in np.linspace(*_DEGREES, count)]).transpose(0, 3, 1, 2)
    return np.concatenate([maps[:, :2] / _MIDDLE - 1, maps[:, 2:]], 1).astype(np.float32)


def _depth(x: np.ndarray, y: np.ndarray, outline: np.ndarray, tip: float) -> np.ndarray:
    """How far the head stands out from its axis, in the crop's pixels. `x` is from the middle."""
    forward = np.interp(y, _OUTLINE[:, 0], outline)
    nose = np.interp(y, [46, 52, 69, 74, 80], [0, 3, tip, tip, 0]) * np.exp(
        -((x / np.interp(y, [52, 74], [5, 8])) ** 2)
    )
    return forward * (1 - np.abs(x / _half_width(y)) ** 2.3).clip(min=0) ** 0.5 + nose


def _half_width(y: np.ndarray) -> np.ndarray:
    return np.interp(y, [0, 30, 70, 112], [44, 50, 50, 38])


def _turn(angle: float, random: np.random.Generator) -> np.ndarray:
    outline = _OUTLINE[:, 1] * random.uniform(0.9, 1.2) + random.normal(0, 1, len(_OUTLINE))
    tip = random.uniform(8, 15)

    def turned(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return SIZE + x * np.cos(angle) + _depth(x, y, outline, tip) * np.sin(angle)

    canvas, columns = np.zeros((SIZE, 2 * SIZE, 3), np.float32), np.arange(2 * SIZE) + 0.5
    for row, y in enumerate(np.arange(SIZE) + 0.5):
        x = np.linspace(-1, 1, 400) * _half_width(y)
        places = np.maximum.accumulate(turned(x, y))  # what lies behind a nearer part is hidden by it
        canvas[row, :, 0] = _MIDDLE + np.interp(columns, places, x)
        canvas[row, :, 1] = y
        canvas[row, :, 2] = (columns > places[0]) & (columns < places[-1])
    x, y = TEMPLATE[:, 0] - _MIDDLE, TEMPLATE[:, 1]
    return align(canvas, np.c_[turned(x, y), y])
