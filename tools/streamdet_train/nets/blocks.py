"""What each block of a training tile should say."""

import numpy as np

from streamdet.engine.jit import kernel
from streamdet_train.data.sampler import Sampler
from streamdet_train.data.views import Views
from streamdet_train.tree.heads import MIDDLE_OCTAVE

BLOCK = 8  # pixels of the backbone's input, which is the level searched, halved
OCTAVES = (-0.15, 1.25)  # above the least height, of the objects that a level must find
UNKNOWN, BACKGROUND, NEAR, OWNED = range(4)
"""A block owns the object that is centred in it. One that is near an object learns only its box."""

_OWN, _NEAR = 0.56, 1.2  # blocks from a block's centre


def label_blocks(
    sampler: Sampler, views: Views, blocks: int, least: float, turned: np.ndarray
) -> tuple[np.ndarray, ...]:
    """For each of (tiles, blocks, blocks): its kind, the number of its nearest object, and that object's box.

    The box is as tree/heads.py has it. `least` is the least height that a level answers for, in the tile's pixels.
    The objects of `turned` tiles are neither objects nor background.
    """
    corpus, shape = sampler.corpus, (len(views.picture), blocks, blocks)
    kinds = np.where(corpus.complete[views.picture], BACKGROUND, UNKNOWN).astype(np.uint8).repeat(blocks**2)
    results = kinds.reshape(shape), np.zeros(shape, np.int32), np.zeros((*shape, 4), np.float32)
    usable = (least, float(sampler.least_height), sampler.aspect, sampler.augmentation.cut_boxes)
    seen = (views.picture, views.centre, np.linalg.inv(views.matrix), views.visible, turned)
    _label(corpus.first_box, corpus.boxes, corpus.ignored, seen, usable, *results)
    return results


@kernel
def _label(
    first_box: np.ndarray,
    boxes: np.ndarray,
    ignored: np.ndarray,
    views: tuple,
    usable: tuple,
    kinds: np.ndarray,
    nearest: np.ndarray,
    poses: np.ndarray,
) -> None:
    (pictures, centres, inverses, visible, turned), (least, least_label, aspect, cut_boxes) = views, usable
    blocks = kinds.shape[1]
    for tile, picture in enumerate(pictures):
        inverse, edges, distances = inverses[tile], visible[tile], np.full((blocks, blocks), _NEAR)
        for label in range(first_box[picture], first_box[picture + 1]):
            left, top = np.float64(boxes[label, 0]), np.float64(boxes[label, 1])
            right, bottom = left + boxes[label, 2], top + boxes[label, 3]
            if cut_boxes:
                left, top, right, bottom = (
                    max(left, edges[0]),
                    max(top, edges[1]),
                    min(right, edges[2]),
                    min(bottom, edges[3]),
                )
            u, v, across, down = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
            shown = edges[0] <= u <= edges[2] and edges[1] <= v <= edges[3] and not (ignored[label] or turned[tile])
            shown &= down >= least_label and across * down > 0.25 * boxes[label, 2] * boxes[label, 3]
            u, v = u - centres[tile, 0], v - centres[tile, 1]
            x, y = (inverse[0, 0] * u + inverse[0, 1] * v) / BLOCK, (inverse[1, 0] * u + inverse[1, 1] * v) / BLOCK
            width = np.hypot(inverse[0, 0] * across, inverse[0, 1] * down)
            height = np.hypot(inverse[1, 0] * across, inverse[1, 1] * down)
            octave = np.log2(max(height, 1) / least)
            if min(across, down) <= 0 or octave < -0.7 or (octave > OCTAVES[1] + 0.6 and not ignored[label]):
                continue
            share = 0.5 if ignored[label] else 0.25
            reach_x, reach_y = 0.5 + share * width / BLOCK, 0.5 + share * height / BLOCK
            shown &= -0.5 < octave < OCTAVES[1] + 0.3 and max(abs(x), abs(y)) < blocks / 2
            for row in range(blocks if abs(x) < blocks / 2 + reach_x else 0):
                for column in range(blocks):
                    dx, dy = x - (column + 0.5 - blocks / 2), y - (row + 0.5 - blocks / 2)
                    distance = max(abs(dx), abs(dy))
                    if shown and distance < distances[row, column]:
                        owned = distance <= _OWN and OCTAVES[0] <= octave <= OCTAVES[1]
                        distances[row, column], nearest[tile, row, column] = distance, label
                        kinds[tile, row, column], pose = OWNED if owned else NEAR, poses[tile, row, column]
                        middle = least * 2**MIDDLE_OCTAVE
                        pose[0], pose[1], pose[2], pose[3] = (
                            dx,
                            dy,
                            np.log(width / middle / aspect),
                            np.log(height / middle),
                        )
                    elif abs(dx) < reach_x and abs(dy) < reach_y and kinds[tile, row, column] == BACKGROUND:
                        kinds[tile, row, column] = UNKNOWN
