"""The `streamdet-train` command. It parses and prints; each command imports what it needs as it runs."""

import json
import logging
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from streamdet.errors import StreamdetError

FILE = click.Path(dir_okay=False, path_type=Path)
ANY_PATH = click.Path(path_type=Path)


class LazyGroup(click.Group):
    """A group with further commands, each the `command` of a module that is imported only when it is asked for."""

    def __init__(self, *arguments: Any, modules: dict[str, str], **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.modules = modules

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*super().list_commands(ctx), *self.modules]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self.modules:
            return import_module(f"streamdet_train.{self.modules[cmd_name]}").command
        return super().get_command(ctx, cmd_name)


@click.group("streamdet-train", cls=LazyGroup, modules={"bench": "bench", "reproduce": "reproduce"})
def command() -> None:
    """Train, score and time streamdet's models."""


def _label_options(function: Any) -> Any:
    formats = click.Choice(["jsonl", "coco", "voc", "yolo"])
    function = click.option("--format", "only_format", type=formats, help="The labels to use, if there are several.")(
        function
    )
    return click.option("--label", help="The class to use, if the labels have several.")(function)


@command.command()
@click.argument("source", type=ANY_PATH)
@click.option("-o", "--out", type=FILE, help="The model file to write.  [default: SOURCE's name, with .npz]")
@click.option("--data", type=ANY_PATH, help="The folder that holds a recipe's sets.")
@click.option("--work", type=ANY_PATH, help="Where finished stages are kept, to resume from.  [default: OUT.work]")
@_label_options
@click.option("--no-mirror", is_flag=True, help="The object's mirror image is another thing, as with text or arrows.")
@click.option("--overwrite", is_flag=True, help="Replace an existing model file.")
def fit(source: Path, out: Path | None, work: Path | None, overwrite: bool, **options: Any) -> None:
    """Train a model. SOURCE is a labelled folder (COCO, Pascal VOC, YOLO or labels.jsonl), or a recipe.

    Scores on held-out pictures go to standard output. Their curves and the worst mistakes are drawn beside the model.
    Run it again to resume.
    """
    from streamdet_train.run import fit_to_file

    out = out or Path(f"{source.resolve().stem}.npz")
    click.echo(json.dumps(fit_to_file(source, out, work or out.with_suffix(".work"), overwrite=overwrite, **options)))


@command.command()
@click.argument("model")
@click.argument("sets", nargs=-1, required=True, type=ANY_PATH)
@click.option("--min-size", type=float, help="Least box height.  [default: a known test set's own, else the model's]")
@click.option("--plot", type=FILE, help="Draw the curves in this picture file.")
@click.option("--mistakes", type=FILE, help="Draw the worst mistakes in this picture file.")
@_label_options
@click.option("--overwrite", is_flag=True, help="Replace existing pictures.")
def evaluate(model: str, sets: tuple[Path, ...], **options: Any) -> None:
    """Score MODEL, a name or a file, on labelled folders or zips. One JSON line a set, in per cent."""
    from streamdet_train.run import evaluate_sets

    for line in evaluate_sets(model, sets, **options):
        click.echo(json.dumps(line))


def main() -> None:
    """Run the command line. Bad input ends it with one line and status 1."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("streamdet_train").setLevel(logging.INFO)
    try:
        command()
    except StreamdetError as error:
        sys.exit(f"streamdet-train: {error}")
    except OSError as error:
        sys.exit(f"streamdet-train: {error.filename or 'error'}: {error.strerror or error}")
