"""Painting covers. What blur and mosaic leave is a few averages, however large the face."""

from collections.abc import Iterable, Iterator
from math import ceil, cos, floor, radians, sin

import cv2
import numpy as np

from streamdet.redaction.covers import Cover
from streamdet.video.canvas import BLACK, WHITE, Canvas

_CELLS, _TIGHT_CELLS = 4, 3  # averages across a cover, which has padding and a soft edge, and across an added box
_SAMPLES = 96  # across a cover, from which they are taken
_EDGE_SAMPLES = 12  # across a soft edge, at most


def paint(canvas: Canvas, covers: Iterable[Cover], style: str) -> None:
    """Hide what lies under the covers. The largest go last, so that nothing finer lies over them."""
    for cover, (rows, columns), opacity in _masks(canvas, covers):
        halved = slice(rows.start // 2, -(-rows.stop // 2)), slice(columns.start // 2, -(-columns.stop // 2))
        coarse = cv2.dilate(opacity, np.ones((2, 2), np.uint8), anchor=(0, 0))[::2, ::2].copy()
        areas = canvas.y[rows, columns], canvas.u[halved], canvas.v[halved]
        (across, down), cells = cover.extent, _CELLS if cover.feather else _TIGHT_CELLS
        box = np.array([cover.x - across - columns.start, cover.y - down - rows.start, 2 * across, 2 * down])
        for area, weights, black, step in zip(areas, (opacity, coarse, coarse), BLACK, (1, 2, 2), strict=True):
            over = np.full_like(area, black) if style == "solid" else _averaged(area, box / step, cells, style)
            _blend(area, over, weights)


def paint_matte(canvas: Canvas, covers: Iterable[Cover]) -> None:
    """Paint the covers' opacity in white, on a black canvas."""
    for _, area, opacity in _masks(canvas, covers):
        _blend(canvas.y[area], np.full(opacity.shape, WHITE[0], np.uint8), opacity)


def opacity_of(cover: Cover, rows: slice, columns: slice) -> np.ndarray:
    """For each pixel of a part of the picture, float32 from 0 to 1."""
    opacity = _outlined(cover, rows, columns)
    for clearing in cover.clearings:
        opacity = opacity * (1 - _outlined(clearing, rows, columns))
    if cover.clearings and not cover.hidden:
        opacity = 1 - (1 - opacity) * (1 - _outlined(cover.core, rows, columns))
    return opacity


def _outlined(cover: Cover, rows: slice, columns: slice) -> np.ndarray:
    step = max(int(cover.feather / _EDGE_SAMPLES), 1)
    x = np.arange(columns.start, columns.stop, step, dtype=np.float32) + np.float32(step / 2 - cover.x)
    y = np.arange(rows.start, rows.stop, step, dtype=np.float32)[:, None] + np.float32(step / 2 - cover.y)
    if not cover.feather:  # every pixel that it touches
        return ((abs(x) < cover.half_width + 0.5) & (abs(y) < cover.half_height + 0.5)).astype(np.float32)
    c, s = cos(radians(cover.tilt)), sin(radians(cover.tilt))
    along, up = x * c + y * s, y * c - x * s
    if cover.shape == "box":
        outside = np.maximum(abs(along) - cover.half_width, abs(up) - cover.half_height)
    else:
        radius = cv2.magnitude(along / cover.half_width, up / cover.half_height)
        outside = (1 - 1 / np.maximum(radius, 1)) * cv2.magnitude(along, up)
    inset = 1.5 * (step - 1)  # so that enlarging spreads the edge neither inwards nor outwards
    linear = np.clip(1 - (outside - inset) / (cover.feather - 2 * inset), 0, 1).astype(np.float32, copy=False)
    opacity = cv2.resize(linear * linear * (3 - 2 * linear), None, fx=step, fy=step, interpolation=cv2.INTER_LINEAR)
    return opacity[: rows.stop - rows.start, : columns.stop - columns.start]


def _masks(canvas: Canvas, covers: Iterable[Cover]) -> Iterator[tuple[Cover, tuple[slice, slice], np.ndarray]]:
    """The covers that are in the picture, smallest first, each with its area and its opacity there."""
    for cover in sorted(covers, key=lambda cover: min(cover.half_width, cover.half_height)):
        across, down = cover.extent
        rows, columns = _span(cover.y, down, canvas.height), _span(cover.x, across, canvas.width)
        if rows.start < rows.stop and columns.start < columns.stop:
            yield cover, (rows, columns), opacity_of(cover, rows, columns)


def _span(centre: float, reach: float, length: int) -> slice:
    """Pixels inside the picture, in whole colour samples."""
    return slice(max(floor((centre - reach) / 2) * 2, 0), min(ceil((centre + reach) / 2) * 2, length))


def _averaged(area: np.ndarray, box: np.ndarray, cells: int, style: str) -> np.ndarray:
    """The area as a few averages. Their grid is fixed to the cover's `box`, so it does not shimmer as that moves."""

    def to_area(side: int) -> np.ndarray:
        (x, y), (across, down) = box[:2] - 0.5, box[2:] / side
        return np.array([[across, 0, x + across / 2], [0, down, y + down / 2]])

    flags, edge = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
    samples = cv2.warpAffine(area, to_area(_SAMPLES), (_SAMPLES, _SAMPLES), flags=flags, borderMode=edge)
    means, method = cv2.resize(samples, (cells, cells), interpolation=cv2.INTER_AREA), cv2.INTER_NEAREST
    if style == "blur":
        means, method = cv2.GaussianBlur(cv2.resize(means, None, fx=8, fy=8), (0, 0), 2.5), cv2.INTER_LINEAR
    return cv2.warpAffine(means, to_area(len(means)), area.shape[::-1], flags=method, borderMode=edge)


def _blend(area: np.ndarray, over: np.ndarray, opacity: np.ndarray) -> None:
    area[:] = cv2.blendLinear(over, area, opacity, 1 - opacity)
