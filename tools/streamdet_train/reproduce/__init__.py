"""The two papers' experiments, run on our data and written beside their own figures."""

from pathlib import Path

import click

PARTS = ("readings", "design", "reduction", "search", "cmu_mit", "caltech", "daimler", "inria")

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("reproduce")
@click.option("--data", required=True, type=_FOLDER, help="The training sets, as for `fit`.")
@click.option("--test", required=True, type=_FOLDER, help="The test sets: cmu_mit, daimler_crops and inria_test.")
@click.option("--caltech", type=_FOLDER, help="Caltech-101's 101_ObjectCategories. Without it, its table is left.")
@click.option(
    "--work",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="Where finished stages are kept. Give the one that `fit` used, or the recipe is trained again.",
)
@click.option("--recipe", default="configs/face-paper.yaml", show_default=True, type=_FILE, help="The hierarchy.")
@click.option("--page", default="docs/papers.md", show_default=True, type=_FILE, help="The Markdown page to update.")
@click.option("--only", multiple=True, type=click.Choice(PARTS), help="Run just this part. May be repeated.")
@click.option(
    "--examples",
    default=24_000,
    show_default=True,
    type=click.IntRange(100, 40_000),
    help="INRIA crops to train on. The kernel SVM needs 8 bytes for each pair.",
)
def command(
    data: Path,
    test: Path,
    caltech: Path | None,
    work: Path,
    recipe: Path,
    page: Path,
    only: tuple[str, ...],
    examples: int,
) -> None:
    """Write the tables and plots that compare streamdet with its two papers.

    Only the page's marked blocks are replaced. Plots go in a folder of the page's name.
    """
    from threadpoolctl import threadpool_limits

    from streamdet_train.paper.recipe import PaperRecipe
    from streamdet_train.paper.training import Training
    from streamdet_train.recipe import load_yaml
    from streamdet_train.reproduce import additive, categories, design, readings, reduction, search
    from streamdet_train.reproduce.page import Page

    if "caltech" in only and not caltech:
        raise click.UsageError("--only caltech needs --caltech.")
    out, training = Page(page), Training(load_yaml(recipe, PaperRecipe), data, work)
    parts = {
        "readings": lambda: readings.write(out, training),
        "design": lambda: design.write(out, training),
        "reduction": lambda: reduction.write(out, training),
        "search": lambda: search.write_costs(out, training, test),
        "cmu_mit": lambda: search.write_recall(out, training, test),
        "caltech": lambda: categories.write(out, caltech) if caltech else click.echo("  needs --caltech", err=True),
        "daimler": lambda: additive.write_daimler(out, test),
        "inria": lambda: additive.write_inria(out, data, test, work, examples),
    }
    for part in only or PARTS:
        click.echo(part, err=True)
        with threadpool_limits(1):  # idle BLAS threads spin, which would count as processor time
            parts[part]()
