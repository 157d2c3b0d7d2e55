"""What a poor camera and odd light do to a picture: blur, bent tones, dimness, grain, and wrong or no colour."""

import numpy as np

from streamdet.engine.jit import kernel
from streamdet.yuv import NEUTRAL, Yuv
from streamdet_train.data.views import Augmentation

NOISE = np.random.default_rng(0).standard_normal(1 << 18).astype(np.float32)
_LIMITED_SHARE = 0.7  # of pictures get video's range of values


def degraded(image: Yuv, augmentation: Augmentation, rng: np.random.Generator) -> Yuv:
    """A whole colour picture, changed as the views of training are."""
    luma, chroma = image.luma.astype(np.float32, order="C"), np.array(image[1:], np.float32, order="C")
    out_luma, out_chroma = np.empty(luma.shape, np.uint8), np.empty(chroma.shape, np.uint8)
    degrade(luma, chroma, grid_of(luma), augmentation.photometry, NOISE, rng, out_luma, out_chroma)
    return Yuv(out_luma, *out_chroma)


@kernel
def grid_of(image: np.ndarray) -> np.ndarray:
    """Each pixel's x and y from the centre, flat, since one long loop makes better vector code than many short ones."""
    height, width = image.shape
    grid = np.empty((2, height, width), np.float32)
    for y in range(height):
        for x in range(width):
            grid[0, y, x], grid[1, y, x] = x + 0.5 - width / 2, y + 0.5 - height / 2
    return grid.reshape(2, -1)


@kernel
def degrade(
    luma: np.ndarray,
    chroma: np.ndarray,
    grid: np.ndarray,
    shares: tuple[float, float, float],
    noise: np.ndarray,
    rng: np.random.Generator,
    out_luma: np.ndarray,
    out_chroma: np.ndarray,
) -> None:
    """From float32 planes, which are overwritten, to bytes. See `grid_of` and Augmentation.photometry."""
    (height, width), share = luma.shape, shares[0]
    if rng.random() < share * 0.7:
        for _ in range(rng.integers(1, 3) if rng.random() < 0.85 else 4):
            _blur(luma, np.float32(rng.uniform(0, 0.33)), np.float32(rng.uniform(0, 0.33)))
    if rng.random() < share:
        for plane in range(2):
            _blur(chroma[plane], np.float32(0.25), np.float32(0.25))
    strength = min(share / 0.3, 1.0)
    bend = np.float32(rng.uniform(-0.8, 0.8) * strength / 255)
    dim = rng.random() < share * 0.55
    gain = np.exp(rng.uniform(-2.3, -0.4) if dim else rng.uniform(-0.25, 0.3) * strength)
    floor = rng.random() ** 3 * max(1 - gain, 0.0) * 255
    slope_x, slope_y = rng.normal(0, 0.25) * strength / width, rng.normal(0, 0.25) * strength / height
    grain = (rng.uniform(0, 9) * gain**0.6) if rng.random() < share else 0.0
    black, span = (16.0, 219 / 255) if rng.random() < _LIMITED_SHARE * strength else (0.0, 1.0)
    f, values, out, xs, ys = np.float32, luma.reshape(-1), out_luma.reshape(-1), grid[0], grid[1]
    zero, white, speckle = f(0), f(255), _some_noise(noise, len(values), rng)
    for k in range(len(values)):
        light = f(gain) + f(gain * slope_x) * xs[k] + f(gain * slope_y) * ys[k]
        value = (values[k] + bend * values[k] * (white - values[k])) * light + f(floor)
        values[k] = value = min(max(value + f(grain) * speckle[k], zero), white)
        out[k] = np.int32(value * f(span) + f(black + 0.5))

    saturation, hue, cast = _colour_change(strength, shares[1], shares[2], rng)
    bearing, saturation = rng.uniform(0, 2 * np.pi), saturation * gain * span
    cos, sin = np.float32(saturation * np.cos(hue)), np.float32(saturation * np.sin(hue))
    blue, red = np.float32(cast * np.cos(bearing)), np.float32(cast * np.sin(bearing))
    mottle, grey = np.float32(grain * rng.random() ** 2 / 2 if saturation else 0), np.float32(NEUTRAL)
    halved = np.empty(chroma.shape[1:], np.float32)
    for y in range(chroma.shape[1]):
        row, target = luma[min(2 * y, height - 1)], halved[y]
        for x in range(len(target)):
            target[x] = row[np.uint64(min(2 * x, width - 1))]
    bright, cbs, crs = halved.reshape(-1), chroma[0].reshape(-1), chroma[1].reshape(-1)
    for plane, (of_cb, of_cr, of_luma) in enumerate(((cos, -sin, blue), (sin, cos, red))):
        out, speckle = out_chroma[plane].reshape(-1), _some_noise(noise, len(bright), rng)
        for k in range(len(out)):
            value = of_cb * (cbs[k] - grey) + of_cr * (crs[k] - grey) + of_luma * bright[k] + mottle * speckle[k]
            out[k] = np.int32(min(max(value + grey + f(0.5), zero), white))


@kernel
def _some_noise(noise: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return noise[int(rng.random() * (len(noise) - count)) :] if count < len(noise) else np.resize(noise, count)


@kernel
def _colour_change(
    strength: float, grey_share: float, tint_share: float, rng: np.random.Generator
) -> tuple[float, float, float]:
    """A gain on saturation, a turn of hue in radians, and a colour cast as a share of the brightness."""
    lot = rng.random()
    if lot < grey_share:
        return 0.0, 0.0, 0.0
    if lot < grey_share + tint_share:  # sepia, infrared or stage light
        return rng.random() ** 2, rng.normal(0, 0.6), 0.6 * rng.random() ** 2 + 0.03
    return np.exp(rng.normal(0, 0.28) * strength), rng.normal(0, 0.14) * strength, rng.exponential(0.035) * strength


@kernel
def _blur(canvas: np.ndarray, across: float, down: float) -> None:
    """Each pixel takes these shares from its neighbours to either side, and from those above and below."""
    flat, width = canvas.reshape(-1), canvas.shape[1]
    sides = canvas[:, 0].copy(), canvas[:, -1].copy()
    for gap, share in ((1, across), (width, down)):
        before = flat.copy()
        target, here, after = flat[gap:], before[gap:], before[2 * gap :]
        for k in range(len(after)):
            target[k] = here[k] + share * (before[k] + after[k] - here[k] - here[k])
        for y in range(len(canvas) if gap == 1 else 0):  # the flat blur ran over the rows' ends
            canvas[y, 0], canvas[y, -1] = sides[0][y], sides[1][y]
