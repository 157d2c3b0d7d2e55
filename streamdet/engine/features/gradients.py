"""Histograms of oriented gradients, one to a cell, normalised by the contrast around it."""

from typing import ClassVar, Self

import numpy as np

from streamdet.engine.checks import require, require_array
from streamdet.engine.jit import inner_kernel, kernel
from streamdet.engine.pyramid import BLOCK, blocks_in
from streamdet.engine.scratch import scratch
from streamdet.yuv import NEUTRAL


class Gradients:
    """See `Features`.

    `signed` tells a dark-to-light edge from a light-to-dark one, in twice the channels. `soft` lets each cell share
    its gradients with its neighbours, so that a small shift changes less. `colour` adds four channels: how
    much bluer, yellower, redder and greener than grey the cell is.
    """

    kind: ClassVar[str] = "gradients"
    reduction: ClassVar[int] = 1

    def __init__(self, *, cell: int, orientations: int, signed: bool, soft: bool = False, colour: bool = False) -> None:
        require(cell in (2, 4, 8, 16) and 3 <= orientations <= 18, "gradient cells or orientations are out of range")
        self.cell, self.orientations, self.signed, self.soft = cell, orientations, signed, soft
        self.colour, self._bins = colour, orientations * (2 if signed else 1)
        self.channels = self._bins + 4 * colour
        self.reach = 2 * cell
        angles = np.arange(orientations) * np.pi / orientations
        self._axes = np.stack([np.cos(angles), np.sin(angles)], 1).astype(np.float32)

    def compute(self, image: np.ndarray, margin: int, chroma: np.ndarray | None = None) -> np.ndarray:
        rows, columns = (blocks_in(side) * BLOCK // self.cell for side in image.shape)
        sums = scratch("ping", rows, self._bins + 1, 4 * columns).view(np.float32)
        out = scratch("pong", rows + 2 * margin, columns + 2 * margin, self.channels)
        _sum_cells(image, self.cell, self._axes, sums)
        _normalise(sums, np.float32(4 * self.cell**2), np.float32(self.soft / 8), margin, out)
        if self.colour and chroma is not None:
            _add_tints(chroma, self.cell // 2, margin, out)
        return out

    def arrays(self) -> dict[str, np.ndarray]:
        return {"settings": np.array([self.cell, self.orientations, self.signed, self.soft, self.colour], np.int64)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        require_array("settings", arrays["settings"], np.int64, 5)
        cell, orientations, signed, soft, colour = arrays["settings"].tolist()
        return cls(cell=cell, orientations=orientations, signed=bool(signed), soft=bool(soft), colour=bool(colour))


@kernel
def _sum_cells(image: np.ndarray, cell: int, axes: np.ndarray, sums: np.ndarray) -> None:
    """Split each gradient between the two axes on either side of it, without an angle being computed.

    Its part on an axis is what runs along the axis less `slope` times what runs across, where that is positive.
    sums: float32 (rows, channels + 1, columns); the last channel is the total.
    """
    height, width = image.shape
    rows, channels, columns = sums.shape[0], sums.shape[1] - 1, sums.shape[2]
    slope, zero = axes[1, 0] / axes[1, 1], np.float32(0)
    across, down = np.zeros((cell, columns * cell), np.float32), np.zeros((cell, columns * cell), np.float32)
    rising, falling = np.empty(columns * cell, np.float32), np.empty(columns * cell, np.float32)
    for row in range(rows):
        lines = max(min(cell, height - row * cell), 0)
        for line in range(lines):
            y = row * cell + line
            above, here, below = image[max(y - 1, 0)], image[y], image[min(y + 1, height - 1)]
            dx, dy, right = across[line, 1:], down[line], here[2:]
            for x in range(width - 2):
                dx[x] = np.float32(right[x]) - np.float32(here[x])
            for x in range(width):
                dy[x] = np.float32(below[x]) - np.float32(above[x])
        total = sums[row, channels]
        total[:] = 0
        for axis in range(len(axes)):
            cos, sin = axes[axis, 0], axes[axis, 1]
            rising[:] = 0
            falling[:] = 0
            for line in range(lines):
                dx, dy = across[line], down[line]
                for x in range(width):
                    along, aside = dx[x] * cos + dy[x] * sin, abs(dy[x] * cos - dx[x] * sin) * slope
                    rising[x] += max(along - aside, zero)
                    falling[x] += max(-along - aside, zero)
            if channels == len(axes):
                for x in range(width):
                    rising[x] += falling[x]
            else:
                _fold(falling, cell, sums[row, len(axes) + axis], total)
            _fold(rising, cell, sums[row, axis], total)


@inner_kernel
def _fold(line: np.ndarray, cell: int, out: np.ndarray, total: np.ndarray) -> None:
    """out = the sums of each `cell` values of `line`; total += out."""
    if cell == 4:  # a constant stride is what lets LLVM use vectors
        for x in range(len(out)):
            out[x] = (line[4 * x] + line[4 * x + 1]) + (line[4 * x + 2] + line[4 * x + 3])
    else:
        for x in range(len(out)):
            out[x] = 0
            for k in range(cell * x, cell * x + cell):
                out[x] += line[k]
    for x in range(len(out)):
        total[x] += out[x]


@kernel
def _normalise(sums: np.ndarray, floor: float, shared: float, margin: int, out: np.ndarray) -> None:
    """Each sum over the mean total of the 3×3 cells around it (plus `floor`, the level of noise), square-rooted.

    A sum is first blurred: it takes the part `shared` from each side, across and down.
    """
    rows, channels, columns = sums.shape[0], sums.shape[1] - 1, sums.shape[2]
    stacked, line, gains = (
        np.empty(columns + 2, np.float32),
        np.empty(columns, np.float32),
        np.empty(columns, np.float32),
    )
    planes = np.empty((channels, columns), np.uint8)
    out[:] = 0
    for row in range(rows):
        _blur(sums, row, channels, np.float32(1 / 3), stacked, line)
        for x in range(columns):
            gains[x] = np.float32(110 * 110) / (line[x] + floor)
        for channel in range(channels):
            _blur(sums, row, channel, shared, stacked, line)
            for x in range(columns):
                planes[channel, x] = np.int32(min(np.sqrt(line[x] * gains[x]), np.float32(127)))
        target = out[row + margin, margin:]
        for x in range(columns):
            for channel in range(channels):
                target[x, channel] = planes[channel, x]


@kernel
def _add_tints(chroma: np.ndarray, side: int, margin: int, out: np.ndarray) -> None:
    """Fill the last four channels from the mean chroma of each cell, square-rooted as the gradients are."""
    _, height, width = chroma.shape
    sums = np.empty(width, np.int32)
    for plane in range(2):
        channel = out.shape[2] - 4 + 2 * plane
        for row in range(min(-(-height // side), out.shape[0] - 2 * margin)):
            sums[:] = 0
            for y in range(row * side, (row + 1) * side):
                line = chroma[plane, min(y, height - 1)]
                for x in range(width):
                    sums[x] += np.int32(line[x]) - NEUTRAL
            for column in range(min(-(-width // side), out.shape[1] - 2 * margin)):
                total = 0
                for x in range(column * side, (column + 1) * side):
                    total += sums[min(x, width - 1)]
                out[row + margin, column + margin, channel + (total < 0)] = np.int32(8 * np.sqrt(abs(total)) / side)


@inner_kernel
def _blur(sums: np.ndarray, row: int, channel: int, side: float, stacked: np.ndarray, out: np.ndarray) -> None:
    """One row of one channel, filtered both ways by (side, 1 - 2 side, side). Edges repeat."""
    above, here, below = sums[max(row - 1, 0), channel], sums[row, channel], sums[min(row + 1, len(sums) - 1), channel]
    inner, middle = stacked[1:], np.float32(1 - 2 * side)
    for x in range(len(out)):
        inner[x] = (above[x] + below[x]) * side + here[x] * middle
    stacked[0], stacked[len(out) + 1] = stacked[1], stacked[len(out)]
    for x in range(len(out)):
        out[x] = (stacked[x] + stacked[x + 2]) * side + stacked[x + 1] * middle
