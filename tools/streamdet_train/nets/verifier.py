"""Learning a verifier network: from a crop around a candidate to its score, box and landmarks.

The score is IoU-aware: an object's target is the lower, the worse the network's own box fits it.
"""

from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from streamdet.engine.contrast import COLOUR_BYTES
from streamdet.engine.network import Network
from streamdet.rows import POINTS
from streamdet_train.data.sampler import Sampler
from streamdet_train.nets.export import quantise, quantise_head
from streamdet_train.nets.hardness import HardExamples
from streamdet_train.nets.inputs import network_inputs
from streamdet_train.nets.loop import Batch, as_input, freeze_idle_taps, low_precision, stack, train
from streamdet_train.nets.warm_start import inherit
from streamdet_train.recipe import VerifierRecipe
from streamdet_train.stages import Arrays
from streamdet_train.tree.nodes import linear_head

_OBJECT_SHARE = 7 / 16  # of a batch
_GAIN = 4.0  # box and landmarks are learned this many times larger, to be of a size with the score
_STRAYS = 0.15  # the share of candidates that are far off their object, as those of hard objects are
_BOX_WEIGHT = 0.35  # the weight of box and landmarks in the loss
_MODEL_POINTS = 0.35  # the weight of model-labelled landmarks, where people's have 1
_RATE = 4e-3
_MATCH, _MATCH_SPREAD = (
    0.5,
    0.08,
)  # the IoU at which an object's target is a half, and that which adds 1 to its log-odds


