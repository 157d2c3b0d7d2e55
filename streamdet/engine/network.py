"""A stack of 8-bit convolutions with rectified outputs. The filter bank and the verifier are each one."""

from typing import NamedTuple

import numpy as np

from streamdet.engine.checks import require, require_array
from streamdet.engine.jit import inner_kernel, kernel, shared_kernel
from streamdet.engine.simd import CHAIN, SIMD
from streamdet.engine.vector import filter_16, filter_32, filter_48

SIDE, STRIDE, PADDING, CHANNELS = range(4)
MAX_CHAINED = (2**15 - 1) // 127  # see Note [Seven bits]
_CELLS, _WIDEST = SIMD.cells, SIMD.channels
LISTED = 240  # cells filtered between two listings of addresses; a multiple of every backend's `cells`


class Network(NamedTuple):
    """Layers in order."""

    layers: np.ndarray  # int64 (layers, 4): SIDE, STRIDE, PADDING, CHANNELS
    weights: np.ndarray  # int8, flat; each layer's are (side, side × inputs / 4, channels, 4)
    biases: np.ndarray  # int32, one for each channel of each layer
    shifts: np.ndarray  # int32, likewise: a sum is divided by two to this power

    @property
    def inputs(self) -> int:
        """The bytes in each pixel that it reads, which follow from the number of weights."""
        taps = (self.layers[:, SIDE] ** 2 * self.layers[:, CHANNELS] * np.r_[1, self.layers[:-1, CHANNELS]]).tolist()
        return (self.weights.size - sum(taps[1:])) // max(taps[0], 1)

    def check(self) -> None:
        """Raise DamagedModelError unless the arrays fit together."""
        require_array("layers", self.layers, np.int64, None, 4)
        require(0 < len(self.layers) <= 32, "a network has 1 to 32 layers")
        side, stride, padding, channels = self.layers.T
        inputs = np.r_[min(max(self.inputs, 1), 512), channels[:-1]]
        sound = (side > 0) & (side <= 16) & (stride > 0) & (stride <= side) & (padding >= 0) & (2 * padding < side)
        sound &= (channels > 0) & (channels <= 512) & (channels % 16 == 0) & (side * inputs % 4 == 0)
        require(sound.all(), "a layer has an impossible shape")
        require_array("weights", self.weights, np.int8, int((side * side * inputs * channels).sum()))
        require_array("biases", self.biases, np.int32, int(channels.sum()))
        require_array("shifts", self.shifts, np.int32, int(channels.sum()))
        require(((self.shifts >= 0) & (self.shifts < 32)).all(), "a shift is out of range")
        each_layer = np.split(self.weights, np.cumsum(side * side * inputs * channels)[:-1])
        for weights, rows, count in zip(each_layer, side, channels, strict=True):
            require(chained_weight(weights.reshape(rows, -1, count, 4)).max() <= MAX_CHAINED, "weights are too large")

    def shapes(self, height: int, width: int) -> list[tuple[int, int, int]]:
        """Each layer's output rows, columns and channels, without padding."""
        shapes = []
        for side, stride, padding, channels in self.layers.tolist():
            height, width = ((length + 2 * padding - side) // stride + 1 for length in (height, width))
            shapes.append((height, width, channels))
        return shapes


def chained_weight(weights: np.ndarray) -> np.ndarray:
    """For each channel of a layer's (rows, quads, channels, 4), the most weight of one sign in a 16-bit sum."""
    _, quads, channels, _ = weights.shape
    chains = weights.reshape(-1, 1 if quads % CHAIN else CHAIN, channels, 2, 2).astype(np.float32)
    signed = np.stack([np.maximum(chains, 0).sum(1), np.maximum(-chains, 0).sum(1)])
    return (signed[..., 0] + signed[..., 1]).max((0, 1)).max(1)  # reducing short inner axes is many times slower


@kernel
def room_needed(layers: np.ndarray, inputs: int, height: int, width: int, margin: int) -> int:
    """The bytes that each of `run_network`'s two buffers must have for one input."""
    most = (height + 2 * layers[0, PADDING]) * (width + 2 * layers[0, PADDING]) * inputs
    for n in range(len(layers)):
        side, stride, padding, channels = layers[n]
        height, width = (height + 2 * padding - side) // stride + 1, (width + 2 * padding - side) // stride + 1
        border = layers[n + 1, PADDING] if n + 1 < len(layers) else margin
        most = max(most, (height + 2 * border) * (width + 2 * border) * channels)
    return most


@kernel
def run_network(
    layers: np.ndarray,
    weights: np.ndarray,
    biases: np.ndarray,
    shifts: np.ndarray,
    source: np.ndarray,
    spare: np.ndarray,
    count: int,
    height: int,
    width: int,
    inputs: int,
    margin: int,
) -> np.ndarray:
    """Filter `count` images of height × width × inputs, which lie padded at the start of the flat buffer `source`.

    Returns uint8 (count, rows, columns, channels) with `margin` cells of zeros around, in one of the two buffers.
    """
    sources, targets = np.empty(LISTED, np.int64), np.empty(LISTED, np.int64)
    weight_start = bias_start = border = 0
    for n in range(len(layers)):
        side, stride, padding, channels = layers[n]
        border = layers[n + 1, PADDING] if n + 1 < len(layers) else margin
        row_bytes = (width + 2 * padding) * inputs
        image_bytes = (height + 2 * padding) * row_bytes
        height, width = (height + 2 * padding - side) // stride + 1, (width + 2 * padding - side) // stride + 1
        out_row = (width + 2 * border) * channels
        out_image = (height + 2 * border) * out_row
        arrays = (source, sources, spare, targets, weights, biases, shifts)
        shape = (side, side * inputs // 4, row_bytes, weight_start, 4 * channels, bias_start)
        listed = 0
        for image in range(count):
            fill_border(spare[image * out_image : (image + 1) * out_image], out_row, border, border * channels, 0)
            for y in range(height):
                first_source = image * image_bytes + y * stride * row_bytes
                first_target = image * out_image + (y + border) * out_row + border * channels
                x = 0
                while x < width:
                    run = min(width - x, LISTED - listed)
                    for k in range(run):
                        sources[np.uint64(listed + k)] = first_source + (x + k) * stride * inputs
                        targets[np.uint64(listed + k)] = first_target + (x + k) * channels
                    x, listed = x + run, listed + run
                    if listed == LISTED or (x == width and y == height - 1 and image == count - 1):
                        filter_listed(arrays, shape, listed, channels)
                        listed = 0
        weight_start, bias_start = weight_start + side * side * inputs * channels, bias_start + channels
        source, spare, inputs = spare, source, channels
    rows, columns = height + 2 * border, width + 2 * border
    return source[: count * rows * columns * inputs].reshape(count, rows, columns, inputs)


@shared_kernel
def filter_listed(arrays: tuple, shape: tuple, listed: int, channels: int) -> None:
    """One layer's output for the first `listed` cells. See `filter_16` for the arguments."""
    sources, targets = arrays[1], arrays[3]
    while listed % _CELLS:  # the last cell is filtered again, to fill the registers
        sources[listed], targets[listed] = sources[listed - 1], targets[listed - 1]
        listed += 1
    group = 48 if _WIDEST >= 48 and channels % 48 == 0 else 32 if _WIDEST >= 32 and channels % 32 == 0 else 16
    for channel in range(0, channels, group):
        for first in range(0, listed, _CELLS):
            numbers = (first, channel, shape[0], shape[1], shape[2], shape[3], shape[4], shape[5])
            if _WIDEST >= 48 and group == 48:
                filter_48(arrays, numbers)
            elif _WIDEST >= 32 and group == 32:
                filter_32(arrays, numbers)
            else:
                filter_16(arrays, numbers)


@inner_kernel
def fill_border(image: np.ndarray, row_bytes: int, rows: int, side_bytes: int, value: int) -> None:
    """Set the first and last `rows` rows of a flat image, and `side_bytes` at each end of the others."""
    if rows == 0:
        return
    edge = rows * row_bytes + side_bytes
    for k in range(edge):
        image[np.uint64(k)] = value
    for k in range(len(image) - edge, len(image)):
        image[np.uint64(k)] = value
    for start in range(edge + row_bytes - 2 * side_bytes, len(image) - edge, row_bytes):
        for k in range(start, start + 2 * side_bytes):
            image[np.uint64(k)] = value
