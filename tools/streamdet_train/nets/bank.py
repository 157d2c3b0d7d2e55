"""Learning the filter bank.

The filters are trained under stand-in linear heads that ask of each block what the tree will ask: is an object
centred here, in which quarter and half-octave, and where exactly. The heads are then thrown away.
"""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from streamdet.engine.contrast import local_contrast
from streamdet.engine.jit import kernel
from streamdet.engine.network import Network
from streamdet_train.data.sampler import Sampler
from streamdet_train.data.views import Views
from streamdet_train.nets.export import quantise
from streamdet_train.nets.hardness import HardExamples
from streamdet_train.nets.loop import forward, stack, train
from streamdet_train.recipe import FiltersRecipe

TILE = 64  # pixels of the bank's input, which is the level searched, halved
BLOCK = 8
LEAST = 16  # the least object height that a level answers for
BLOCKS = TILE // BLOCK
TILES, OBJECT_TILES = 64, 40
CELLS = 8  # four quarters of the block times two half-octaves

_OCTAVES = (-0.15, 1.25)  # above LEAST, of the objects that a level must find
_NEAR = 1.1  # blocks: an object this near teaches a block where it is
_GRID = (np.stack(np.meshgrid(np.arange(BLOCKS), np.arange(BLOCKS)), -1) + 0.5) * BLOCK - TILE / 2  # blocks' centres
_MISS, _PLACING = 2.0, 0.25  # what these cost, where a false alarm costs 1
_PASSING = -1.5  # about the root's score at which an object is lost
_RATE = 6e-3


def learn_bank(sampler: Sampler, recipe: FiltersRecipe, *, seed: int, checkpoint: Path) -> Network:
    """Train filters whose strides multiply to BLOCK, and return their 8-bit form."""
    torch.manual_seed(seed)
    network, objects = stack(recipe.layers, 3, 1, 16), HardExamples.of_objects(sampler.object_chances)
    nn.init.constant_(network[-1].bias[: 1 + CELLS], -4)  # type: ignore[arg-type, index]
    loss, memory = partial(_loss, network, sampler, objects), {"objects": objects.hardness}
    train(network, loss, steps=recipe.steps, rate=_RATE, seed=seed, checkpoint=checkpoint, memory=memory)
    rng = np.random.default_rng(seed)
    tiles = [_sample_tiles(sampler, objects.draw(OBJECT_TILES, rng), rng)[0] for _ in range(16)]
    return quantise(network, _contrast(np.concatenate(tiles)))[0]


def _sample_tiles(sampler: Sampler, chosen: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, Views]:
    """TILES pieces of pyramid levels, in random order: some around the chosen objects, the rest anywhere."""
    corpus = sampler.corpus
    pictures, boxes = sampler.random_boxes(TILES - OBJECT_TILES, 20, rng)
    pictures, boxes = np.r_[corpus.box_picture[chosen], pictures], np.r_[corpus.boxes[chosen], boxes]
    heights = LEAST * 2 ** rng.uniform(*_OCTAVES, TILES)
    reach = np.where(rng.random((TILES, 1)) < 0.12, TILE / 2 - 2, BLOCK)
    views = sampler.views(pictures, boxes, heights, rng.uniform(-1, 1, (TILES, 2)) * reach, rng)
    views = views.take(rng.permutation(TILES))
    return sampler.draw(views, (TILE, TILE), 1.4 * LEAST, rng), views


