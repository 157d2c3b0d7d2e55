"""From the embedding's recipe to its file."""

import json
import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import msgspec
import numpy as np
import torch
from torch import nn

from streamdet.errors import StreamdetError
from streamdet.identity.model import Embedding, Header, Thresholds
from streamdet_train.data.jsonl import read_set
from streamdet_train.data.split import split
from streamdet_train.identity.distil import GAIN, Distillation, new_student, student_input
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


def fit_to_file(source: Path, out: Path, work: Path, *, data: Path, seconds: float | None = None) -> dict[str, Any]:
    """Train, write the file, and return its scores. With `seconds`, the steps are as many as fit in that time."""
    recipe = load_yaml(source, EmbeddingRecipe)
    parts = [split(read_set(data / part.name), part.hold_out) for part in recipe.sets]
    named = zip(recipe.sets, parts, strict=True)
    held_out = {part.name: cut_faces(pictures, recipe.min_height) for part, (_, pictures) in named if pictures}
    if not held_out or recipe.fresh > recipe.pool:
        raise StreamdetError(f"{source}: some pictures must be held out, and `pool` must be at least `fresh`")
    name = stage_name("student", recipe)

    def learn() -> Arrays:
        sets = [cut_faces(pictures, recipe.min_height).crops for pictures, _ in parts]
        log.info("%d faces", sum(map(len, sets)))
        distillation, steps = Distillation(recipe, Teacher(data / recipe.teacher), sets), recipe.steps
        if seconds:
            steps = round(seconds * distillation.steps_per_second())
            log.info("%d steps fit in %g s", steps, seconds)
        student = distillation.run(steps, work / f"{name}-{steps}.pt")
        return {key: value.cpu().numpy() for key, value in student.state_dict().items()} | {"steps": np.array(steps)}

    weights, student = stage(work, name, learn), new_student(recipe)
    recipe = msgspec.structs.replace(recipe, steps=int(weights.pop("steps")))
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
    network, activations = quantise(student[:-1], student_input(samples, recipe.side))
    weights, biases = quantise_head(student[-1], activations.unit)
    header = Header(kind="embedding", side=recipe.side, thresholds=Thresholds(1, 0))
    plain = Embedding(
        header, network, linear_head(weights / GAIN, biases / GAIN), np.zeros((0, len(biases)), np.float32)
    )
    clear, poor = plain.embed(crops), plain.embed(spoiled(crops[::3], np.random.default_rng(recipe.seed)))
    matrix = whitening(clear, poor)
    crowds = find_crowds(np.concatenate([clear, poor]) @ matrix, recipe.seed)
    return Embedding(header, network, linear_head(matrix.T @ weights / GAIN, biases @ matrix / GAIN), crowds)


@click.command()
@click.argument("source", type=Path)
@click.option("-o", "--out", type=Path, required=True)
@click.option("--data", type=Path, required=True)
@click.option("--work", type=Path, required=True)
@click.option("--seconds", type=float, help="Take as many steps as fit in this time, by a short trial.")
def main(**options: Any) -> None:
    """`streamdet-train fit` for the embedding, on a machine that has nothing to decode video with."""
    logging.basicConfig(format="%(asctime)s %(message)s", level=logging.INFO)
    click.echo(json.dumps(fit_to_file(**options)))


if __name__ == "__main__":
    main()