class VerifierTraining:
    """A network in training. Every example is drawn afresh, and the harder it has proved, the more often.

    `mined` is as `mine_candidates` gives it.
    """

    def __init__(self, sampler: Sampler, recipe: VerifierRecipe, mined: Arrays, colour: bool, seed: int) -> None:
        torch.manual_seed(seed)
        self._sampler, self._recipe, self._mined, self._colour, self._seed = sampler, recipe, mined, colour, seed
        self._landmarks = sampler.landmarks if recipe.landmark_weight else 0
        self._count = int(recipe.batch * _OBJECT_SHARE)
        self._network = stack(recipe.layers, COLOUR_BYTES if colour else 1, POINTS + 2 * self._landmarks)
        self._objects = HardExamples.of_objects(sampler.object_priors)
        self._alarms = HardExamples(None, mined["hardness"].copy(), floor=0.005, ceiling=0.15, pace=0.5)

    def start_from(self, parent: Network) -> None:
        """Begin with the weights of another verifier."""
        inherit(self._network[:-1], parent, self._samples())

    def run(self, checkpoint: Path) -> Arrays:
        """Train, and return the 8-bit network and its head, with the outputs of Note [Verifier outputs]."""
        freeze_idle_taps(self._network, self._recipe.crop)
        train(
            self._network,
            self._draw,
            self._loss,
            steps=self._recipe.steps,
            rate=_RATE,
            seed=self._seed,
            checkpoint=checkpoint,
            note=self._note,
            memory={"objects": self._objects.hardness, "background": self._alarms.hardness},
        )
        network, last = quantise(self._network[:-1], self._samples())
        weights, biases = quantise_head(self._network[-1], last.unit)
        gains = np.r_[1, np.full(len(biases) - 1, _GAIN)]
        biases = biases / gains
        biases[3] += np.log(self._aspect)
        head = linear_head(weights / gains[:, None], biases)
        return {
            f"{part}.{k}": v for part, of in (("network", network), ("head", head)) for k, v in of._asdict().items()
        }

    @property
    def _aspect(self) -> float:
        """The usual width over height of an object in the crop."""
        return self._recipe.object_width / self._recipe.object_height or self._sampler.aspect

    def _samples(self) -> torch.Tensor:
        rng = np.random.default_rng(self._seed)
        return as_input(np.concatenate([self._draw(rng)[0] for _ in range(-(-2500 // self._recipe.batch))]))

    def _draw(self, rng: np.random.Generator) -> Batch:
        """Crops, objects first; the objects' targets and the weights of those; and each example's number."""
        sampler, corpus, recipe, count = self._sampler, self._sampler.corpus, self._recipe, self._count
        objects, alarms = self._objects.draw(count, rng), self._alarms.draw(recipe.batch - count, rng)
        pictures = np.r_[corpus.box_picture[objects], self._mined["pictures"][alarms]]
        boxes = np.r_[corpus.boxes[objects], self._mined["boxes"][alarms]]
        mined = np.arange(len(boxes)) >= count
        if recipe.proposed:
            first, stop = np.searchsorted(self._mined["hit_objects"], [objects, objects + 1])
            shown = np.flatnonzero((stop > first) & (rng.random(count) < recipe.proposed))
            boxes[shown], mined[shown] = self._mined["hit_boxes"][rng.integers(first[shown], stop[shown])], True
        spread = np.where(rng.random((len(boxes), 1)) < _STRAYS, 2.2, rng.uniform(0.3, 1.4, (len(boxes), 1)))
        jitter = (recipe.jitter * spread * rng.standard_normal((len(boxes), 4))).clip(-0.3, 0.3)
        jitter[mined] *= 0.6  # they come with errors of their own
        heights = recipe.object_height * np.exp(1.6 * jitter[:, 2])
        widths = recipe.object_width * np.exp(2 * jitter[:, 3]) if recipe.object_width else None
        offsets = jitter[:, :2] * [1.3 * recipe.object_width or recipe.object_height, recipe.object_height]
        turns = np.r_[np.zeros(count), self._mined["turns"][alarms]]
        views = sampler.views(pictures, boxes, heights, offsets, rng, widths, turns)
        repeat_share = 1 if sampler.augmentation.cut_boxes else 0.6  # see Note [Framed examples]
        tiles = sampler.draw(views, recipe.crop, recipe.object_height, rng, repeat_share)

        views = views.take(np.arange(count))
        box = views.project_boxes(corpus.boxes[objects], sampler.augmentation.cut_boxes) / recipe.object_height
        box[:, 2:] = np.log(box[:, 2:] / [self._aspect, 1])
        points = views.project_points(corpus.points[objects])[:, : self._landmarks].reshape(count, -1)
        trust = np.where(corpus.points_by_people[objects, None], 1.0, _MODEL_POINTS) * recipe.landmark_weight
        targets = np.c_[box, np.nan_to_num(points) / recipe.object_height] * _GAIN
        weights = np.c_[np.full((count, 4), [1, 1, 0.8, 0.8]), np.where(np.isnan(points), 0, trust)]
        crops = network_inputs(tiles, colour=self._colour, crops=True)
        return crops, targets.astype(np.float32), weights.astype(np.float32), np.r_[objects, alarms]

    def _loss(self, *batch: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        (crops, targets, weights, _), count = batch, self._count
        with low_precision():
            cells = self._network[:-1](as_input(crops))
        outputs = self._network[-1](cells.float()).flatten(1)
        scores, boxes = outputs[:, 0], outputs[:count, 1:5].detach()
        overlaps = paired_iou(boxes / _GAIN, targets[:, :4] / _GAIN, self._aspect)
        wanted = functional.pad(((overlaps - _MATCH) / _MATCH_SPREAD).sigmoid(), (0, len(scores) - count))
        box_loss = functional.smooth_l1_loss(outputs[:count, 1:], targets, beta=0.1, reduction="none") * weights
        misplaced = functional.pad(box_loss[:, :4].mean(1) / _GAIN, (0, len(scores) - count))
        loss = functional.binary_cross_entropy_with_logits(scores, wanted) + _BOX_WEIGHT * box_loss.sum() / count
        return loss, (scores.sigmoid() - wanted).abs() + misplaced

    def _note(self, batch: Batch, wrongness: np.ndarray) -> None:
        self._objects.note(batch[-1][: self._count], wrongness[: self._count])
        self._alarms.note(batch[-1][self._count :], wrongness[self._count :])


def paired_iou(first: torch.Tensor, second: torch.Tensor, aspect: float) -> torch.Tensor:
    """The IoU of each pair of boxes, given as their centres and the logs of their width over `aspect` and height."""
    sizes, others = (boxes[:, 2:].clamp(-3, 3).exp() for boxes in (first, second))
    gaps = (first[:, :2] - second[:, :2]).abs()
    gaps = torch.stack([gaps[:, 0] / aspect, gaps[:, 1]], 1)
    shared = ((sizes + others) / 2 - gaps).minimum(sizes.minimum(others)).clamp(min=0).prod(1)
    return shared / (sizes.prod(1) + others.prod(1) - shared)
