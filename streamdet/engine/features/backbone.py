"""The backbone: a small CNN on the halved level."""

from typing import ClassVar, Self

import numpy as np

from streamdet.engine.checks import require
from streamdet.engine.contrast import COLOUR_BYTES, GREY, add_colour, local_contrast
from streamdet.engine.jit import kernel
from streamdet.engine.network import CHANNELS, PADDING, SIDE, STRIDE, Network, fill_border, room_needed, run_network
from streamdet.engine.pyramid import BLOCK, neutral_chroma
from streamdet.engine.scratch import aligned, buffer

_HALF_BLOCK = BLOCK // 2


class Backbone:
    """See `Features`."""

    kind: ClassVar[str] = "filters"
    reduction: ClassVar[int] = 2

    def __init__(self, network: Network) -> None:
        network.check()
        strides = np.cumprod(network.layers[:, STRIDE].astype(float))
        require(strides[-1] in (1, 2, 4, 8), "the filters' strides do not divide a block")
        extra = network.layers[:, SIDE] - 2 * network.layers[:, PADDING]
        require(((extra > 0) & (extra <= network.layers[:, STRIDE])).all(), "a filter changes the map's size")
        self._inputs, self.colour = network.inputs, network.inputs > 1
        require(self._inputs in (1, COLOUR_BYTES), "the backbone is neither grey nor colour")
        self.network = network._replace(weights=aligned(network.weights))
        self.cell = self.reduction * int(strides[-1])
        self.channels = int(network.layers[-1, CHANNELS])
        self.reach = self.reduction * int(2 + network.layers[:, PADDING] @ np.r_[1, strides[:-1]])

    def compute(self, image: np.ndarray, margin: int, chroma: np.ndarray | None = None) -> np.ndarray:
        height, width = image.shape
        height, width = height + -height % _HALF_BLOCK, width + -width % _HALF_BLOCK
        if chroma is None:
            chroma = neutral_chroma(image if self.colour else image[:0])
        room = room_needed(self.network.layers, self._inputs, height, width, margin)
        buffers = buffer("ping", room), buffer("pong", max(room, image.size))
        return _filter(image, chroma, height, width, self._inputs, margin, *buffers, *self.network)

    def arrays(self) -> dict[str, np.ndarray]:
        return self.network._asdict()

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        return cls(Network(**arrays))


@kernel
def _filter(
    image: np.ndarray,
    chroma: np.ndarray,
    height: int,
    width: int,
    inputs: int,
    margin: int,
    source: np.ndarray,
    spare: np.ndarray,
    layers: np.ndarray,
    weights: np.ndarray,
    biases: np.ndarray,
    shifts: np.ndarray,
) -> np.ndarray:
    padding = layers[0, PADDING]
    rows, columns = height + 2 * padding, width + 2 * padding
    border = min(padding + _HALF_BLOCK, rows // 2, columns // 2)  # also what the picture lacks of whole blocks
    padded = source[: rows * columns * inputs]
    if border < padding + _HALF_BLOCK:
        padded[:] = GREY
    else:
        fill_border(padded, columns * inputs, border, border * inputs, GREY)
    if inputs == 1:
        local_contrast(image, padded.reshape(rows, columns), padding)
    else:
        contrast = spare[: image.size].reshape(image.shape)
        local_contrast(image, contrast, 0)
        add_colour(contrast, image, chroma, padded.view(np.uint32).reshape(rows, columns), padding)
    return run_network(layers, weights, biases, shifts, source, spare, 1, height, width, inputs, margin)[0]
