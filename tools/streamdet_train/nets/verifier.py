"""Learning a verifier network: from a crop around a candidate to its score, box and eyes."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from streamdet.engine.contrast import standardise
from streamdet.engine.network import Network
from streamdet.engine.readout import Readout
from streamdet.engine.verifier import OUTPUTS
from streamdet_train.data.sampler import Sampler
from streamdet_train.data.views import Views
from streamdet_train.nets.export import quantise
from streamdet_train.nets.hardness import HardExamples
from streamdet_train.nets.loop import forward, freeze_idle_taps, stack, train
from streamdet_train.recipe import VerifierRecipe
from streamdet_train.stages import Arrays
from streamdet_train.tree.nodes import readout

OBJECTS, BACKGROUND = 56, 72  # in a batch
_GAIN = 4.0  # box and eyes are learned this many times larger, to be of a size with the score
_STRAYS = 0.15  # the share of candidates that are far off their object, as those of hard objects are
_PLACING = 0.4  # the weight of box and eyes in the loss


class VerifierTraining:
    """A network in training. Every example is drawn afresh, and the harder it has proved, the more often."""

    def __init__(self, sampler: Sampler, recipe: VerifierRecipe, seed: int) -> None:
        torch.manual_seed(seed)
        self.sampler, self.recipe, self.seed = sampler, recipe, seed
        self.network = stack(recipe.layers, 1, 0, 16)
        freeze_idle_taps(self.network, recipe.crop)
        self._objects = HardExamples.of_objects(sampler.object_chances)

    def run(self, background: Arrays, steps: int, checkpoint: Path, *, cool_down: bool = True) -> None:
        """Train against `background`, which is as `mine_false_alarms` gives it."""
        others = HardExamples(np.ones(len(background["boxes"])), background["hardness"], floor=0.01, pace=0.6)
        train(
            self.network,
            partial(self._loss, background, others),
            steps=steps,
            rate=4e-3,
            seed=self.seed + cool_down,
            checkpoint=checkpoint,
            cool_down=cool_down,
            memory={"objects": self._objects.hardness, "background": others.hardness},
        )

    def export(self) -> tuple[Network, Readout]:
        """The 8-bit form, with the outputs of Note [Verifier outputs]."""
        corpus, rng = self.sampler.corpus, np.random.default_rng(self.seed)
        objects = rng.choice(len(corpus.boxes), 1500, p=self.sampler.object_chances)
        pictures, boxes = self.sampler.random_boxes(1000, self.sampler.least_height, rng)
        pictures, boxes = np.r_[corpus.box_picture[objects], pictures], np.r_[corpus.boxes[objects], boxes]
        network, weights, biases = quantise(self.network, self._crops(pictures, boxes, len(objects), rng)[0])
        gains = np.r_[1, np.full(OUTPUTS - 1, _GAIN)]
        biases = biases[:OUTPUTS] / gains
        biases[3] += np.log(self.sampler.aspect)
        return network, readout(weights[:OUTPUTS] / gains[:, None], biases)

    def _crops(
        self, pictures: np.ndarray, boxes: np.ndarray, objects: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, Views]:
        recipe, count = self.recipe, len(boxes)
        spread = np.where(rng.random((count, 1)) < _STRAYS, 2.2, rng.uniform(0.4, 1.4, (count, 1)))
        jitter = (recipe.jitter * spread * rng.standard_normal((count, 3))).clip(-0.3, 0.3)
        jitter[objects:] *= 0.5  # false alarms come with errors of their own
        heights = recipe.object_height * np.exp(1.6 * jitter[:, 2])
        views = self.sampler.views(pictures, boxes, heights, jitter[:, :2] * recipe.object_height, rng)
        crops = self.sampler.draw(views, recipe.crop, recipe.object_height, rng, repeat_share=0.6)
        for crop in crops:
            standardise(crop, crop, 0)
        return crops, views

    def _loss(self, background: Arrays, alarms: HardExamples, rng: np.random.Generator) -> torch.Tensor:
        corpus, objects, others = self.sampler.corpus, self._objects.draw(OBJECTS, rng), alarms.draw(BACKGROUND, rng)
        pictures = np.r_[corpus.box_picture[objects], background["pictures"][others]]
        crops, views = self._crops(pictures, np.r_[corpus.boxes[objects], background["boxes"][others]], OBJECTS, rng)
        outputs = forward(self.network, crops).flatten(1)

        errors = torch.cat([-outputs[:OBJECTS, 0], outputs[OBJECTS:, 0]])
        wrongness = errors.detach().sigmoid().numpy()
        self._objects.note(objects, wrongness[:OBJECTS])
        alarms.note(others, wrongness[OBJECTS:])
        placing = self._placing_loss(outputs[:OBJECTS, 1:OUTPUTS], objects, views.take(np.arange(OBJECTS)))
        return functional.softplus(errors).mean() + _PLACING * placing

    def _placing_loss(self, outputs: torch.Tensor, objects: np.ndarray, views: Views) -> torch.Tensor:
        corpus, height = self.sampler.corpus, self.recipe.object_height
        box = views.project_boxes(corpus.boxes[objects]) / height
        box[:, 2:] = np.log(box[:, 2:] / [self.sampler.aspect, 1])
        eyes = views.project_points(corpus.points[objects])[:, :2].reshape(-1, 4) / height
        trust = np.where(np.isnan(eyes), 0, np.where(corpus.points_by_people[objects, None], 1.0, 0.5))
        targets = torch.from_numpy(np.c_[box, np.nan_to_num(eyes)] * _GAIN).float()
        weights = torch.from_numpy(np.c_[np.full((OBJECTS, 4), [1, 1, 0.6, 0.6]), trust]).float()
        return (functional.smooth_l1_loss(outputs, targets, beta=0.1, reduction="none") * weights).sum() / OBJECTS
