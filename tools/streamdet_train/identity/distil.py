"""Teaching a plain stack of convolutions to give the teacher's embedding.

The teacher costs more than the student, so it labels a few new faces in each step, and the student draws its views from
a pool of those. The loss is the squared error from a unit vector. The student therefore learns the expected embedding,
whose length says how sure it is.
"""

import math
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from streamdet.identity.model import INPUTS, INSIDE, standardised
from streamdet_train.identity.augment import invent, turned, view
from streamdet_train.identity.faces import Faces
from streamdet_train.identity.people import UNNAMED
from streamdet_train.identity.recipe import EmbeddingRecipe, FaceSet
from streamdet_train.identity.teacher import Teacher
from streamdet_train.identity.turning import turns
from streamdet_train.nets.loop import DEVICE, Batch, as_input, low_precision, stack, train

OUTPUTS = 128
GAIN = math.sqrt(OUTPUTS)
"""The head gives the embedding times this, so that its outputs are of the order of 1."""
_HEADS = 100  # shapes and angles by which a face may be turned, to either side
_FRONTAL = 0.6  # the share of faces, the most symmetrical, that may be turned
_PARTNERS = 100  # that a face may be blended with


def new_student(recipe: EmbeddingRecipe) -> nn.Sequential:
    """An untrained network."""
    return stack(recipe.layers, INPUTS, OUTPUTS)


def student_input(faces: Tensor, side: int) -> Tensor:
    """A random view of each of the pictures, as the network takes it."""
    views = standardised(view(faces, side)).permute(0, 2, 3, 1)
    return as_input(nn.functional.pad(views, (0, 1), value=INSIDE).contiguous())


def as_pictures(faces: Tensor) -> Tensor:
    """uint8 (n, SIZE, SIZE, 3) as augment.py takes them."""
    return faces.permute(0, 3, 1, 2).float()


