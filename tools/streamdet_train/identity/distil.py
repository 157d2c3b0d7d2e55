"""Teaching a plain stack of convolutions to give the teacher's embedding.

The teacher costs more than the student, so it labels a few new faces in each step, and the student draws its views from
a pool of those. The loss is the squared error from a unit vector. The student therefore learns the expected embedding,
whose length says how sure it is.
"""

import math
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from streamdet.identity.model import INPUTS, INSIDE, standardised
from streamdet_train.identity.augment import invent, view
from streamdet_train.identity.recipe import EmbeddingRecipe
from streamdet_train.identity.teacher import Teacher
from streamdet_train.nets.loop import DEVICE, Batch, as_input, low_precision, stack, train

OUTPUTS = 128
GAIN = math.sqrt(OUTPUTS)
"""The head gives the embedding times this, so that its outputs are of the order of 1."""
_TRIAL_STEPS = 120


def new_student(recipe: EmbeddingRecipe) -> nn.Sequential:
    """An untrained network."""
    return stack(recipe.layers, INPUTS, OUTPUTS)


def student_input(faces: Tensor, side: int) -> Tensor:
    """A random view of each of uint8 (n, SIZE, SIZE, 3), as the network takes it."""
    views = standardised(view(_as_pictures(faces), side)).permute(0, 2, 3, 1)
    return as_input(nn.functional.pad(views, (0, 1), value=INSIDE).contiguous())


class Distillation:
    """`sets` holds the crops of each of the recipe's sets."""

    def __init__(self, recipe: EmbeddingRecipe, teacher: Teacher, sets: list[np.ndarray]) -> None:
        torch.manual_seed(recipe.seed)
        torch.set_float32_matmul_precision("medium")  # halves the time of Muon on a processor with bfloat16
        self._recipe = recipe
        self._teacher = teacher.to(DEVICE)
        self._faces = torch.cat([torch.from_numpy(crops).to(DEVICE) for crops in sets])
        shares = [np.full(len(crops), part.share) / len(crops) for part, crops in zip(recipe.sets, sets, strict=True)]
        self._cumulative = np.concatenate(shares).cumsum()
        self._pool = self._faces.new_zeros(recipe.pool, *self._faces.shape[1:])
        self._targets = torch.zeros(recipe.pool, OUTPUTS, device=DEVICE)
        random = np.random.default_rng(recipe.seed)
        for first in range(0, recipe.pool, recipe.fresh):
            slots = (first + torch.arange(recipe.fresh, device=DEVICE)) % recipe.pool
            self._label(torch.from_numpy(self._draw(random)[0]).to(DEVICE), slots)

    def run(self, steps: int, checkpoint: Path, times: list[float] | None = None) -> nn.Sequential:
        """A student after `steps` steps. `times` is given the moment at which each ended."""
        recipe, student = self._recipe, new_student(self._recipe)

        def loss_of(parents: Tensor, slots: Tensor, drawn: Tensor) -> tuple[Tensor, Tensor]:
            self._label(parents, slots)
            inputs = student_input(self._pool[drawn], recipe.side)
            with low_precision():
                outputs = student(inputs)
            loss = nn.functional.mse_loss(outputs.flatten(1).float(), GAIN * self._targets[drawn])
            return loss, loss

        note = None if times is None else lambda *_: times.append(time.monotonic())
        train(
            student,
            self._draw,
            loss_of,
            steps=steps,
            rate=recipe.rate,
            seed=recipe.seed,
            checkpoint=checkpoint,
            note=note,
        )
        return student

    def steps_per_second(self) -> float:
        """Measured on a short trial."""
        times: list[float] = []
        with tempfile.TemporaryDirectory() as folder:
            self.run(min(_TRIAL_STEPS, self._recipe.steps), Path(folder, "trial.pt"), times)
        settled = times[len(times) // 4 :]
        return (len(settled) - 1) / (settled[-1] - settled[0])

    def _draw(self, random: np.random.Generator) -> Batch:
        recipe = self._recipe
        parents = self._cumulative.searchsorted(random.uniform(0, self._cumulative[-1], (2, recipe.fresh)))
        slots = random.choice(recipe.pool, recipe.fresh, replace=False)
        return parents, slots, random.integers(recipe.pool, size=recipe.batch)

    @torch.no_grad()
    def _label(self, parents: Tensor, slots: Tensor) -> None:
        first, second = (_as_pictures(self._faces[each]) for each in parents)
        faces = invent(first, second, self._recipe.blended).round()
        with low_precision():
            targets = self._teacher(faces.contiguous(memory_format=torch.channels_last))
        self._targets.index_copy_(0, slots, targets.float())
        self._pool.index_copy_(0, slots, faces.permute(0, 2, 3, 1).byte())


def _as_pictures(faces: Tensor) -> Tensor:
    return faces.permute(0, 3, 1, 2).float()
