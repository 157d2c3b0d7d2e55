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
from streamdet_train.nets.loop import forward, stack, train
from streamdet_train.recipe import VerifierRecipe
from streamdet_train.stages import Arrays
from streamdet_train.tree.nodes import readout

OBJECTS, BACKGROUND = 56, 72  # in a batch
_GAIN = 4.0  # box and eyes are learned this many times larger, to be of a size with the score


class VerifierTraining:
    """A network in training. Every example is drawn afresh, and the harder it has proved, the more often."""

    def __init__(self, sampler: Sampler, recipe: VerifierRecipe, seed: int) -> None:
        torch.manual_seed(seed)
        self.sampler, self.recipe, self.seed = sampler, recipe, seed
        self.network = stack(recipe.layers, 1, 0, 16)
        self._hardness = np.full(len(sampler.corpus.boxes), 0.2, np.float32)
        self._ladder = np.cumsum(sampler.object_chances)

    def run(self, background: Arrays, steps: int, checkpoint: Path, *, cool_down: bool = True) -> None:
        """Train against `background`, which is as `mine_false_alarms` gives it."""
        train(
            self.network,
            partial(self._loss, background),
            steps=steps,
            rate=2e-3,
            seed=self.seed + cool_down,
            checkpoint=checkpoint,
            cool_down=cool_down,
            memory={"objects": self._hardness, "background": background["hardness"]},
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
        jitter = recipe.jitter * rng.uniform(0.4, 1.4, (count, 1)) * rng.standard_normal((count, 3)).clip(-2.3, 2.3)
        jitter[objects:] *= 0.5  # false alarms come with errors of their own
        heights = recipe.object_height * np.exp(1.6 * jitter[:, 2])
        views = self.sampler.views(pictures, boxes, heights, jitter[:, :2] * recipe.object_height, rng)
        crops = self.sampler.draw(views, recipe.crop, recipe.object_height, rng, repeat_share=0.6)
        for crop in crops:
            standardise(crop, crop, 0)
        return crops, views

    def _loss(self, background: Arrays, rng: np.random.Generator) -> torch.Tensor:
        corpus, hardness = self.sampler.corpus, background["hardness"]
        proposed = np.searchsorted(self._ladder, rng.random(16 * OBJECTS) * self._ladder[-1])
        objects = _favour_hard(proposed, self._hardness, 0.06, OBJECTS, rng)
        others = _favour_hard(rng.integers(0, len(hardness), 64 * BACKGROUND), hardness, 0.01, BACKGROUND, rng)
        pictures = np.r_[corpus.box_picture[objects], background["pictures"][others]]
        crops, views = self._crops(pictures, np.r_[corpus.boxes[objects], background["boxes"][others]], OBJECTS, rng)
        outputs = forward(self.network, crops).flatten(1)

        errors = torch.cat([-outputs[:OBJECTS, 0], outputs[OBJECTS:, 0]])
        wrongness = errors.detach().sigmoid().numpy()
        self._hardness[objects] += 0.3 * (wrongness[:OBJECTS] - self._hardness[objects])
        hardness[others] += 0.6 * (wrongness[OBJECTS:] - hardness[others])
        placing = self._placing_loss(outputs[:OBJECTS, 1:OUTPUTS], objects, views.take(np.arange(OBJECTS)))
        return functional.softplus(errors).mean() + 0.15 * placing

    def _placing_loss(self, outputs: torch.Tensor, objects: np.ndarray, views: Views) -> torch.Tensor:
        corpus, height = self.sampler.corpus, self.recipe.object_height
        box = views.project_boxes(corpus.boxes[objects]) / height
        box[:, 2:] = np.log(box[:, 2:] / [self.sampler.aspect, 1])
        eyes = views.project_points(corpus.points[objects])[:, :2].reshape(-1, 4) / height
        trust = np.where(np.isnan(eyes), 0, np.where(corpus.points_by_people[objects, None], 1.0, 0.5))
        targets = torch.from_numpy(np.c_[box, np.nan_to_num(eyes)] * _GAIN).float()
        weights = torch.from_numpy(np.c_[np.full((OBJECTS, 4), [1, 1, 0.6, 0.6]), trust]).float()
        return (functional.smooth_l1_loss(outputs, targets, beta=0.1, reduction="none") * weights).sum() / OBJECTS


def _favour_hard(
    proposed: np.ndarray, hardness: np.ndarray, floor: float, count: int, rng: np.random.Generator
) -> np.ndarray:
    # The ceiling keeps wrong labels, which stay hard for ever, from taking over.
    weights = np.minimum(hardness[proposed], 0.3).astype(np.float64) + floor
    return rng.choice(proposed, count, replace=False, p=weights / weights.sum())
