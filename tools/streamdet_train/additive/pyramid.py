"""A spatial pyramid of oriented gradients, made from the engine's own feature map."""

import numpy as np

from streamdet.engine.features.gradients import Gradients
from streamdet.engine.pyramid import BLOCK


def spatial_pyramid(crops: np.ndarray, gradients: Gradients, *, levels: int) -> np.ndarray:
    """float32 (n, features) in [0, 1] for uint8 crops (n, height, width): each cell's histogram, finest level first.

    Each further level has the means of 2×2 cells of the last. One level is plain HOG.
    """
    side = max(gradients.cell * 2 ** (levels - 1), BLOCK)
    if levels < 1 or crops.ndim != 3 or crops.dtype != np.uint8 or crops.shape[1] % side or crops.shape[2] % side:
        raise ValueError(f"a pyramid of {levels} levels needs uint8 crops whose sides are multiples of {side}")
    cells = np.empty(
        (len(crops), *(size // gradients.cell for size in crops.shape[1:]), gradients.channels), np.float32
    )
    for crop, target in zip(np.require(crops, requirements=["C", "W"]), cells, strict=True):
        target[...] = gradients.compute(crop, 0)
    cells /= 127
    pyramid = [np.square(cells, out=cells)]  # the engine keeps square roots, and histograms add up before the root
    for _ in range(levels - 1):
        rows = pyramid[-1][:, ::2] + pyramid[-1][:, 1::2]
        pyramid.append((rows[:, :, ::2] + rows[:, :, 1::2]) / 4)
    return np.hstack([level.reshape(len(crops), np.prod(level.shape[1:])) for level in pyramid])
