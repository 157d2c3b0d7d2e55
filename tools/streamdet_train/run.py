"""What the `fit` and `evaluate` commands do, from paths to files."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from streamdet.catalogue import shipped_models
from streamdet.destination import check_outputs
from streamdet.engine.model import Model, load_model
from streamdet.errors import StreamdetError
from streamdet_train import paper
from streamdet_train.data.jsonl import read_set
from streamdet_train.data.pictures import Picture
from streamdet_train.data.split import ignoring_small
from streamdet_train.evaluate import LEAST_SIZES, figures, plot_curves, search_all
from streamdet_train.fit import Fit
from streamdet_train.labels import read_labels
from streamdet_train.mistakes import plot_mistakes
from streamdet_train.own import pick_recipe
from streamdet_train.recipe import Recipe, load_yaml
from streamdet_train.scoring import curve

log = logging.getLogger(__name__)


def fit_to_file(
    source: Path,
    out: Path,
    work: Path,
    *,
    data: Path | None = None,
    label: str | None = None,
    only_format: str | None = None,
    no_mirror: bool = False,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Train from a recipe or from labels, write the model and its plots, and return its scores."""
    curves, mistakes = (out.with_name(f"{out.stem}-{kind}.png") for kind in ("curves", "mistakes"))
    check_outputs([out, curves, mistakes], inputs=[source], overwrite=overwrite)
    keys = load_yaml(source, dict) if source.suffix.lower() in (".yaml", ".yml") else None
    if keys is None or "names" in keys:  # that is YOLO's data.yaml
        pictures, label = read_labels(source, label=label, only_format=only_format)
        recipe = pick_recipe(pictures, source=source, name=out.stem, label=label, mirror=not no_mirror)
        run = Fit(recipe, [pictures], work)
    elif label or only_format or no_mirror:
        raise StreamdetError(f"{source}: --label, --format and --no-mirror are for labelled folders, not recipes")
    elif keys.get("method") == "embedding":
        from streamdet_train.identity import fit as embedding  # it needs torch

        return embedding.fit_to_file(source, out, work, data=data or source.parent)
    elif keys.get("method") == "paper":
        return _save(paper.fit(source, data=data or source.parent, work=work), out)
    else:
        run = fit_of(load_yaml(source, Recipe), data or source.parent, work)

    model = run.model()
    summary = _save(model, out)
    found = search_all(model, run.validation)
    plot_curves({"held out": curve(found, run.validation)}, curves)
    plot_mistakes(found, run.validation, mistakes)
    log.info("Wrote %s, %s and %s. The folder %s can be deleted.", out, curves, mistakes, work)
    return summary


def fit_of(recipe: Recipe, data: Path, work: Path) -> Fit:
    """The run of a recipe on the sets in `data`."""
    name = recipe.start
    start = load_model(name if name in shipped_models() else data / name) if name else None
    return Fit(recipe, [_read_set(data / part.name, recipe.label) for part in recipe.sets], work, start)


def evaluate_sets(
    model_name: str,
    sets: Sequence[Path],
    *,
    min_size: float | None = None,
    plot: Path | None = None,
    mistakes: Path | None = None,
    label: str | None = None,
    only_format: str | None = None,
    overwrite: bool = False,
) -> list[dict[str, Any]]:
    """The model's figures on each set. Outside the known test sets, objects under the least size are ignored."""
    check_outputs([plot, mistakes], inputs=[*sets, model_name], overwrite=overwrite)
    model, lines, curves, all_found, all_pictures = load_model(model_name), [], {}, [], []
    for path in sets:
        pictures = read_labels(path, label=label, only_format=only_format)[0]
        least = min_size or LEAST_SIZES.get(path.stem, model.header.min_size)
        if path.stem not in LEAST_SIZES:
            pictures = [ignoring_small(picture, least) for picture in pictures]
        if not pictures:
            raise StreamdetError(f"{path}: it lists no pictures")
        found = search_all(model, pictures, least)
        curves[path.stem] = results = curve(found, pictures)
        counts = {"pictures": len(pictures), "objects": results.things, "min_size": least}
        lines.append({"set": path.stem, "model": model.header.name, **counts, **figures(results)})
        all_found += found
        all_pictures += pictures
    if plot:
        plot_curves(curves, plot)
    if mistakes:
        plot_mistakes(all_found, all_pictures, mistakes)
    return lines


def _read_set(path: Path, label: str) -> list[Picture]:
    ours = (path / "labels.jsonl").exists() or not path.exists()
    return read_set(path, label) if ours else read_labels(path, label=label)[0]


def _save(model: Model, out: Path) -> dict[str, Any]:
    model.save(out)
    header = model.header
    defaults = {"label": header.label, "min_size": header.min_size, "threshold": header.threshold}
    return {"model": str(out), **defaults, **header.training.get("validation", {})}
