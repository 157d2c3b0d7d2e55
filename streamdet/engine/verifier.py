"""Small networks that look again at the tree's few survivors, to rescore them and refine box and eyes.

Note [Verifier outputs]: a network sees a crop centred on the candidate, in which the candidate is `object_height`
pixels tall. It gives nine numbers: the log-odds; the box centre's offset; the logs of the box's width and height; and
the two eyes' offsets. Lengths are in candidate heights, and offsets are from the crop's centre.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streamdet.engine.checks import require
from streamdet.engine.contrast import GREY, standardise
from streamdet.engine.jit import inner_kernel, kernel
from streamdet.engine.network import PADDING, Network, room_needed, run_network
from streamdet.engine.readout import Readout, read_out
from streamdet.engine.scratch import scratch
from streamdet.rows import HEIGHT, POINTS, SCORE, WIDTH, X, Y

OUTPUTS = 9
_UNDERSIZED_COST = 2.0  # log-odds
_BATCH = 8  # crops filtered together: enough to fill the registers in the last layer, few enough for the cache


@dataclass(frozen=True)
class Verifier:
    """One network, whose last layer leaves a single cell."""

    crop: tuple[int, int]  # height and width
    object_height: float
    network: Network
    readout: Readout

    def check(self) -> None:
        """Raise DamagedModelError unless the network suits the crop."""
        require(all(8 <= side <= 256 for side in self.crop), "a verifier's crop is out of range")
        require(1 <= self.object_height <= 256, "a verifier's object height is out of range")
        self.network.check()
        shapes = self.network.shapes(*self.crop)
        require(min(map(min, shapes)) > 0 and shapes[-1][:2] == (1, 1), "a verifier's layers do not suit its crop")
        self.readout.check(OUTPUTS, shapes[-1][2])

    def judge(self, luma: np.ndarray, rows: np.ndarray, rules: tuple[float, ...]) -> np.ndarray:
        """New rows for those of `rows` that pass, with this network's log-odds, boxes and eyes. See catalogue.Stage.

        rules: carry, vouch, least_score, and the height under which an object is smaller than was asked for, and so
        must score more to be worth further work.
        """
        buffers = scratch("ping", self._room), scratch("pong", self._room)
        return _judge(luma, rows, rules, (*self.crop, self.object_height), (*buffers, *self.network, *self.readout))

    @cached_property
    def _room(self) -> int:
        return _BATCH * room_needed(self.network.layers, *self.crop, 0)


@inner_kernel
def _taps(centre: float, step: float, limit: int, places: np.ndarray, weights: np.ndarray) -> None:
    """For each output pixel, two linear samples a quarter step to either side: four places, weights summing to 128."""
    for n in range(len(places)):
        for side in range(2):
            at = min(max(centre + (n + 0.25 + 0.5 * side - len(places) / 2) * step - 0.5, 0.0), limit - 1.0)
            first = int(at)
            share = int((at - first) * 64 + 0.5)
            places[n, 2 * side], places[n, 2 * side + 1] = first, min(first + 1, limit - 1)
            weights[n, 2 * side], weights[n, 2 * side + 1] = 64 - share, share


@kernel
def sample_crop(luma: np.ndarray, x: float, y: float, step: float, out: np.ndarray) -> None:
    """Resample `luma` around (x, y), so many pixels to each of `out`'s. Edges repeat."""
    height, width = out.shape
    places, weights = np.empty((height + width, 4), np.uint32), np.empty((height + width, 4), np.uint16)
    _taps(y, step, luma.shape[0], places[:height], weights[:height])
    _taps(x, step, luma.shape[1], places[height:], weights[height:])
    columns, shares = places[height:], weights[height:]
    left = columns[0, 0]
    span = columns[width - 1, 3] + 1 - np.int64(left)
    line = np.empty(luma.shape[1], np.uint16)
    for row in range(height):
        a, b, c, d = places[row, 0], places[row, 1], places[row, 2], places[row, 3]
        p, q, r, s = weights[row, 0], weights[row, 1], weights[row, 2], weights[row, 3]
        for k in range(span):
            at = np.uint64(left + k)
            line[at] = luma[a, at] * p + luma[b, at] * q + luma[c, at] * r + luma[d, at] * s
        for k in range(width):
            near = line[columns[k, 0]] * shares[k, 0] + line[columns[k, 1]] * shares[k, 1]
            far = line[columns[k, 2]] * shares[k, 2] + line[columns[k, 3]] * shares[k, 3]
            out[row, k] = (near + far + np.uint64(8192)) >> np.uint64(14)


@kernel
def _judge(luma: np.ndarray, rows: np.ndarray, rules: tuple, shape: tuple, arrays: tuple) -> np.ndarray:
    (carry, vouch, least_score, undersized), (height, width, object_height) = rules, shape
    source, spare, layers, weights, biases, shifts, readout_weights, readout_scales = arrays
    crop, answer, padding = np.empty((height, width), np.uint8), np.empty(OUTPUTS), layers[0, PADDING]
    out, count = rows.copy(), 0
    for first in range(0, len(rows), _BATCH):
        batch = rows[first : first + _BATCH]
        sides = (len(batch), height + 2 * padding, width + 2 * padding)
        flat = source[: sides[0] * sides[1] * sides[2]]
        for k in range(len(flat)):
            flat[k] = GREY
        for n, row in enumerate(batch):
            sample_crop(luma, row[X] + row[WIDTH] / 2, row[Y] + row[HEIGHT] / 2, row[HEIGHT] / object_height, crop)
            standardise(crop, flat.reshape(sides)[n], padding)
        cells = run_network(layers, weights, biases, shifts, source, spare, len(batch), height, width, 0)
        for n, row in enumerate(batch):
            for k in range(OUTPUTS):
                answer[k] = read_out(cells[n, 0, 0], readout_weights, readout_scales, k)
            _decode(row, answer, out[count])
            out[count, SCORE] += carry * row[SCORE]
            needed = least_score - vouch * row[SCORE] + (_UNDERSIZED_COST if out[count, HEIGHT] < undersized else 0.0)
            count += out[count, SCORE] >= needed
    return out[:count]


@inner_kernel
def _decode(row: np.ndarray, answer: np.ndarray, out: np.ndarray) -> None:
    x, y, size = row[X] + row[WIDTH] / 2, row[Y] + row[HEIGHT] / 2, row[HEIGHT]
    out[SCORE] = answer[0]
    for k in range(1, OUTPUTS):
        answer[k] = min(max(answer[k], -3.0), 3.0)  # whatever the weights, boxes stay finite
    out[WIDTH], out[HEIGHT] = size * np.exp(answer[3]), size * np.exp(answer[4])
    out[X], out[Y] = x + answer[1] * size - out[WIDTH] / 2, y + answer[2] * size - out[HEIGHT] / 2
    for k in range(4):
        out[POINTS + k] = (y if k % 2 else x) + answer[5 + k] * size
