"""What the hierarchy is worth: first stages on one backbone, by candidates at equal recall and by time."""

import tempfile
from dataclasses import replace
from pathlib import Path

import click
import msgspec
import numpy as np

from streamdet.engine.model import Model, load_model
from streamdet.engine.pyramid import Pyramid
from streamdet.engine.search import Search
from streamdet.engine.tree import AFTER, Tree
from streamdet.yuv import Yuv
from streamdet_train.bench.timing import milliseconds, table
from streamdet_train.calibration import with_header
from streamdet_train.cli import ANY_PATH
from streamdet_train.data.corpus import build_corpus
from streamdet_train.data.jsonl import read_set
from streamdet_train.data.pictures import Picture
from streamdet_train.data.sampler import Sampler
from streamdet_train.data.split import ignoring_small, split
from streamdet_train.recipe import NodeChoice, Recipe, TreeRecipe
from streamdet_train.scoring import curve
from streamdet_train.tree.design import Design
from streamdet_train.tree.windows import Ungated

_RECALLS = (0.85, 0.9, 0.93)
_DESIGN_PICTURES = 1200
_SVMS = TreeRecipe(
    levels=[["position"], ["scale"]],
    choices=[NodeChoice("additive", 1), NodeChoice("additive", 3)],
    octave=(0, 1.2),
    loss=0.01,
    objects=30_000,
    background=30_000,
)


@click.command("hierarchy")
@click.option("--colour", type=ANY_PATH, required=True, help="The folder that holds colour_wider.")
def command(colour: Path) -> None:
    """Compare `face`'s first stage with others on its backbone. SVM trees are designed for the purpose."""
    face = load_model("face")
    recipe, gate = msgspec.convert(face.header.training["recipe"], Recipe), face.gate
    assert gate
    training, held = split(read_set(colour / recipe.sets[0].name), recipe.sets[0].hold_out)
    shipped = replace(face, header=msgspec.structs.replace(face.header, stages=(), overlap=0.5), verifiers=())
    with tempfile.TemporaryDirectory() as work:
        corpus = build_corpus([training[:_DESIGN_PICTURES]], Path(work))
        sampler = Sampler(corpus, np.ones(1), np.ones(1), recipe.least_label, recipe.augmentation)

        def designed(name: str, features: object, **changes: object) -> Tree:
            design = Design(sampler, features, msgspec.structs.replace(_SVMS, **changes), recipe.least_height, 1)  # type: ignore[arg-type]
            return design.build(Path(work), name)[0]

        early, late = designed("early", face.features, window=(3, 3)), Ungated(face.features, gate)
        models = {
            "early layers, SVM tree": replace(shipped, tree=early, gate=None),
            "all layers everywhere, the heads' tree": with_header(shipped, gate_score=-1e9),
            "gated, SVM root alone": replace(shipped, tree=designed("root", late, levels=[])),
            "gated, SVM tree": replace(shipped, tree=designed("late", late)),
            "gated, the network's head alone": replace(shipped, tree=_root_of(face.tree)),
            "gated, the heads' tree": shipped,
        }
    pictures = [ignoring_small(picture, recipe.min_size) for picture in held]
    images = [picture.yuv(True) for picture in pictures]
    header = ["First stage", *(f"Candidates at {recall:.0%}" for recall in _RECALLS), "ms a picture"]
    click.echo(table(header, ([name, *_measure(model, pictures, images)] for name, model in models.items())))


def _root_of(tree: Tree) -> Tree:
    nodes = tree.nodes[:1].copy()
    nodes[:, AFTER] = 1
    return replace(tree, nodes=nodes, poses=tree.poses[:1])


def _measure(model: Model, pictures: list[Picture], images: list[Yuv]) -> list[str]:
    """False candidates a picture at each recall, matched at IoU 0.3, and the time."""
    search = Search(with_header(model, least_score=-1e9))
    results = curve([search.candidates(Pyramid(image)) for image in images], pictures, 0.3)
    needed = [results.false_alarms[results.recall >= recall][:1] / len(pictures) for recall in _RECALLS]
    times = milliseconds({"": lambda image: search.candidates(Pyramid(image))}, images[::6])  # type: ignore[arg-type]
    return [*(f"{count[0]:.1f}" if len(count) else "never" for count in needed), f"{times['']:.2f}"]
