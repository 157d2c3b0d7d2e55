"""What a poor camera and odd light do to a picture: blur, bent tones, dimness, grain, and wrong or no colour."""

import numpy as np

from streamdet.engine.jit import kernel
from streamdet.yuv import NEUTRAL, Yuv
from streamdet_train.data.views import Augmentation

NOISE = np.random.default_rng(0).standard_normal(1 << 18).astype(np.float32)
_LIMITED_SHARE = 0.7  # of pictures get video's range of values


def degraded(image: Yuv, augmentation: Augmentation, rng: np.random.Generator) -> Yuv:
    """A whole colour picture, changed as the views of training are."""
    luma, chroma = image.luma.astype(np.float32, order="C"), np.array(image[1:], np.float32)
    out_luma, out_chroma = np.empty(luma.shape, np.uint8), np.empty(chroma.shape, np.uint8)
    degrade(luma, chroma, augmentation.photometry, NOISE, rng, out_luma, out_chroma)
    return Yuv(out_luma, *out_chroma)


@kernel
def degrade(
    luma: np.ndarray,
    chroma: np.ndarray,
    shares: tuple[float, float, float],
    noise: np.ndarray,
    rng: np.random.Generator,
    out_luma: np.ndarray,
    out_chroma: np.ndarray,
) -> None:
    """From float32 planes, which are overwritten, to bytes. `shares` is Augmentation.photometry."""
    (height, width), share = luma.shape, shares[0]
    if rng.random() < share * 0.7:
        for _ in range(rng.integers(1, 3) if rng.random() < 0.85 else 4):
            _blur(luma, np.float32(rng.uniform(0, 0.33)), np.float32(rng.uniform(0, 0.33)))
    if rng.random() < share:
        for plane in chroma:
            _blur(plane, np.float32(0.25), np.float32(0.25))
    strength = min(share / 0.3, 1.0)
    bend = np.float32(rng.uniform(-0.8, 0.8) * strength / 255)
    dim = rng.random() < share * 0.7
    gain = np.exp(rng.uniform(-2.0, -0.4) if dim else rng.uniform(-0.25, 0.3) * strength)
    floor = rng.random() ** 3 * max(1 - gain, 0.0) * 255
    slope_x, slope_y = rng.normal(0, 0.25) * strength / width, rng.normal(0, 0.25) * strength / height
    grain = (rng.uniform(0, 9) * gain**0.6) if rng.random() < share else 0.0
    black, span = (16.0, 219 / 255) if rng.random() < _LIMITED_SHARE * strength else (0.0, 1.0)
    lights = (slope_x * (np.arange(width) - width / 2) * gain).astype(np.float32)
    zero, white = np.float32(0), np.float32(255)
    for y in range(height):
        row, target, speckle = luma[y], out_luma[y], noise[int(rng.random() * (len(noise) - width)) :]
        light = np.float32(gain * (1 + slope_y * (y - height / 2)))
        for x in range(width):
            value = (row[x] + bend * row[x] * (white - row[x])) * (light + lights[x]) + np.float32(floor)
            row[x] = value = min(max(value + np.float32(grain) * speckle[x], zero), white)
            target[x] = np.int32(value * np.float32(span) + np.float32(black + 0.5))

    saturation, hue, cast = _colour_change(strength, shares[1], shares[2], rng)
    bearing, saturation = rng.uniform(0, 2 * np.pi), saturation * gain * span
    cos, sin = np.float32(saturation * np.cos(hue)), np.float32(saturation * np.sin(hue))
    blue, red = np.float32(cast * np.cos(bearing)), np.float32(cast * np.sin(bearing))
    mottle, grey = np.float32(grain * rng.random() ** 2 / 2 if saturation else 0), np.float32(NEUTRAL)
    for y in range(chroma.shape[1]):
        row, speckle = luma[min(2 * y, height - 1)], noise[int(rng.random() * (len(noise) - 2 * width - 4)) :]
        cbs, crs, out_cb, out_cr = chroma[0, y], chroma[1, y], out_chroma[0, y], out_chroma[1, y]
        for x in range(len(cbs)):
            cb, cr, bright = cbs[x] - grey, crs[x] - grey, row[min(2 * x, width - 1)]
            cb, cr = cos * cb - sin * cr + blue * bright, sin * cb + cos * cr + red * bright
            out_cb[x] = np.int32(min(max(cb + mottle * speckle[2 * x] + grey + np.float32(0.5), zero), white))
            out_cr[x] = np.int32(min(max(cr + mottle * speckle[2 * x + 1] + grey + np.float32(0.5), zero), white))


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
    height, width = canvas.shape
    above, line = canvas[0].copy(), np.empty(width + 2, np.float32)
    inner = line[1:]
    for y in range(height):
        row, below = canvas[y], canvas[min(y + 1, height - 1)]
        for x in range(width):
            inner[x] = row[x] + down * (above[x] + below[x] - row[x] - row[x])
            above[x] = row[x]
        line[0], line[width + 1] = line[1], line[width]
        for x in range(width):
            row[x] = inner[x] + across * (line[x] + line[x + 2] - inner[x] - inner[x])
