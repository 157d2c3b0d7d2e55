"""Painting over a patch. What blur and mosaic leave is a few averages, however large the face."""

from collections.abc import Callable, Iterable
from math import ceil, floor

import cv2
import numpy as np

from streamdet.redact.plan import Patch
from streamdet.video.canvas import BLACK, Canvas

_CELLS = 2.5  # averages across an object
_MOST_CELLS = 6  # across a patch, which may be much larger than its object
_LEAST_CELL = 8  # pixels


def _blur(area: np.ndarray, means: np.ndarray) -> None:
    soft = cv2.GaussianBlur(cv2.resize(means, None, fx=4, fy=4, interpolation=cv2.INTER_LINEAR), (5, 5), 1.5)
    area[:] = cv2.resize(soft, area.shape[::-1], interpolation=cv2.INTER_LINEAR)


def _mosaic(area: np.ndarray, means: np.ndarray) -> None:
    area[:] = cv2.resize(means, area.shape[::-1], interpolation=cv2.INTER_NEAREST)


STYLES: dict[str, Callable[[np.ndarray, np.ndarray], None] | None] = {"blur": _blur, "mosaic": _mosaic, "solid": None}


def cover(canvas: Canvas, patches: Iterable[Patch], style: str) -> None:
    """Replace every pixel of the patches. The largest objects go last, so that nothing finer lies over them."""
    spread = STYLES[style]
    for patch in sorted(patches, key=lambda patch: patch.size):
        left, top = max(floor(patch.left / 2) * 2, 0), max(floor(patch.top / 2) * 2, 0)
        right, bottom = min(ceil(patch.right / 2) * 2, canvas.width), min(ceil(patch.bottom / 2) * 2, canvas.height)
        if right <= left or bottom <= top:
            continue
        if spread is None:
            canvas.fill(left, top, right, bottom, BLACK)
            continue
        cell = max(patch.size / _CELLS, _LEAST_CELL)
        cells = [min(max(round(side / cell), 1), _MOST_CELLS) for side in (right - left, bottom - top)]
        for plane, step in zip(canvas.planes, (1, 2, 2), strict=True):
            area = plane[top // step : -(-bottom // step), left // step : -(-right // step)]
            skip = max(min(area.shape) // 48, 1)  # so many samples give the same averages
            spread(area, cv2.resize(area[::skip, ::skip], cells, interpolation=cv2.INTER_AREA))
