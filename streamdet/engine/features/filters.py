"""A small learned filter bank, run on the local contrast of the halved level."""

from typing import ClassVar, Self

import numpy as np

from streamdet.engine.checks import require
from streamdet.engine.contrast import GREY, local_contrast
from streamdet.engine.jit import kernel
from streamdet.engine.network import CHANNELS, PADDING, SIDE, STRIDE, Network, fill_border, room_needed, run_network
from streamdet.engine.pyramid import BLOCK
from streamdet.engine.scratch import aligned, scratch

_HALF_BLOCK = BLOCK // 2


class Filters:
    """See `Features`."""

    kind: ClassVar[str] = "filters"
    reduction: ClassVar[int] = 2

    def __init__(self, network: Network) -> None:
        network.check()
        strides = np.cumprod(network.layers[:, STRIDE].astype(float))
        require(strides[-1] in (1, 2, 4, 8), "the filters' strides do not divide a block")
        extra = network.layers[:, SIDE] - 2 * network.layers[:, PADDING]
        require(((extra > 0) & (extra <= network.layers[:, STRIDE])).all(), "a filter changes the map's size")
        self.network = network._replace(weights=aligned(network.weights))
        self.cell = self.reduction * int(strides[-1])
        self.channels = int(network.layers[-1, CHANNELS])
        self.reach = self.reduction * int(2 + network.layers[:, PADDING] @ np.r_[1, strides[:-1]])

    def compute(self, image: np.ndarray, margin: int) -> np.ndarray:
        height, width = (-(-side // _HALF_BLOCK) * _HALF_BLOCK for side in image.shape)
        room = room_needed(self.network.layers, height, width, margin)
        return _filter(image, height, width, margin, scratch("ping", room), scratch("pong", room), *self.network)

    def arrays(self) -> dict[str, np.ndarray]:
        return self.network._asdict()

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        return cls(Network(**arrays))


@kernel
def _filter(
    image: np.ndarray,
    height: int,
    width: int,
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
    if border < padding + _HALF_BLOCK:
        source[: rows * columns] = GREY
    else:
        fill_border(source[: rows * columns], columns, border, border, GREY)
    local_contrast(image, source[: rows * columns].reshape(rows, columns), padding)
    return run_network(layers, weights, biases, shifts, source, spare, 1, height, width, margin)[0]
