"""Video of a scene in which nothing moves, as a fixed camera gives it: with noise, and lights that pass over it."""

from collections.abc import Iterator

import cv2
import numpy as np

_WIDTH = 640
_PASS = 5.0  # seconds from one light to the next
_GRID = 32, 18  # the light is smooth, so it is worked out at this size


def filmed(rgb: np.ndarray, seconds: float, fps: float, seed: int) -> Iterator[np.ndarray]:
    """The frames, RGB. Each light has its own path, size and colour, and some are shadows."""
    random = np.random.default_rng(seed)
    size = _WIDTH, round(_WIDTH * rgb.shape[0] / rgb.shape[1] / 2) * 2
    scene = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    grain = random.normal(0, random.uniform(2, 8), (2 * size[1], size[0], 1)).astype(np.int8).repeat(3, 2)
    x, y = np.meshgrid(*(np.linspace(0, 1, count) for count in _GRID))
    lights = random.random((int(seconds / _PASS) + 1, 8))
    for time in np.arange(round(seconds * fps)) / fps:
        number, progress = divmod(time / _PASS, 1)
        way, enters, leaves, radius, power, *tint = lights[int(number)]
        across, down = 2 * (progress if way < 0.5 else 1 - progress) - 0.5, enters + progress * (leaves - enters)
        beam = np.exp(-((x - across) ** 2 + (y - down) ** 2) / (0.1 + 0.2 * radius) ** 2)
        gain = np.exp(beam[..., None] * (1.8 * power - 0.8 + 0.3 * (np.array(tint) - 0.5)))
        lit = cv2.multiply(scene, cv2.resize((64 * gain).astype(np.uint8), size), scale=0.9 / 64)
        top = random.integers(size[1])
        yield cv2.add(lit, grain[top : top + size[1]], dtype=cv2.CV_8U)
