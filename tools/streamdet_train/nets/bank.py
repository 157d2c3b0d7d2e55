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
from streamdet.engine.network import Network
from streamdet_train.data.sampler import Sampler
from streamdet_train.data.views import Views
from streamdet_train.nets.export import quantise
from streamdet_train.nets.loop import forward, stack, train
from streamdet_train.recipe import FiltersRecipe

TILE = 64  # pixels of the bank's input, which is the level searched, halved
BLOCK = 8
LEAST = 16  # the least object height that a level answers for; the most is twice that
BLOCKS = TILE // BLOCK
TILES, OBJECT_TILES = 64, 40
CELLS = 8  # four quarters of the block times two half-octaves


def learn_bank(sampler: Sampler, recipe: FiltersRecipe, *, seed: int, checkpoint: Path) -> Network:
    """Train filters whose strides multiply to BLOCK, and return their 8-bit form."""
    torch.manual_seed(seed)
    network = stack(recipe.layers, 3, 1, 16)
    nn.init.constant_(network[-1].bias[: 1 + CELLS], -4)  # type: ignore[arg-type, index]
    train(network, partial(_loss, network, sampler), steps=recipe.steps, rate=4e-3, seed=seed, checkpoint=checkpoint)
    rng = np.random.default_rng(seed)
    return quantise(network, _contrast(np.concatenate([_sample_tiles(sampler, rng)[0] for _ in range(16)])))[0]


def _sample_tiles(sampler: Sampler, rng: np.random.Generator) -> tuple[np.ndarray, Views]:
    """TILES pieces of pyramid levels, in random order: some around objects, the rest anywhere."""
    corpus = sampler.corpus
    chosen = rng.choice(len(corpus.boxes), OBJECT_TILES, p=sampler.object_chances)
    pictures, boxes = sampler.random_boxes(TILES - OBJECT_TILES, 20, rng)
    pictures, boxes = np.r_[corpus.box_picture[chosen], pictures], np.r_[corpus.boxes[chosen], boxes]
    heights = LEAST * 2 ** rng.uniform(-0.15, 1.05, TILES)
    reach = np.where(rng.random((TILES, 1)) < 0.12, TILE / 2 - 2, BLOCK)
    views = sampler.views(pictures, boxes, heights, rng.uniform(-1, 1, (TILES, 2)) * reach, rng)
    views = views.take(rng.permutation(TILES))
    return sampler.draw(views, (TILE, TILE), 1.4 * LEAST, rng), views


def _label_blocks(sampler: Sampler, views: Views) -> tuple[np.ndarray, np.ndarray]:
    """Which blocks are background, (tiles, BLOCKS, BLOCKS), and each block's nearest object, (..., 3).

    An object is given as its offset from the block's centre, in blocks, and its height, in octaves above LEAST.
    It is infinite where no object is near.
    """
    corpus = sampler.corpus
    spans = [np.arange(corpus.first_box[p], corpus.first_box[p + 1]) for p in views.picture]
    labels, tiles = np.concatenate(spans), np.repeat(np.arange(len(spans)), [len(span) for span in spans])
    seen = views.take(tiles).project_boxes(corpus.boxes[labels])
    middles = corpus.boxes[labels, :2] + corpus.boxes[labels, 2:] / 2
    shown = ((middles >= views.visible[tiles, :2]) & (middles <= views.visible[tiles, 2:])).all(1)
    shown &= ~corpus.ignored[labels] & (corpus.boxes[labels, 3] >= sampler.least_height)
    shown &= (np.abs(seen[:, :2]) < TILE / 2).all(1)

    grid = (np.stack(np.meshgrid(np.arange(BLOCKS), np.arange(BLOCKS)), -1) + 0.5) * BLOCK - TILE / 2
    background = np.ones((len(spans), BLOCKS, BLOCKS), bool)
    # What is not fully labelled is known to be background only beyond the picture's edge.
    sources = views.centre[:, None, None] + np.einsum("nij,yxj->nyxi", views.matrix, grid)
    beyond = ((sources < views.visible[:, None, None, :2]) | (sources > views.visible[:, None, None, 2:])).any(-1)
    background &= beyond | (sampler.background_chances[views.picture] > 0)[:, None, None]
    nearest = np.full((*background.shape, 3), np.inf, np.float32)
    for k in np.flatnonzero((np.abs(seen[:, :2]) < TILE / 2 + seen[:, 2:] / 2 + BLOCK).all(1)):
        offsets, octave = (seen[k, :2] - grid) / BLOCK, np.log2(max(seen[k, 3], 1) / LEAST)
        distance = np.abs(offsets).max(-1)
        if corpus.ignored[labels[k]] and octave > -0.7:
            background[tiles[k]] &= distance > 0.5 + seen[k, 2:].max() / 2 / BLOCK
        elif -0.7 < octave < 1.7:
            background[tiles[k]] &= distance > 0.5 + 0.3 * seen[k, 3] / BLOCK
        if shown[k] and -0.5 < octave < 1.4:
            closer = (distance < 1.1) & (distance < np.abs(nearest[tiles[k], ..., :2]).max(-1))
            nearest[tiles[k]][closer] = np.c_[offsets[closer], np.full(closer.sum(), octave)]
    return background, nearest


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


def _loss(network: nn.Module, sampler: Sampler, rng: np.random.Generator) -> torch.Tensor:
    tiles, views = _sample_tiles(sampler, rng)
    background, nearest = _label_blocks(sampler, views)
    outputs = _run_tiles(network, tiles, rng.choice([1, 2, 4], p=[0.1, 0.2, 0.7]))  # small squares teach the edges
    near = np.isfinite(nearest[..., 2])
    poses, on_objects = torch.from_numpy(nearest[near]), outputs[torch.from_numpy(near)]
    owned = (poses[:, :2].abs().amax(1) <= 0.5) & (poses[:, 2] > -0.15) & (poses[:, 2] < 1.05)
    cell = 1 + (poses[:, 0] > 0) + 2 * (poses[:, 1] > 0) + 4 * (poses[:, 2] > 0.5)

    on_background = outputs[torch.from_numpy(background & ~near)][:, : 1 + CELLS]
    false = functional.softplus(on_background).sum(0)
    missed_root = functional.softplus(-on_objects[owned, 0]).sum()
    missed_cell = functional.softplus(-on_objects.gather(1, cell[:, None])[owned]).sum()
    placing = functional.smooth_l1_loss(
        on_objects[:, -3:], poses - torch.tensor([0, 0, 0.5]), beta=0.1, reduction="sum"
    )
    return (false[0] + 2 * missed_root + 0.5 * (false[1:].sum() + 2 * missed_cell) + 0.25 * placing) / OBJECT_TILES
