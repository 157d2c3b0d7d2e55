"""Drawing views of the corpus, over a backdrop and partly covered.

Objects and background get the same treatment, so that none of it tells a classifier which is which.
"""

from typing import NamedTuple

import cv2
import numpy as np

from streamdet.engine.jit import kernel
from streamdet_train.data.corpus import OCTAVES, Corpus
from streamdet_train.data.photometry import NOISE, degrade
from streamdet_train.data.views import Augmentation, Views

_BITS = 16  # places in a picture are fixed-point numbers, with this many bits after the point
_ONE = 1 << _BITS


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
    for n in range(len(out_luma)):
        matrix, octave = matrices[n], 0
        # One bilinear sample of a size in this range is about as sharp as the engine's levels and crops.
        step, longest = np.sqrt(abs(matrix[0, 0] * matrix[1, 1] - matrix[0, 1] * matrix[1, 0])), rng.uniform(1.6, 2.6)
        while step > longest and octave < OCTAVES - 1:
            octave, step = octave + 1, step / 2
        repeat_edges, plain, covered = rng.random() < repeat_share, rng.random() < 0.4, rng.random() < cover_share
        across, down, grey = rng.random(), rng.random(), rng.uniform(0, 255)
        cover = (
            rng.uniform(0, 2 * np.pi),
            rng.uniform(0.25, 0.6),
            rng.uniform(0.5, 1),
            rng.uniform(0.15, 0.7),
            rng.random(),
        )
        for plane in range(3):
            canvas, scale = (luma, 1.0) if plane == 0 else (chroma[plane - 1], 0.5)
            behind = np.empty_like(canvas)
            if plain:
                behind[:] = rng.normal(128, 8) if plane else grey
            else:
                _copy_piece(pixels, _plane(backdrops[n], plane), across, down, behind)
            place = (centres[n], matrix, visible[n], scale, 0.5**octave)
            _warp(pixels, _plane(layouts[n, octave], plane), place, repeat_edges, behind, canvas)
            if covered:
                _cover(canvas, behind, focus[n, 0] * scale, focus[n, 1] * scale, object_height * scale, cover)
        degrade(luma, chroma, photometry, noise, rng, out_luma[n], out_chroma[n])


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
    pixels: np.ndarray,
    plane: tuple[int, int, int],
    place: tuple,
    repeat_edges: bool,
    behind: np.ndarray,
    out: np.ndarray,
) -> None:
    (offset, height, width), (centre, matrix, visible, plane_scale, octave_scale) = plane, place
    step, unit, half = octave_scale * _ONE, plane_scale * octave_scale * _ONE, _ONE // 2
    a, b, c, d = int(matrix[0, 0] * step), int(matrix[0, 1] * step), int(matrix[1, 0] * step), int(matrix[1, 1] * step)
    right = max(min(int(visible[2] * unit), width * _ONE) - _ONE - 1, 0)
    bottom = max(min(int(visible[3] * unit), height * _ONE) - _ONE - 1, 0)
    left, top = min(int(visible[0] * unit), right), min(int(visible[1] * unit), bottom)
    beside, below = np.uint64(width > 1), np.uint64(width if height > 1 else 0)
    margin = 1 << 40 if repeat_edges else half
    for y in range(out.shape[0]):
        dx, dy, target, backdrop = 0.5 - out.shape[1] / 2, y + 0.5 - out.shape[0] / 2, out[y], behind[y]
        u, v = int(centre[0] * unit + a * dx + b * dy) - half, int(centre[1] * unit + c * dx + d * dy) - half
        for x in range(len(target)):
            su, sv = min(max(u, left), right), min(max(v, top), bottom)
            if abs(su - u) > margin or abs(sv - v) > margin:
                target[x] = backdrop[x]
            else:
                at, fu, fv = np.uint64(offset + (sv >> _BITS) * width + (su >> _BITS)), su & (_ONE - 1), sv & (_ONE - 1)
                p, q = np.int64(pixels[at]), np.int64(pixels[at + below])
                upper = (p << _BITS) + (np.int64(pixels[at + beside]) - p) * fu
                lower = (q << _BITS) + (np.int64(pixels[at + below + beside]) - q) * fu
                target[x] = np.float32((upper << _BITS) + (lower - upper) * fv) * np.float32(1 / _ONE**2)
            u, v = u + a, v + c


@kernel
def _cover(canvas: np.ndarray, behind: np.ndarray, x0: float, y0: float, object_height: float, shape: tuple) -> None:
    """Lay an ellipse over one side of the object, like a hand, a hat or another head, partly of its colour."""
    (height, width), (bearing, distance, across, along, towards) = canvas.shape, shape
    distance, cos, sin = distance * object_height, np.cos(bearing), np.sin(bearing)
    across, along, x0, y0 = across * distance, along * object_height, x0 + width / 2, y0 + height / 2
    level = canvas[min(max(int(y0), 0), height - 1), min(max(int(x0), 0), width - 1)]
    for y in range(height):
        for x in range(width):
            dx, dy = x + 0.5 - x0, y + 0.5 - y0
            radius = ((dx * cos + dy * sin - distance) / across) ** 2 + ((dy * cos - dx * sin) / along) ** 2
            if radius < 1:
                colour = behind[y, x] + (level - behind[y, x]) * towards * 0.8
                canvas[y, x] += (colour - canvas[y, x]) * min(4 * (1 - radius), 1.0)
