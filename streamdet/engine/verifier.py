"""Small networks that look again at the tree's few survivors, to rescore them and refine box and landmarks.

Note [Verifier outputs]: a network sees a crop centred on the candidate, in which the candidate is `object_height`
pixels tall. With an `object_width` it is also stretched to be that wide. The network gives the log-odds; the box
centre's offset; the logs of the box's width and height; and each landmark's offset. Offsets are from the crop's
centre, and the unit of length is `object_height` pixels of the crop.

Note [Second look]: a score is that of the crop that was seen, and the box may have moved far from there. So a doubtful
result is shown to the last network again, on its own box and in a mirror, and the two answers are averaged.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streamdet.catalogue import Stage
from streamdet.engine.checks import require
from streamdet.engine.contrast import COLOUR_BYTES, GREY, add_colour, standardise
from streamdet.engine.crops import Plane, plane_of, sample_crop
from streamdet.engine.head import LinearHead, head_output
from streamdet.engine.jit import inner_kernel, kernel
from streamdet.engine.network import PADDING, Network, room_needed, run_network
from streamdet.engine.scratch import buffer
from streamdet.rows import COLUMNS, HEIGHT, MIRRORED, POINTS, SCORE, WIDTH, X, Y
from streamdet.yuv import NEUTRAL, Yuv

_UNDERSIZED_COST = 2.0  # log-odds
_BATCH = 8  # crops filtered together: enough to fill the registers in the last layer, few enough for the cache
_NO_CHROMA = plane_of(np.full((1, 1), NEUTRAL, np.uint8))


def planes_of(picture: Yuv) -> tuple[Plane, ...]:
    """A picture as `judge` takes it."""
    return tuple(_NO_CHROMA if plane is None else plane_of(plane) for plane in picture)


@dataclass(frozen=True)
class Verifier:
    """One network, whose last layer leaves a single cell."""

    network: Network
    head: LinearHead

    def check(self, stage: Stage) -> None:
        """Raise DamagedModelError unless the network suits the stage."""
        require(all(8 <= side <= 256 for side in stage.crop), "a verifier's crop is out of range")
        require(1 <= stage.object_height <= 256, "a verifier's object height is out of range")
        require(0 <= stage.object_width <= 256 and 0 <= stage.blend <= 1, "a verifier's setting is out of range")
        self.network.check()
        shapes = self.network.shapes(*stage.crop)
        require(min(map(min, shapes)) > 0 and shapes[-1][:2] == (1, 1), "a verifier's layers do not suit its crop")
        require(self.network.inputs in (1, COLOUR_BYTES), "a verifier is neither grey nor colour")
        require(len(self.head.scales) in range(POINTS, COLUMNS + 1, 2), "a verifier has the wrong outputs")
        self.head.check(len(self.head.scales), shapes[-1][2])

    def judge(
        self, planes: tuple[Plane, ...], rows: np.ndarray, stage: Stage, slack: float = 0.0, undersized: float = 0.0
    ) -> np.ndarray:
        """New rows for those of `rows` that pass, with this network's log-odds, boxes and landmarks.

        `slack` lowers the stage's cut-off. An object under the height `undersized` is smaller than was asked for, and
        so must score more to be worth further work.
        """
        rules = (stage.carry, stage.vouch, stage.least_score - slack, stage.sure, stage.blend, undersized)
        return self._run(planes, rows, stage, rules, mirrored=False)

    def look_again(self, planes: tuple[Plane, ...], rows: np.ndarray, stage: Stage) -> np.ndarray:
        """New rows for all of `rows`, which this stage gave. See Note [Second look]."""
        again = self._run(planes, rows, stage, (0.0, 0.0, -np.inf, np.inf, 0.0, 0.0), mirrored=True)
        again[:, SCORE] *= 1 + stage.carry
        return (rows + again) / 2

    def _run(self, planes: tuple, rows: np.ndarray, stage: Stage, rules: tuple, *, mirrored: bool) -> np.ndarray:
        room = _BATCH * room_needed(self.network.layers, self._inputs, *stage.crop, 0)
        buffers = buffer("ping", room), buffer("pong", room)
        shape = (*stage.crop, self._inputs, stage.object_height, stage.object_width, mirrored)
        return _judge(planes, rows, rules, shape, (*buffers, *self.network, *self.head))

    @cached_property
    def _inputs(self) -> int:
        return self.network.inputs


@kernel
def _judge(planes: tuple, rows: np.ndarray, rules: tuple, shape: tuple, arrays: tuple) -> np.ndarray:
    carry, vouch, least_score, sure, blend, undersized = rules
    height, width, inputs, object_height, object_width, mirrored = shape
    source, spare, layers, weights, biases, shifts, head_weights, head_scales = arrays
    luma, contrast = np.empty((height, width), np.uint8), np.empty((height, width), np.uint8)
    chroma = np.empty((2, height // 2, width // 2), np.uint8)
    answer, padding = np.empty(len(head_scales)), layers[0, PADDING]
    out, count, doubtful, waiting = np.empty_like(rows), 0, np.empty_like(rows), 0
    for row in rows:
        is_sure = row[SCORE] >= sure
        target = out[count] if is_sure else doubtful[waiting]
        for column in range(len(row)):
            target[column] = row[column]
        target[SCORE] *= 1 + carry * is_sure
        count, waiting = count + is_sure, waiting + (not is_sure)
    for first in range(0, waiting, _BATCH):
        batch = doubtful[first : min(first + _BATCH, waiting)]
        sides = (len(batch), height + 2 * padding, width + 2 * padding)
        flat = source[: sides[0] * sides[1] * sides[2] * inputs]
        for k in range(len(flat)):
            flat[k] = GREY
        for n, row in enumerate(batch):
            x, y, step_y = row[X] + row[WIDTH] / 2, row[Y] + row[HEIGHT] / 2, row[HEIGHT] / object_height
            step_x = row[WIDTH] / object_width if object_width else step_y
            sample_crop(planes[0], x, y, step_x, step_y, luma)
            if mirrored:
                _mirror(luma)
            if inputs == 1:
                standardise(luma, flat.reshape(sides)[n], padding)
            else:
                standardise(luma, contrast, 0)
                for k in range(2):
                    sample_crop(planes[k + 1], x / 2, y / 2, step_x, step_y, chroma[k])
                    if mirrored:
                        _mirror(chroma[k])
                add_colour(contrast, luma, chroma, flat.view(np.uint32).reshape(sides)[n], padding)
        cells = run_network(layers, weights, biases, shifts, source, spare, len(batch), height, width, inputs, 0)
        for n, row in enumerate(batch):
            for k in range(len(answer)):
                answer[k] = head_output(cells[n, 0, 0], head_weights, head_scales, k)
            if mirrored:
                _mirror_answer(answer)
            unit_x = row[WIDTH] * object_height / object_width if object_width else row[HEIGHT]
            _decode(row, answer, unit_x, blend, out[count])
            out[count, SCORE] = answer[0] + carry * row[SCORE]
            needed = least_score - vouch * row[SCORE] + (_UNDERSIZED_COST if out[count, HEIGHT] < undersized else 0.0)
            count += out[count, SCORE] >= needed
    return out[:count]


@inner_kernel
def _mirror(image: np.ndarray) -> None:
    for row in image:
        for x in range(len(row) // 2):
            row[x], row[len(row) - 1 - x] = row[len(row) - 1 - x], row[x]


@inner_kernel
def _mirror_answer(answer: np.ndarray) -> None:
    answer[1] = -answer[1]
    for k in range(POINTS, len(answer), 2):
        answer[k], twin = -answer[k], POINTS + 2 * MIRRORED[(k - POINTS) // 2]
        for axis in range(2 if twin < k else 0):
            answer[k + axis], answer[twin + axis] = answer[twin + axis], answer[k + axis]


@inner_kernel
def _decode(row: np.ndarray, answer: np.ndarray, unit_x: float, blend: float, out: np.ndarray) -> None:
    x, y, unit_y = row[X] + row[WIDTH] / 2, row[Y] + row[HEIGHT] / 2, row[HEIGHT]
    for k in range(1, len(answer)):
        answer[k] = min(max(answer[k], -3.0), 3.0)  # whatever the weights, boxes stay finite
    out[WIDTH], out[HEIGHT] = unit_x * np.exp(answer[3]), unit_y * np.exp(answer[4])
    out[X], out[Y] = x + answer[1] * unit_x - out[WIDTH] / 2, y + answer[2] * unit_y - out[HEIGHT] / 2
    for k in range(POINTS, len(out), 2):
        out[k], out[k + 1] = (
            (x + answer[k] * unit_x, y + answer[k + 1] * unit_y) if k < len(answer) else (np.nan, np.nan)
        )
    for k in range(len(out) if blend else 0):
        if not np.isnan(row[k]):
            out[k] += blend * (row[k] - out[k])
