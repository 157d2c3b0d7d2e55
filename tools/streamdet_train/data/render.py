"""Drawing views as a poor camera would: blurred, dim, noisy, compressed and partly covered.

Objects and background get the same treatment, so that none of it tells a classifier which is which.
"""

import cv2
import numpy as np

from streamdet.engine.jit import kernel
from streamdet_train.data.corpus import OCTAVES, Corpus
from streamdet_train.data.views import Augmentation, Views

_NOISE = np.random.default_rng(0).standard_normal(1 << 18).astype(np.float32)
_BITS = 16  # places in a picture are fixed-point numbers, with this many bits after the point
_ONE = 1 << _BITS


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
) -> np.ndarray:
    """Draw `views` as uint8 (n, height, width).

    The `backdrops` pictures, which hold no objects, supply covers and what lies beyond a picture's edge. In
    `repeat_share` of the views the edge is repeated instead.
    """
    count = len(views.picture)
    out = np.empty((count, *shape), np.uint8)
    behind = corpus.layout[rng.choice(backdrops, count), rng.integers(0, 2, count)]
    shares = (float(repeat_share), augmentation.cover_share, augmentation.damage_share)
    layout = corpus.layout[views.picture]
    _draw(corpus.pixels, layout, *views[1:], behind, float(object_height), *shares, _NOISE, rng, out)
    compressed = np.flatnonzero(rng.random(count) < augmentation.damage_share / 2)
    for rows in np.array_split(compressed, len(compressed) // 16 + 1) if len(compressed) else ():
        _, data = cv2.imencode(
            ".jpg", out[rows].reshape(-1, shape[1]), [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 85))]
        )
        out[rows] = np.reshape(np.asarray(cv2.imdecode(data, cv2.IMREAD_GRAYSCALE)), (-1, *shape))
    return out


def spoil(image: np.ndarray, augmentation: Augmentation, rng: np.random.Generator) -> np.ndarray:
    """A whole picture with the blur, dimness and grain that `render` gives to views."""
    out = np.empty(image.shape, np.uint8)
    _spoil(image.astype(np.float32, order="C"), augmentation.damage_share, _NOISE, rng, out)
    return out


@kernel
def _draw(
    pixels: np.ndarray,
    layouts: np.ndarray,
    centres: np.ndarray,
    matrices: np.ndarray,
    visible: np.ndarray,
    backdrops: np.ndarray,
    object_height: float,
    repeat_share: float,
    cover_share: float,
    damage_share: float,
    noise: np.ndarray,
    rng: np.random.Generator,
    out: np.ndarray,
) -> None:
    canvas, behind = np.empty(out.shape[1:], np.float32), np.empty(out.shape[1:], np.float32)
    flat = canvas.reshape(-1)
    for n in range(len(out)):
        _backdrop(pixels, backdrops[n], rng, behind)
        for at, value in enumerate(behind.ravel()):  # a slice assignment is ten times slower
            flat[at] = value
        _warp(pixels, layouts[n], centres[n], matrices[n], visible[n], rng.random() < repeat_share, canvas)
        if rng.random() < cover_share:
            _cover(canvas, behind, object_height, rng)
        _spoil(canvas, damage_share, noise, rng, out[n])


@kernel
def _backdrop(pixels: np.ndarray, layout: np.ndarray, rng: np.random.Generator, out: np.ndarray) -> None:
    """A plain ground, or a piece of a picture."""
    if rng.random() < 0.4:
        out[:] = rng.uniform(0, 255)
        return
    offset, height, width = layout[0], layout[1], layout[2]
    top, left = rng.integers(0, max(height - out.shape[0], 1)), rng.integers(0, max(width - out.shape[1], 1))
    for y in range(out.shape[0]):
        start = offset + min(top + y, height - 1) * width
        for x in range(out.shape[1]):
            out[y, x] = pixels[np.uint64(start + min(left + x, width - 1))]


