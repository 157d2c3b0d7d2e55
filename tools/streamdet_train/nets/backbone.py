"""Learning the backbone, under linear heads that ask of each block what the tree will ask.

One head, on the early layers, becomes the gate. The others read the last layer: see tree/heads.py.

Note [Framed examples]: with `cut_boxes`, many boxes end at the picture's edge, so the edge must look as it does to the
engine: the backbone sees nothing beyond it, and a verifier sees it repeated. Over a backdrop, the networks would learn
that an object is a rectangle with a seam around it.
"""

from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from streamdet.engine.contrast import COLOUR_BYTES, GREY
from streamdet.engine.gate import WINDOW
from streamdet.engine.network import Network
from streamdet_train.data.sampler import Sampler
from streamdet_train.nets.blocks import BACKGROUND, BLOCK, NEAR, OCTAVES, OWNED, label_blocks
from streamdet_train.nets.export import quantise, quantise_head
from streamdet_train.nets.hardness import HardExamples
from streamdet_train.nets.inputs import network_inputs
from streamdet_train.nets.loop import DEVICE, Batch, as_input, convolutions, low_precision, stack, train
from streamdet_train.nets.warm_start import inherit
from streamdet_train.recipe import BackboneRecipe
from streamdet_train.stages import Arrays
from streamdet_train.tree.heads import BOX, LEAVES, OUTPUTS

_MOSAIC = 4  # tiles down and across a picture that the network is given
_OBJECT_SHARE = 0.7  # of tiles are around an object, and the rest anywhere
_ALONE_SHARE = 0.12  # of tiles are cut down to a small picture, to teach the edges
_MISS, _GATE_MISS, _BOX_WEIGHT = 2.0, 20.0, 0.6  # what these cost, where a false alarm costs 1
_GATE_WEIGHT, _LEAF_WEIGHT = 0.1, 0.25
_PASSING = -1.5  # about the score at which an object is lost
_RATE = 6e-3


