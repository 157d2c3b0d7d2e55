"""From the embedding's recipe to its file."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch
from torch import nn

from streamdet.errors import StreamdetError
from streamdet.identity.model import Embedding, Header, Thresholds
from streamdet_train.data.jsonl import read_set
from streamdet_train.data.split import split
from streamdet_train.identity.distil import GAIN, Distillation, as_pictures, new_student, student_input
from streamdet_train.identity.faces import cut_faces
from streamdet_train.identity.recipe import EmbeddingRecipe
from streamdet_train.identity.teacher import Teacher
from streamdet_train.identity.thresholds import calibrate
from streamdet_train.identity.whitening import find_crowds, spoiled, whitening
from streamdet_train.nets.export import quantise, quantise_head
from streamdet_train.nets.loop import DEVICE
from streamdet_train.recipe import load_yaml
from streamdet_train.stages import Arrays, stage, stage_name
from streamdet_train.tree.nodes import linear_head

log = logging.getLogger(__name__)

_PICTURES = 6000  # that the whitening is measured on
_SAMPLES = 512  # views on which each channel's range is measured


def learn(recipe: EmbeddingRecipe, data: Path, work: Path) -> Arrays:
    """The student's float weights. This is the part that wants a GPU, and it reads no held-out picture."""
    name = stage_name("student", recipe)

    def distil() -> Arrays:
        sets = {
            part: cut_faces(split(read_set(data / part.name, "face"), part.hold_out)[0], recipe.min_height)
            for part in recipe.sets
            if part.share
        }
        log.info("%d faces", sum(len(faces.crops) for faces in sets.values()))
        student = Distillation(recipe, Teacher(data / recipe.teacher), sets).run(work / f"{name}.pt")
        return {key: value.cpu().numpy() for key, value in student.state_dict().items()}

    return stage(work, name, distil)


def fit_to_file(source: Path, out: Path, work: Path, *, data: Path) -> dict[str, Any]:
    """Train, write the file, and return its scores."""
    recipe = load_yaml(source, EmbeddingRecipe)
    parts = [split(read_set(data / part.name, "face"), part.hold_out) for part in recipe.sets]
    named = zip(recipe.sets, parts, strict=True)
    held_out = {part.name: cut_faces(held, recipe.min_height) for part, (_, held) in named if held and part.thresholds}
    if not held_out or recipe.fresh > recipe.pool:
        raise StreamdetError(f"{source}: some held-out set needs `thresholds`, and `pool` must be at least `fresh`")
    weights, student = learn(recipe, data, work), new_student(recipe)
    student.load_state_dict({key: torch.from_numpy(value) for key, value in weights.items()})
    pictures = [picture for training, _ in parts for picture in training]
    model = _quantised(student, recipe, cut_faces(pictures[:: len(pictures) // _PICTURES + 1], recipe.min_height).crops)
    thresholds, scores = calibrate(model, held_out)
    training = {"recipe": msgspec.to_builtins(recipe), "validation": scores}
    header = msgspec.structs.replace(model.header, thresholds=thresholds, training=training)
    replace(model, header=header).save(out)
    return {"model": str(out), "steps": recipe.steps, **msgspec.to_builtins(thresholds), **scores}


def _quantised(student: nn.Sequential, recipe: EmbeddingRecipe, crops: np.ndarray) -> Embedding:
    torch.manual_seed(recipe.seed)
    samples = torch.from_numpy(crops[:: max(len(crops) // _SAMPLES, 1)]).to(DEVICE)
    network, activations = quantise(student[:-1], student_input(as_pictures(samples), recipe.side))
    weights, biases = quantise_head(student[-1], activations.unit)
    header = Header(kind="embedding", side=recipe.side, thresholds=Thresholds(1, 0))
    plain = Embedding(
        header, network, linear_head(weights / GAIN, biases / GAIN), np.zeros((0, len(biases)), np.float32)
    )
    clear, poor = plain.embed(crops), plain.embed(spoiled(crops[::3], np.random.default_rng(recipe.seed)))
    matrix = whitening(clear, poor)
    crowds = find_crowds(np.concatenate([clear, poor]) @ matrix, recipe.seed)
    return Embedding(header, network, linear_head(matrix.T @ weights / GAIN, biases @ matrix / GAIN), crowds)