class Distillation:
    """`sets` holds the faces of each of the recipe's sets that has a share."""

    def __init__(self, recipe: EmbeddingRecipe, teacher: Teacher, sets: dict[FaceSet, Faces]) -> None:
        torch.manual_seed(recipe.seed)
        torch.set_float32_matmul_precision("medium")  # halves the time of Muon on a processor with bfloat16
        torch.backends.cudnn.benchmark = True
        self._recipe, self._teacher = recipe, teacher.to(DEVICE)
        self._faces = torch.from_numpy(np.concatenate([faces.crops for faces in sets.values()])).to(DEVICE)
        shares = [np.full(len(faces.crops), part.share) / len(faces.crops) for part, faces in sets.items()]
        self._cumulative = np.concatenate(shares).cumsum()
        self._pulls = torch.cat([self._pulls_of(faces, part.pull) for part, faces in sets.items()])
        self._partners, self._frontal = _layouts(self._faces)
        random = np.random.default_rng(recipe.seed)
        maps = torch.from_numpy(turns(_HEADS, random)).to(DEVICE)
        self._turns = torch.cat([maps, torch.cat([-maps[:, :1], maps[:, 1:]], 1).flip(3)])

        self._pool = self._faces.new_zeros(recipe.pool, *self._faces.shape[1:])
        self._targets = torch.zeros(recipe.pool, OUTPUTS, device=DEVICE)
        self._turnable = torch.zeros(recipe.pool, device=DEVICE)
        for first in range(0, recipe.pool, recipe.fresh):
            slots = (first + torch.arange(recipe.fresh, device=DEVICE)) % recipe.pool
            self._label(torch.from_numpy(self._draw(random)[0]).to(DEVICE), slots)

    def run(self, checkpoint: Path) -> nn.Sequential:
        """The trained student."""
        recipe, student = self._recipe, new_student(self._recipe)

        def loss_of(parents: Tensor, slots: Tensor, drawn: Tensor, angles: Tensor) -> tuple[Tensor, Tensor]:
            self._label(parents, slots)
            faces, count = as_pictures(self._pool[drawn]), len(angles)
            turnable = self._turnable[drawn[:count]][:, None, None, None]
            faces[:count] = faces[:count].lerp(turned(faces[:count], self._turns[angles]), turnable)
            inputs = student_input(faces, recipe.side)
            with low_precision():
                outputs = student(inputs)
            loss = nn.functional.mse_loss(outputs.flatten(1).float(), GAIN * self._targets[drawn])
            return loss, loss

        train(
            student, self._draw, loss_of, steps=recipe.steps, rate=recipe.rate, seed=recipe.seed, checkpoint=checkpoint
        )
        return student

    def _draw(self, random: np.random.Generator) -> Batch:
        recipe = self._recipe
        first = self._cumulative.searchsorted(random.uniform(0, self._cumulative[-1], recipe.fresh))
        second = self._partners[first, random.integers(self._partners.shape[1], size=recipe.fresh)]
        slots = random.choice(recipe.pool, recipe.fresh, replace=False)
        angles = random.integers(2 * _HEADS, size=max(round(recipe.turned * recipe.batch), 1))
        return np.stack([first, second]), slots, random.integers(recipe.pool, size=recipe.batch), angles

    @torch.no_grad()
    def _label(self, parents: Tensor, slots: Tensor) -> None:
        first, second = parents
        faces, share = invent(as_pictures(self._faces[first]), as_pictures(self._faces[second]), self._recipe.blended)
        targets = self._teach(faces) + self._pulls[first].lerp(self._pulls[second], share)
        self._targets.index_copy_(0, slots, nn.functional.normalize(targets))
        self._pool.index_copy_(0, slots, faces.round().permute(0, 2, 3, 1).byte())
        self._turnable.index_copy_(0, slots, self._frontal[first])

    def _teach(self, faces: Tensor) -> Tensor:
        # cuDNN's fast depthwise kernels are for float16.
        with torch.autocast("cuda", torch.float16, cache_enabled=False) if faces.is_cuda else low_precision():
            return self._teacher(faces.contiguous(memory_format=torch.channels_last))

    def _pulls_of(self, faces: Faces, pull: float) -> Tensor:
        """What is added to each face's embedding to move it towards its person's mean."""
        if not pull:
            return torch.zeros(len(faces.crops), OUTPUTS, device=DEVICE)
        batches = torch.from_numpy(faces.crops).to(DEVICE).split(self._recipe.fresh)
        own = np.concatenate([self._teach(as_pictures(batch)).cpu().numpy() for batch in batches])
        return torch.from_numpy(pull * (person_means(own, faces.people()) - own)).to(DEVICE)


def person_means(vectors: np.ndarray, people: np.ndarray) -> np.ndarray:
    """For each vector, the direction of its person's sum. One that is unnamed, or unlike the rest, keeps its own."""
    person = np.unique(people, return_inverse=True)[1]
    sums = np.zeros((person.max() + 1, vectors.shape[1]), np.float32)
    np.add.at(sums, person, vectors)
    trusted = (people != UNNAMED) & (((sums[person] - vectors) * vectors).sum(1) > 0)
    return np.where(trusted[:, None], (sums / np.linalg.norm(sums, axis=1, keepdims=True))[person], vectors)


def _layouts(faces: Tensor) -> tuple[np.ndarray, Tensor]:
    """For each face, those whose features lie like its own, so that they blend well; and 1 if it is frontal."""
    small = torch.cat([nn.functional.avg_pool2d(as_pictures(part).mean(1, True), 4) for part in faces.split(1024)])
    edges = small[:, 0, 8:26, 5:23].diff(dim=1)  # level edges, which light changes least
    own, mirrored = (nn.functional.normalize(each.flatten(1)) for each in (edges, edges.flip(2)))
    count = min(_PARTNERS + 1, len(own))
    partners = torch.cat([(part @ own.T).topk(count).indices[:, 1:] for part in own.split(1024)])
    symmetry = (own * mirrored).sum(1)
    return partners.cpu().numpy(), (symmetry >= symmetry.quantile(1 - _FRONTAL)).float()