class BackboneTraining:
    """The backbone and its heads in training. `least_height` is the recipe's."""

    def __init__(self, sampler: Sampler, recipe: BackboneRecipe, least_height: float, seed: int) -> None:
        torch.manual_seed(seed)
        self._sampler, self._recipe, self._seed = sampler, recipe, seed
        self._least = least_height / 2  # the backbone reads the level halved
        self._blocks = int(np.ceil(recipe.tile * self._least / BLOCK))  # down and across a tile
        self._tiles = -(-recipe.batch // _MOSAIC**2) * _MOSAIC**2
        self._objects = HardExamples.of_objects(sampler.object_priors)
        channels = recipe.layers[-1][3]
        self._early = nn.Sequential(*convolutions(recipe.layers, COLOUR_BYTES if recipe.colour else 1))
        self._gate = stack([], channels, 1, WINDOW)
        self._late = stack(recipe.gated_layers, channels, OUTPUTS, 1 if recipe.gated_layers else WINDOW)
        for head in (self._gate[-1], self._late[-1]):
            nn.init.constant_(head.bias[:BOX], -4)  # type: ignore[arg-type, index]
        self._network = nn.ModuleList([self._early, self._gate, self._late])
        self._network.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def start_from(self, early: Network, late: Network | None) -> None:
        """Begin with the weights of another backbone, and of its gated layers."""
        cells = inherit(self._early, early, self._samples())
        if late:
            inherit(self._late[:-1], late, *cells)

    def run(self, checkpoint: Path) -> Arrays:
        """Train, and return the 8-bit layers and the heads."""
        train(
            self._network,
            self._draw,
            self._loss,
            steps=self._recipe.steps,
            rate=_RATE,
            seed=self._seed,
            checkpoint=checkpoint,
            note=self._note,
            memory={"objects": self._objects.hardness},
        )
        early, cells = quantise(self._early, self._samples())
        arrays = {f"early.{name}": array for name, array in early._asdict().items()}
        if self._recipe.gated_layers:
            late, last = quantise(self._late[:-1], *cells)
            arrays |= {f"late.{name}": array for name, array in late._asdict().items()}
            for name, head, read in (("gate", self._gate, cells), ("heads", self._late, last)):
                arrays[f"{name}.weights"], arrays[f"{name}.biases"] = quantise_head(head[-1], read.unit)
        return arrays

    def _samples(self) -> torch.Tensor:
        rng = np.random.default_rng(self._seed)
        return as_input(np.concatenate([self._draw(rng)[0] for _ in range(-(-1024 // self._tiles))]))

    def _draw(self, rng: np.random.Generator) -> Batch:
        """Mosaics of pieces of pyramid levels; which of their blocks lie in a picture; and the blocks' labels."""
        sampler, corpus, count, side = self._sampler, self._sampler.corpus, self._tiles, self._blocks * BLOCK
        chosen = self._objects.draw(int(count * _OBJECT_SHARE), rng)
        pictures, boxes = sampler.random_boxes(count - len(chosen), 1.25 * self._least, rng)
        order = rng.permutation(count)
        pictures, boxes = np.r_[corpus.box_picture[chosen], pictures][order], np.r_[corpus.boxes[chosen], boxes][order]
        heights = self._least * 2 ** rng.uniform(*OCTAVES, count)
        offsets = rng.uniform(-1, 1, (count, 2)) * np.where(rng.random((count, 1)) < 0.1, 0.48, 0.25) * side
        turns = sampler.augmentation.turns(count, rng) * (order >= len(chosen))
        views = sampler.views(pictures, boxes, heights, offsets, rng, turns=turns)

        # A picture starts at a block's corner, and the engine fills up its last blocks.
        if framed := sampler.augmentation.cut_boxes:  # see Note [Framed examples]
            edges = views.bounds() + side / 2
            views, edges = views.moved(edges[:, :2] % BLOCK), edges - np.tile(edges[:, :2] % BLOCK, 2)
            edges[:, :2] += BLOCK / 2  # clear of rounding errors
        tiles = sampler.draw(views, (side, side), 1.4 * self._least, rng, repeat_share=framed)
        inputs = network_inputs(tiles, colour=self._recipe.colour, crops=False)
        if not framed:
            reach = heights[:, None] * rng.uniform(0.15, 1.2, (count, 4))
            reach[(rng.random((count, 4)) < 0.35) | (rng.random((count, 1)) > _ALONE_SHARE)] = side
            edges = np.tile(offsets + side / 2, 2) + reach * [-1, -1, 1, 1]
        starts, stops = (edges[:, :2] // BLOCK).clip(0).astype(int), np.ceil(edges[:, 2:]).clip(1, side).astype(int)
        inside = np.ones((count, self._blocks, self._blocks), bool)
        for n in np.flatnonzero((starts > 0).any(1) | (stops < side).any(1)).tolist():
            (left, top), (right, bottom) = starts[n].tolist(), stops[n].tolist()
            inputs[n, : top * BLOCK] = inputs[n, bottom:] = inputs[n, :, : left * BLOCK] = inputs[n, :, right:] = GREY
            inside[n] = False
            inside[n, top : -(-bottom // BLOCK), left : -(-right // BLOCK)] = True
        kinds, nearest, poses = label_blocks(sampler, views, self._blocks, self._least, turns > 0)
        return inputs, inside, kinds * inside, nearest, poses

    def _loss(self, *batch: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        inputs, inside, kinds, _, poses = map(_joined, batch)
        with low_precision():
            cells = self._early(as_input(inputs)) * inside[:, None]
            gate = self._gate(cells).float()[:, 0]
            for layer in self._late[:-1].children():
                cells = layer(cells) * inside[:, None] if isinstance(layer, nn.ReLU) else layer(cells)
        outputs = self._late[-1](cells.float()).permute(0, 2, 3, 1)

        background, owned, root = kinds == BACKGROUND, kinds == OWNED, outputs[..., 0]
        leaf = 1 + 4 * (poses[..., 0] > 0) + 2 * (poses[..., 1] > 0) + (poses[..., 3] > 0)
        own_leaf = outputs.gather(3, leaf[..., None])[..., 0]
        false = functional.softplus(root) + _LEAF_WEIGHT * functional.softplus(outputs[..., 1 : 1 + LEAVES]).sum(3)
        missed = _MISS * (functional.softplus(-root) + _LEAF_WEIGHT * functional.softplus(-own_leaf))
        if self._recipe.gated_layers:
            false = false + _GATE_WEIGHT * functional.softplus(gate)
            missed = missed + _GATE_WEIGHT * _GATE_MISS * functional.softplus(-gate)
        errors = functional.smooth_l1_loss(outputs[..., BOX:], poses, beta=0.05, reduction="none")
        box_loss = errors[..., :2].sum(3) * (BLOCK / self._least) + errors[..., 2:].sum(3)
        loss = false * background + missed * owned + _BOX_WEIGHT * box_loss * (owned + 0.4 * (kinds == NEAR))
        return loss.sum() / (self._tiles * _OBJECT_SHARE), _parted((_PASSING - root).sigmoid())

    def _note(self, batch: Batch, wrongness: np.ndarray) -> None:
        owned = batch[2] == OWNED
        self._objects.note(batch[3][owned], wrongness[owned])


def _joined(tiles: torch.Tensor) -> torch.Tensor:
    """(tiles, side, side, ...) as mosaics."""
    side, rest = tiles.shape[1], tiles.shape[3:]
    rows = tiles.reshape(-1, _MOSAIC, _MOSAIC, side, side, *rest).transpose(2, 3)
    return rows.reshape(-1, _MOSAIC * side, _MOSAIC * side, *rest)


def _parted(mosaics: torch.Tensor) -> torch.Tensor:
    side = mosaics.shape[1] // _MOSAIC
    return mosaics.reshape(-1, _MOSAIC, side, _MOSAIC, side).transpose(2, 3).reshape(-1, side, side)