@kernel
def _warp(
    pixels: np.ndarray,
    layout: np.ndarray,
    centre: np.ndarray,
    matrix: np.ndarray,
    visible: np.ndarray,
    repeat_edges: bool,
    out: np.ndarray,
) -> None:
    """Each pixel is the mean of four bilinear samples, as in the verifier's crops."""
    octave, step = 0, np.hypot(matrix[0, 1], matrix[1, 1])
    while step > 2.8 and octave < OCTAVES - 1:
        octave, step = octave + 1, step / 2
    scale = 0.5**octave
    offset, height, width = layout[octave, 0], layout[octave, 1], layout[octave, 2]
    unit = scale * _ONE
    a, b, c, d = int(matrix[0, 0] * unit), int(matrix[0, 1] * unit), int(matrix[1, 0] * unit), int(matrix[1, 1] * unit)
    left, top, half = int(visible[0] * unit), int(visible[1] * unit), _ONE // 2
    right = max(min(int(visible[2] * unit), width * _ONE) - _ONE - 1, 0)
    bottom = max(min(int(visible[3] * unit), height * _ONE) - _ONE - 1, 0)
    beside, below = np.uint64(width > 1), np.uint64(width if height > 1 else 0)
    for y in range(out.shape[0]):
        dx, dy = 0.5 - out.shape[1] / 2, y + 0.5 - out.shape[0] / 2
        first_u, first_v = (
            int(centre[0] * unit + a * dx + b * dy) - half,
            int(centre[1] * unit + c * dx + d * dy) - half,
        )
        for x in range(out.shape[1]):
            u, v = first_u + a * x, first_v + c * x
            if not (repeat_edges or (left - half <= u <= right + half and top - half <= v <= bottom + half)):
                continue
            total = np.int64(0)
            for ex, ey in ((-1, -1), (1, -1), (-1, 1), (1, 1)):
                su = min(max(u + ((a * ex + b * ey) >> 2), left), right)
                sv = min(max(v + ((c * ex + d * ey) >> 2), top), bottom)
                at, fu, fv = np.uint64(offset + (sv >> _BITS) * width + (su >> _BITS)), su & (_ONE - 1), sv & (_ONE - 1)
                upper = np.int64(pixels[at]) * (_ONE - fu) + np.int64(pixels[at + beside]) * fu
                lower = np.int64(pixels[at + below]) * (_ONE - fu) + np.int64(pixels[at + below + beside]) * fu
                total += upper * (_ONE - fv) + lower * fv
            out[y, x] = total * (0.25 / _ONE**2)


@kernel
def _cover(canvas: np.ndarray, behind: np.ndarray, object_height: float, rng: np.random.Generator) -> None:
    """Lay an ellipse over one side of the middle, like a hand, a hat or another head."""
    height, width = canvas.shape
    bearing, distance = rng.uniform(0, 2 * np.pi), rng.uniform(0.25, 0.6) * object_height
    across, along = distance * rng.uniform(0.5, 1.0), rng.uniform(0.15, 0.7) * object_height
    cos, sin = np.cos(bearing), np.sin(bearing)
    towards, level = rng.random(), canvas[height // 2, width // 2]
    for y in range(height):
        for x in range(width):
            dx, dy = x - width / 2, y - height / 2
            radius = ((dx * cos + dy * sin - distance) / across) ** 2 + ((dy * cos - dx * sin) / along) ** 2
            if radius < 1:
                colour = behind[y, x] + (level - behind[y, x]) * towards * 0.7
                canvas[y, x] += (colour - canvas[y, x]) * min(4 * (1 - radius), 1.0)


@kernel
def _blur(canvas: np.ndarray, weight: float) -> None:
    for y in range(canvas.shape[0]):
        before = canvas[y, 0]
        for x in range(canvas.shape[1] - 1):
            here = canvas[y, x]
            canvas[y, x] = here + weight * (before + canvas[y, x + 1] - 2 * here)
            before = here


@kernel
def _spoil(canvas: np.ndarray, share: float, noise: np.ndarray, rng: np.random.Generator, out: np.ndarray) -> None:
    """Blur, bend the tones, light one side more, lose contrast and add grain."""
    height, width = canvas.shape
    if rng.random() < share * 0.7:
        for _ in range(rng.integers(1, 3)):
            _blur(canvas, rng.uniform(0, 0.33))
            _blur(canvas.T, rng.uniform(0, 0.33))
    strength = min(share / 0.3, 1.0)
    bend = rng.uniform(-0.8, 0.8) * strength / 255
    dim = rng.random() < share * 0.7
    gain = np.exp(rng.uniform(-2.0, -0.4) if dim else rng.uniform(-0.25, 0.25) * strength)
    floor = rng.random() ** 2 * max(1 - gain, 0.0) * 255
    slope_x, slope_y = rng.normal(0, 0.25) * strength / width, rng.normal(0, 0.25) * strength / height
    grain = (rng.uniform(0, 9) * gain**0.6) if rng.random() < share else 0.0
    for y in range(height):
        speckle = noise[rng.integers(0, len(noise) - width) :]
        for x in range(width):
            value = canvas[y, x] + bend * canvas[y, x] * (255 - canvas[y, x])
            light = 1 + slope_x * (x - width / 2) + slope_y * (y - height / 2)
            out[y, x] = np.int32(min(max(value * light * gain + floor + grain * speckle[x] + 0.5, 0.0), 255.0))
