"""Training tiles as the bytes that a network reads, made by the engine's own kernels."""

import numpy as np

from streamdet.engine.contrast import COLOUR_BYTES, add_colour, local_contrast, standardise
from streamdet.engine.jit import kernel
from streamdet_train.data.render import Tiles


def network_inputs(tiles: Tiles, *, colour: bool, crops: bool) -> np.ndarray:
    """uint8 (n, height, width, bytes a pixel), for a verifier if they are `crops`, and otherwise for the backbone."""
    contrast = np.empty_like(tiles.luma)
    out = np.empty(contrast.shape if colour else (0, 0, 0), np.uint32)
    _convert(*tiles, crops, contrast, out)
    return out.view(np.uint8).reshape(*contrast.shape, COLOUR_BYTES) if colour else contrast[..., None]


@kernel
def _convert(luma: np.ndarray, chroma: np.ndarray, crops: bool, contrast: np.ndarray, out: np.ndarray) -> None:
    for n in range(len(luma)):
        if crops:
            standardise(luma[n], contrast[n], 0)
        else:
            local_contrast(luma[n], contrast[n], 0)
        if len(out):
            add_colour(contrast[n], luma[n], chroma[n], out[n], 0)