def _label_blocks(sampler: Sampler, views: Views) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each of (tiles, BLOCKS, BLOCKS): whether it is background; the number of its nearest object, or -1; and
    that object's offset from the block's centre, in blocks, and height, in octaves above LEAST."""
    corpus = sampler.corpus
    spans = [np.arange(corpus.first_box[p], corpus.first_box[p + 1]) for p in views.picture]
    labels, tiles = np.concatenate(spans), np.repeat(np.arange(len(spans)), [len(span) for span in spans])
    seen = views.take(tiles).project_boxes(corpus.boxes[labels])
    middles = corpus.boxes[labels, :2] + corpus.boxes[labels, 2:] / 2
    shown = ((middles >= views.visible[tiles, :2]) & (middles <= views.visible[tiles, 2:])).all(1)
    shown &= ~corpus.ignored[labels] & (corpus.boxes[labels, 3] >= sampler.least_height)
    shown &= (np.abs(seen[:, :2]) < TILE / 2).all(1)

    # What is not fully labelled is known to be background only beyond the picture's edge.
    sources = views.centre[:, None] + _GRID.reshape(-1, 2) @ views.matrix.transpose(0, 2, 1)
    beyond = ((sources < views.visible[:, None, :2]) | (sources > views.visible[:, None, 2:])).any(-1)
    background = (beyond | (sampler.background_chances[views.picture] > 0)[:, None]).reshape(-1, BLOCKS, BLOCKS)
    return background, *_nearest(labels, tiles, seen, corpus.ignored[labels], shown, background)


@kernel
def _nearest(
    labels: np.ndarray, tiles: np.ndarray, seen: np.ndarray, ignored: np.ndarray, shown: np.ndarray, clear: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each block's nearest object and its pose. Blocks too near a label are struck from `clear`."""
    nearest, poses = np.full(clear.shape, -1), np.full((*clear.shape, 3), _NEAR, np.float32)
    for k, tile in enumerate(tiles):
        x, y, width, height = seen[k]
        octave, doubtful = np.log2(max(height, 1) / LEAST), -1.0
        if ignored[k] and octave > -0.7:
            doubtful = 0.5 + max(width, height) / 2 / BLOCK
        elif -0.7 < octave < _OCTAVES[1] + 0.6:
            doubtful = 0.5 + 0.3 * height / BLOCK
        for row, column in np.ndindex(BLOCKS, BLOCKS):
            across, down = (x - _GRID[row, column, 0]) / BLOCK, (y - _GRID[row, column, 1]) / BLOCK
            distance, pose = max(abs(across), abs(down)), poses[tile, row, column]
            clear[tile, row, column] &= distance > doubtful
            if shown[k] and -0.5 < octave < _OCTAVES[1] + 0.3 and distance < max(abs(pose[0]), abs(pose[1])):
                nearest[tile, row, column], pose[0], pose[1], pose[2] = labels[k], across, down, octave
    return nearest, poses


def _run_tiles(network: nn.Module, tiles: np.ndarray, side: int) -> torch.Tensor:
    """The heads' outputs, (tiles, BLOCKS, BLOCKS, outputs), with the tiles joined into squares of `side`."""
    joined = tiles.reshape(-1, side, side, TILE, TILE).transpose(0, 1, 3, 2, 4).reshape(-1, side * TILE, side * TILE)
    outputs = (
        forward(network, _contrast(joined)).permute(0, 2, 3, 1).reshape(len(joined), side, BLOCKS, side, BLOCKS, -1)
    )
    return outputs.transpose(2, 3).reshape(len(tiles), BLOCKS, BLOCKS, -1)


def _contrast(images: np.ndarray) -> np.ndarray:
    contrast = np.empty(images.shape, np.uint8)
    for image, out in zip(np.ascontiguousarray(images), contrast, strict=True):
        local_contrast(image, out, 0)
    return contrast


def _loss(network: nn.Module, sampler: Sampler, objects: HardExamples, rng: np.random.Generator) -> torch.Tensor:
    tiles, views = _sample_tiles(sampler, objects.draw(OBJECT_TILES, rng), rng)
    background, nearest, poses = _label_blocks(sampler, views)
    outputs = _run_tiles(network, tiles, rng.choice([1, 2, 4], p=[0.1, 0.2, 0.7]))  # small squares teach the edges
    near, octaves = nearest >= 0, poses[..., 2]
    owned = near & (np.abs(poses[..., :2]).max(-1) <= 0.5) & (octaves >= _OCTAVES[0]) & (octaves <= _OCTAVES[1])
    cells = 1 + (poses[owned, 0] > 0) + 2 * (poses[owned, 1] > 0) + 4 * (octaves[owned] > _OCTAVES[1] / 2)

    # Column 0 is the root's answer, and the next CELLS are the leaves'.
    on_objects = outputs[torch.from_numpy(owned)]
    root, leaf = on_objects[:, 0], on_objects.gather(1, torch.from_numpy(cells)[:, None])
    objects.note(nearest[owned], (_PASSING - root.detach()).sigmoid().numpy())
    false = (functional.softplus(outputs) * torch.from_numpy(background & ~near)[..., None]).sum((0, 1, 2))
    missed = functional.softplus(-root).sum() + 0.5 * functional.softplus(-leaf).sum()
    targets = torch.from_numpy(poses[near]) - torch.tensor([0, 0, 0.5])
    placing = functional.smooth_l1_loss(outputs[torch.from_numpy(near)][:, -3:], targets, beta=0.1, reduction="sum")
    return (false[0] + 0.5 * false[1 : 1 + CELLS].sum() + _MISS * missed + _PLACING * placing) / OBJECT_TILES
