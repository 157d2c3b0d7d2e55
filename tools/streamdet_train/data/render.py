"""Drawing views of the corpus, over a backdrop and partly covered.

Objects and background get the same treatment, so that none of it tells a classifier which is which.
"""

from typing import NamedTuple

import cv2
import numpy as np

from streamdet.engine.jit import kernel
from streamdet_train.data.corpus import OCTAVES, Corpus
from streamdet_train.data.photometry import NOISE, degrade, grid_of
from streamdet_train.data.views import Augmentation, Views


class Tiles(NamedTuple):
    """Small 4:2:0 pictures of one size."""

    luma: np.ndarray  # uint8 (n, height, width)
    chroma: np.ndarray  # uint8 (n, 2, half the height, half the width)


def render(
    corpus: Corpus,
    views: Views,
    shape: tuple[int, int],
    *,
    backdrops: np.ndarray,
    object_height: float,
    repeat_share: float,
    augmentation: Augmentation,
    rng: np.random.Generator,
) -> Tiles:
    """Draw `views` as a poor camera would.

    The `backdrops` pictures, which hold no objects, supply covers and what lies beyond a picture's edge. In
    `repeat_share` of the views the edge is repeated instead.
    """
    count, (height, width) = len(views.picture), shape
    tiles = Tiles(
        np.empty((count, *shape), np.uint8), np.empty((count, 2, (height + 1) // 2, (width + 1) // 2), np.uint8)
    )
    behind = corpus.layout[rng.choice(backdrops, count), rng.integers(0, 2, count)]
    shares = (float(repeat_share), float(augmentation.cover_share), augmentation.photometry)
    _draw(
        corpus.pixels,
        corpus.layout[views.picture],
        *views[1:],
        behind,
        float(object_height),
        *shares,
        NOISE,
        rng,
        *tiles,
    )
    compressed = np.flatnonzero(rng.random(count) < augmentation.damage_share / 2)
    for rows in np.array_split(compressed, min(len(compressed) // 16 + 1, 3)) if len(compressed) else ():
        for some in np.array_split(rows, len(rows) * height // 60_000 + 1):  # JPEG's greatest height
            quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 85))]
            data = cv2.imencode(".jpg", tiles.luma[some].reshape(-1, width), quality)[1]
            tiles.luma[some] = np.reshape(np.asarray(cv2.imdecode(data, cv2.IMREAD_GRAYSCALE)), (-1, *shape))
    return tiles


@kernel
def _draw(
    pixels: np.ndarray,
    layouts: np.ndarray,
    centres: np.ndarray,
    matrices: np.ndarray,
    visible: np.ndarray,
    focus: np.ndarray,
    backdrops: np.ndarray,
    object_height: float,
    repeat_share: float,
    cover_share: float,
    photometry: tuple[float, float, float],
    noise: np.ndarray,
    rng: np.random.Generator,
    out_luma: np.ndarray,
    out_chroma: np.ndarray,
) -> None:
    luma, chroma = np.empty(out_luma.shape[1:], np.float32), np.empty(out_chroma.shape[1:], np.float32)
    grids = grid_of(luma), grid_of(chroma[0])
    for n in range(len(out_luma)):
        matrix, octave = matrices[n], 0
        # One bilinear sample of a size in this range is about as sharp as the engine's levels and crops.
        step, longest = np.sqrt(abs(matrix[0, 0] * matrix[1, 1] - matrix[0, 1] * matrix[1, 0])), rng.uniform(1.6, 2.6)
        while step > longest and octave < OCTAVES - 1:
            octave, step = octave + 1, step / 2
        repeat_edges, plain, covered = rng.random() < repeat_share, rng.random() < 0.4, rng.random() < cover_share
        across, down, grey = rng.random(), rng.random(), rng.uniform(0, 255)
        bearing, distance, towards = rng.uniform(0, 2 * np.pi), rng.uniform(0.25, 0.6), 0.8 * rng.random()
        cover = (bearing, distance, distance * rng.uniform(0.5, 1), rng.uniform(0.15, 0.7), towards)
        for plane in range(3):
            canvas, grid, scale = (luma, grids[0], 1.0) if plane == 0 else (chroma[plane - 1], grids[1], 0.5)
            hidden = np.empty(canvas.size, np.float32)  # the share of each pixel that the backdrop takes
            place = (centres[n], matrix, visible[n], scale, 0.5**octave)
            beyond = _warp(pixels, _plane(layouts[n, octave], plane), place, grid, canvas.reshape(-1), hidden)
            if (beyond and not repeat_edges) or covered:
                behind = np.full(canvas.shape, rng.normal(128, 8) if plane else grey, np.float32)
                if not plain:
                    _copy_piece(pixels, _plane(backdrops[n], plane), across, down, behind)
                flat, backdrop = canvas.reshape(-1), behind.reshape(-1)
                for k in range(0 if repeat_edges else len(flat)):
                    flat[k] += hidden[k] * (backdrop[k] - flat[k])
                if covered:
                    _cover(canvas, backdrop, grid, focus[n] * scale, object_height * scale, cover)
        degrade(luma, chroma, grids[0], photometry, noise, rng, out_luma[n], out_chroma[n])


@kernel
def _plane(layout: np.ndarray, plane: int) -> tuple[int, int, int]:
    """The offset, height and width of the luma (0), Cb (1) or Cr (2)."""
    offset, height, width = layout[0], layout[1], layout[2]
    if plane == 0:
        return offset, height, width
    rows, columns = (height + 1) // 2, (width + 1) // 2
    return offset + height * width + (plane - 1) * rows * columns, rows, columns


@kernel
def _copy_piece(pixels: np.ndarray, plane: tuple[int, int, int], across: float, down: float, out: np.ndarray) -> None:
    offset, height, width = plane
    top, left = int(down * max(height - out.shape[0], 0)), int(across * max(width - out.shape[1], 0))
    for y in range(out.shape[0]):
        row, target = pixels[offset + min(top + y, height - 1) * width + left :][: width - left], out[y]
        for x in range(min(len(row), len(target))):
            target[x] = row[x]
        for x in range(len(row), len(target)):
            target[x] = row[-1]


@kernel
def _warp(
    pixels: np.ndarray, plane: tuple, place: tuple, grid: np.ndarray, out: np.ndarray, beyond: np.ndarray
) -> np.int32:
    """Sample a plane bilinearly, repeating its edges. Marks and counts the pixels that are `beyond` them.

    Only the middle loop, which fetches, is not vector code.
    """
    (offset, height, width), (centre, matrix, visible, plane_scale, step) = plane, place
    f, unit, xs, ys = np.float32, plane_scale * step, grid[0], grid[1]
    a, b, c, d = f(matrix[0, 0] * step), f(matrix[0, 1] * step), f(matrix[1, 0] * step), f(matrix[1, 1] * step)
    right, bottom = f(max(min(visible[2] * unit, width) - 1.01, 0)), f(max(min(visible[3] * unit, height) - 1.01, 0))
    left, top = min(f(visible[0] * unit), right), min(f(visible[1] * unit), bottom)
    u0, v0, count = f(centre[0] * unit - 0.5), f(centre[1] * unit - 0.5), np.int32(0)
    corners, across, down = np.empty(len(out), np.uint32), np.empty_like(out), np.empty_like(out)
    for k in range(len(out)):
        u, v = u0 + a * xs[k] + b * ys[k], v0 + c * xs[k] + d * ys[k]
        x, y = min(max(u, left), right), min(max(v, top), bottom)
        column, row, outside = np.int32(x), np.int32(y), max(abs(x - u), abs(y - v)) > f(0.51)
        corners[k], across[k], down[k] = row * np.int32(width) + column, x - f(column), y - f(row)
        beyond[k], count = outside, np.int32(count + outside)
    upper, lower, one = pixels[offset:], pixels[offset + (width if height > 1 else 0) :], np.uint64(1)
    for k in range(len(out)):
        at = np.uint64(corners[k])
        corners[k] = upper[at] | upper[at + one] << 8 | (lower[at] | lower[at + one] << 8) << 16
    for k in range(len(out)):
        four = corners[k]
        p, q, r, s = f(np.uint8(four)), f(np.uint8(four >> 8)), f(np.uint8(four >> 16)), f(np.uint8(four >> 24))
        above = p + (q - p) * across[k]
        out[k] = above + (r + (s - r) * across[k] - above) * down[k]
    return count


@kernel
def _cover(
    canvas: np.ndarray, behind: np.ndarray, grid: np.ndarray, focus: np.ndarray, size: float, shape: tuple
) -> None:
    """Lay an ellipse over one side of the object, like a hand, a hat or another head, partly of its colour."""
    (height, width), (bearing, distance, across, along, towards), f = canvas.shape, shape, np.float32
    level = canvas[
        min(max(int(focus[1] + height / 2), 0), height - 1), min(max(int(focus[0] + width / 2), 0), width - 1)
    ]
    cos, sin, flat, xs, ys = f(np.cos(bearing)), f(np.sin(bearing)), canvas.reshape(-1), grid[0], grid[1]
    x0, y0 = f(focus[0] + cos * distance * size), f(focus[1] + sin * distance * size)
    for k in range(len(flat)):
        dx, dy = xs[k] - x0, ys[k] - y0
        u, v = (dx * cos + dy * sin) * f(1 / across / size), (dy * cos - dx * sin) * f(1 / along / size)
        colour = behind[k] + (level - behind[k]) * f(towards)
        flat[k] += (colour - flat[k]) * min(max(f(4) * (f(1) - u * u - v * v), f(0)), f(1))
