"""The tree's root on the backbone's early layers, and the later layers, computed only around the blocks that it passes.

Where they are computed, the later layers give exactly what they would if they were computed everywhere.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streamdet.engine.checks import require
from streamdet.engine.features import Features
from streamdet.engine.head import LinearHead, head_output
from streamdet.engine.jit import kernel
from streamdet.engine.network import CHANNELS, LISTED, PADDING, SIDE, STRIDE, Network, fill_border, filter_listed
from streamdet.engine.pyramid import BLOCK
from streamdet.engine.scratch import buffer

WINDOW = 3
"""The root reads this many cells down and across."""
MARGIN = 1
"""Cells around the feature map that `refine` takes, and around the one that it gives."""


@dataclass(frozen=True)
class Gate:
    """`root` has an output for each row of its window. It passes a block where their sum reaches a threshold."""

    root: LinearHead
    network: Network

    @property
    def channels(self) -> int:
        """Of the cells that `refine` gives."""
        return int(self.network.layers[-1, CHANNELS])

    def check(self, features: Features) -> None:
        """Raise DamagedModelError unless it suits these features."""
        self.network.check()
        layers = self.network.layers
        self.root.check(WINDOW, WINDOW * features.channels)
        require(features.cell == BLOCK and self.network.inputs == features.channels, "the gate does not fit")
        same_size = (layers[:, STRIDE] == 1) & (layers[:, SIDE] == 2 * layers[:, PADDING] + 1)
        require((same_size & (layers[:, PADDING] <= MARGIN)).all(), "a gated layer has an impossible shape")

    def refine(self, cells: np.ndarray, active: np.ndarray, threshold: float) -> np.ndarray:
        """Clear the `active` blocks that the root rejects, and return a map that is good only in the others.

        The result is `scratch` memory.
        """
        room = cells.shape[0] * cells.shape[1] * self._widest
        buffers = buffer("gated ping", room), buffer("gated pong", room)
        return _refine(cells, active, threshold, *self.root, *buffers, *self.network)

    @cached_property
    def _widest(self) -> int:
        return int(self.network.layers[:, CHANNELS].max())


@kernel
def _refine(
    cells: np.ndarray,
    active: np.ndarray,
    threshold: float,
    root_weights: np.ndarray,
    root_scales: np.ndarray,
    target: np.ndarray,
    spare: np.ndarray,
    layers: np.ndarray,
    weights: np.ndarray,
    biases: np.ndarray,
    shifts: np.ndarray,
) -> np.ndarray:
    (rows, columns), (_, across, inputs), source = active.shape, cells.shape, cells.reshape(-1)
    reach = layers[1:, PADDING].sum()
    distances = np.full(active.shape, reach + 1, np.uint8)  # to the nearest block that passes
    for y in range(rows):
        for x in range(columns):
            if active[y, x]:
                score = 0.0
                for row in range(WINDOW):
                    score += head_output(source[((y + row) * across + x) * inputs :], root_weights, root_scales, row)
                active[y, x] = score >= threshold
            if active[y, x]:
                for v in range(max(y - reach, 0), min(y + reach + 1, rows)):
                    for u in range(max(x - reach, 0), min(x + reach + 1, columns)):
                        distances[v, u] = min(distances[v, u], max(abs(v - y), abs(u - x)))

    sources, targets = np.empty(LISTED, np.int64), np.empty(LISTED, np.int64)
    weight_start = bias_start = 0
    for n in range(len(layers)):
        side, _, padding, channels = layers[n]
        reach -= padding if n else 0
        if reach:
            fill_border(target[: len(cells) * across * channels], across * channels, MARGIN, MARGIN * channels, 0)
        arrays = (source, sources, target, targets, weights, biases, shifts)
        shape = (side, side * inputs // 4, across * inputs, weight_start, 4 * channels, bias_start)
        listed = 0
        for y in range(rows):
            for x in range(columns):
                cell = (y + MARGIN) * across + x + MARGIN
                sources[listed], targets[listed] = (cell - padding * (across + 1)) * inputs, cell * channels
                listed += distances[y, x] <= reach
                if listed == LISTED or (y == rows - 1 and x == columns - 1):
                    filter_listed(arrays, shape, listed, channels)
                    listed = 0
        weight_start, bias_start = weight_start + side * side * inputs * channels, bias_start + channels
        source, target, spare, inputs = target, spare, target, channels
    return source[: len(cells) * across * inputs].reshape(len(cells), across, inputs)
