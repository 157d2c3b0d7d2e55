"""What the hierarchy is worth: first stages on one backbone, by candidates at equal recall and by time."""

from dataclasses import replace
from pathlib import Path

import click
import msgspec

from streamdet.engine.model import Model
from streamdet.engine.pyramid import Pyramid
from streamdet.engine.search import Search
from streamdet.yuv import Yuv
from streamdet_train.bench.timing import milliseconds, table
from streamdet_train.calibration import with_header
from streamdet_train.cli import ANY_PATH
from streamdet_train.data.pictures import Picture
from streamdet_train.recipe import NodeChoice, Recipe, TreeRecipe, load_yaml
from streamdet_train.run import fit_of
from streamdet_train.scoring import curve
from streamdet_train.stages import stage_name
from streamdet_train.tree.design import Design
from streamdet_train.tree.poses import Split

_RECALLS = (0.85, 0.9, 0.93)
_SVMS = TreeRecipe(
    levels=[["position"], ["scale"]],
    choices=[NodeChoice("additive", 1), NodeChoice("additive", 3)],
    octave=(0, 1.2),
    objects=30_000,
    background=30_000,
)


@click.command("hierarchy")
@click.argument("source", metavar="RECIPE", type=ANY_PATH)
@click.option("--data", type=ANY_PATH, required=True, help="The folder that holds the recipe's sets.")
@click.option("--work", type=ANY_PATH, required=True, help="Its work folder. A backbone that is not there is trained.")
def command(source: Path, data: Path, work: Path) -> None:
    """Compare first stages on the gated backbone of a RECIPE: its own heads, and SVM trees designed for the purpose."""
    recipe = load_yaml(source, Recipe)
    fit = fit_of(recipe, data, work)

    def with_tree(tree: TreeRecipe, levels: list[list[Split]]) -> Model:
        tree = msgspec.structs.replace(tree, levels=levels, gate_score=recipe.tree.gate_score)
        return replace(fit, recipe=msgspec.structs.replace(recipe, tree=tree)).proposer

    heads, wider = with_tree(TreeRecipe(), [["position", "scale"]]), msgspec.structs.replace(_SVMS, window=(3, 3))
    name = stage_name("early-tree", wider, [array.tolist() for array in heads.features.arrays().values()])
    early, _ = Design(fit.sampler, heads.features, wider, recipe.least_height, recipe.seed).build(work, name)
    models = {
        "early layers only, SVM tree": replace(heads, tree=early, gate=None),
        "all layers everywhere, the heads' tree": with_header(heads, gate_score=-1e9),
        "gated, SVM root alone": with_tree(_SVMS, []),
        "gated, SVM tree": with_tree(_SVMS, _SVMS.levels),
        "gated, the network's head alone": with_tree(TreeRecipe(), []),
        "gated, the heads' tree": heads,
    }
    pictures = [picture for picture in fit.validation if picture.things]
    images = [picture.yuv(True) for picture in pictures]
    header = ["First stage", *(f"Candidates at {recall:.0%}" for recall in _RECALLS), "ms a picture"]
    click.echo(table(header, ([name, *_measure(model, pictures, images)] for name, model in models.items())))


def _measure(model: Model, pictures: list[Picture], images: list[Yuv]) -> list[str]:
    """False candidates a picture at each recall, matched at IoU 0.3, and the time."""
    search = Search(with_header(model, least_score=-1e9))
    results = curve([search.candidates(Pyramid(image)) for image in images], pictures, 0.3)
    needed = [results.false_alarms[results.recall >= recall][:1] / len(pictures) for recall in _RECALLS]
    times = milliseconds({"": lambda image: search.candidates(Pyramid(image))}, images[::6])  # type: ignore[arg-type]
    return [*(f"{count[0]:.1f}" if len(count) else "never" for count in needed), f"{times['']:.2f}"]
