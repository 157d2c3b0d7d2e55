"""Learning a verifier network: from a crop around a candidate to its score, box and eyes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from streamdet.engine.contrast import standardise
from streamdet_train.data.sampler import Sampler
from streamdet_train.nets.loop import forward, stack, train
from streamdet_train.recipe import VerifierRecipe

OBJECTS, BACKGROUND = 56, 72  # in a batch


@dataclass(frozen=True)
class Negatives:
    """Boxes known to be background. The harder each proves, the more often it is drawn."""

    pictures: np.ndarray
    boxes: np.ndarray
    hardness: np.ndarray  # float32, from 0 to 1


def new_verifier(recipe: VerifierRecipe, seed: int) -> nn.Sequential:
    """An untrained network. Its outputs are those of Note [Verifier outputs]."""
    torch.manual_seed(seed)
    return stack(recipe.layers, 1, 0, 16)


def learn_verifier(
    network: nn.Sequential,
    sampler: Sampler,
    negatives: Negatives,
    recipe: VerifierRecipe,
    *,
    steps: int,
    seed: int,
    checkpoint: Path,
    cool_down: bool = True,
) -> None:
    """Train `network` on fresh views of the objects and of `negatives`."""
    batches = _Batches(network, sampler, negatives, recipe)
    memory = {"objects": batches.object_hardness, "background": negatives.hardness}
    train(
        network,
        batches.loss,
        steps=steps,
        rate=2e-3,
        seed=seed,
        checkpoint=checkpoint,
        cool_down=cool_down,
        memory=memory,
    )


class _Batches:
    def __init__(self, network: nn.Module, sampler: Sampler, negatives: Negatives, recipe: VerifierRecipe) -> None:
        self.network, self.sampler, self.negatives, self.recipe = network, sampler, negatives, recipe
        self.object_hardness = np.full(len(sampler.corpus.boxes), 0.2, np.float32)
        self.object_ladder = np.cumsum(sampler.object_chances)

    def loss(self, rng: np.random.Generator) -> torch.Tensor:
        corpus, negatives, recipe = self.sampler.corpus, self.negatives, self.recipe
        proposed = np.searchsorted(self.object_ladder, rng.random(16 * OBJECTS) * self.object_ladder[-1])
        objects = _favour_hard(proposed, self.object_hardness, 0.06, OBJECTS, rng)
        proposed = rng.integers(0, len(negatives.boxes), 64 * BACKGROUND)
        background = _favour_hard(proposed, negatives.hardness, 0.01, BACKGROUND, rng)

        count = OBJECTS + BACKGROUND
        jitter = recipe.jitter * rng.uniform(0.4, 1.4, (count, 1)) * rng.standard_normal((count, 3)).clip(-2.3, 2.3)
        jitter[OBJECTS:] *= 0.5  # candidates come with errors of their own
        heights = recipe.object_height * np.exp(1.6 * jitter[:, 2])
        pictures = np.r_[corpus.box_picture[objects], negatives.pictures[background]]
        boxes = np.r_[corpus.boxes[objects], negatives.boxes[background]]
        views = self.sampler.views(pictures, boxes, heights, jitter[:, :2] * recipe.object_height, rng)
        crops = self.sampler.draw(views, recipe.crop, recipe.object_height, rng, repeat_share=0.6)
        for crop in crops:
            standardise(crop, crop, 0)
        outputs = forward(self.network, crops).flatten(1)

        errors = torch.cat([-outputs[:OBJECTS, 0], outputs[OBJECTS:, 0]])
        wrongness = errors.detach().sigmoid().numpy()
        self.object_hardness[objects] += 0.3 * (wrongness[:OBJECTS] - self.object_hardness[objects])
        negatives.hardness[background] += 0.6 * (wrongness[OBJECTS:] - negatives.hardness[background])

        on_objects = views.take(np.arange(OBJECTS))
        box = on_objects.project_boxes(corpus.boxes[objects]) / recipe.object_height
        box[:, 2:] = np.log(box[:, 2:] / [self.sampler.aspect, 1])
        eyes = on_objects.project_points(corpus.points[objects])[:, :2].reshape(-1, 4) / recipe.object_height
        trust = np.where(np.isnan(eyes), 0, np.where(corpus.points_by_people[objects, None], 1.0, 0.5))
        targets = torch.from_numpy(np.c_[box, np.nan_to_num(eyes)] * OUTPUT_GAIN).float()
        weights = torch.from_numpy(np.c_[np.full((OBJECTS, 4), [1, 1, 0.6, 0.6]), trust]).float()
        placing = functional.smooth_l1_loss(outputs[:OBJECTS, 1:9], targets, beta=0.1, reduction="none") * weights
        return functional.softplus(errors).mean() + 0.15 * placing.sum() / OBJECTS


OUTPUT_GAIN = 4.0
"""Box and eyes are learned this many times larger, to be of a size with the score."""


def _favour_hard(
    proposed: np.ndarray, hardness: np.ndarray, floor: float, count: int, rng: np.random.Generator
) -> np.ndarray:
    # The ceiling keeps wrong labels, which stay hard for ever, from taking over.
    weights = np.minimum(hardness[proposed], 0.3).astype(np.float64) + floor
    return rng.choice(proposed, count, replace=False, p=weights / weights.sum())
