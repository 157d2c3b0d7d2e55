"""Painting covers. What blur and mosaic leave is a few averages, however large the face."""

from collections.abc import Iterable, Iterator
from math import ceil, cos, floor, radians, sin

import cv2
import numpy as np

from streamdet.redaction.covers import Cover
from streamdet.video.canvas import BLACK, Canvas

_CELLS = 4  # averages across a cover with its soft edge, which is about two and a half across the face
_MIN_CELL = 8  # pixels
_WHITE = 235


def paint(canvas: Canvas, covers: Iterable[Cover], style: str) -> None:
    """Hide what lies under the covers. The largest go last, so that nothing finer lies over them."""
    for cover, (rows, columns), opacity in _masks(canvas, covers):
        cell = max(2 * (min(cover.half_width, cover.half_height) + cover.feather) / _CELLS, _MIN_CELL)
        whole = [min(max(round(2 * reach / cell), 1), 2 * _CELLS) for reach in cover.extent]
        shares = opacity.shape[1] / (2 * cover.extent[0]), opacity.shape[0] / (2 * cover.extent[1])
        cells = [min(max(round(count * share), 1), count) for count, share in zip(whole, shares, strict=True)]
        halved = slice(rows.start // 2, -(-rows.stop // 2)), slice(columns.start // 2, -(-columns.stop // 2))
        coarse = cv2.dilate(opacity, np.ones((2, 2), np.uint8), anchor=(0, 0))[::2, ::2].copy()
        areas = canvas.y[rows, columns], canvas.u[halved], canvas.v[halved]
        for area, weights, black in zip(areas, (opacity, coarse, coarse), BLACK, strict=True):
            _blend(area, np.full_like(area, black) if style == "solid" else _averaged(area, cells, style), weights)


def paint_matte(canvas: Canvas, covers: Iterable[Cover]) -> None:
    """Paint the covers' opacity in white, on a black canvas."""
    for _, area, opacity in _masks(canvas, covers):
        _blend(canvas.y[area], np.full(opacity.shape, _WHITE, np.uint8), opacity)


def opacity_of(cover: Cover, rows: slice, columns: slice) -> np.ndarray:
    """For each pixel of a part of the picture, float32 from 0 to 1."""
    x = np.arange(columns.start, columns.stop, dtype=np.float32) + np.float32(0.5 - cover.x)
    y = np.arange(rows.start, rows.stop, dtype=np.float32)[:, None] + np.float32(0.5 - cover.y)
    if not cover.feather:  # every pixel that it touches
        return ((abs(x) < cover.half_width + 0.5) & (abs(y) < cover.half_height + 0.5)).astype(np.float32)
    c, s = cos(radians(cover.tilt)), sin(radians(cover.tilt))
    along, up = x * c + y * s, y * c - x * s
    if cover.shape == "box":
        outside = np.maximum(abs(along) - cover.half_width, abs(up) - cover.half_height)
    else:
        radius = cv2.magnitude(along / cover.half_width, up / cover.half_height)
        outside = (1 - 1 / np.maximum(radius, 1)) * cv2.magnitude(along, up)
    linear = np.clip(1 - outside / cover.feather, 0, 1).astype(np.float32, copy=False)
    return linear * linear * (3 - 2 * linear)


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


def _averaged(area: np.ndarray, cells: list[int], style: str) -> np.ndarray:
    skip = max(min(area.shape) // 48, 1)  # so many samples give the same averages
    means = cv2.resize(area[::skip, ::skip], cells, interpolation=cv2.INTER_AREA)
    if style == "mosaic":
        return cv2.resize(means, area.shape[::-1], interpolation=cv2.INTER_NEAREST)
    soft = cv2.GaussianBlur(cv2.resize(means, None, fx=4, fy=4, interpolation=cv2.INTER_LINEAR), (5, 5), 1.5)
    return cv2.resize(soft, area.shape[::-1], interpolation=cv2.INTER_LINEAR)


def _blend(area: np.ndarray, over: np.ndarray, opacity: np.ndarray) -> None:
    area[:] = cv2.blendLinear(over, area, opacity, 1 - opacity)
