"""The networks at work on CMU+MIT: what they cost (table 1 and figure 3), and what they find (table 5)."""

from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from streamdet.engine.model import Model
from streamdet.engine.pyramid import Pyramid, blocks_in
from streamdet.engine.search import Search
from streamdet.errors import StreamdetError
from streamdet_train.data.jsonl import read_set
from streamdet_train.paper.training import Training
from streamdet_train.reproduce.baselines import SingleSVM, linear_upper_levels
from streamdet_train.reproduce.page import Page, new_figure, timed
from streamdet_train.scoring import curve, match

# The paper's own three pictures. For one SVM, f and g: its kernel evaluations, seconds and raw detections.
_TABLE_1 = {
    "newtest_mona-lisa": ("Mona Lisa", ("5·10⁷", 172.45, 3), ("10⁷", 28.82, 3), ("3·10⁴", 0.53, 4)),
    "test_blues-double": ("Singers", ("2·10⁷", 55.87, 12), ("7·10⁶", 17.83, 14), ("10⁴", 0.26, 15)),
    "test_original2": ("Star Trek", ("8·10⁷", 270.1, 19), ("2·10⁷", 48.92, 20), ("5·10⁴", 0.87, 20)),
}
# Its 1,760 blocks, by deepest level and then by the power of ten of their kernel evaluations.
_FIGURE_3 = {
    "f-network": ([1697, 56, 4, 1, 0, 2], [0, 0, 0, 1697, 58, 5]),
    "linear upper levels": ([936, 555, 135, 17, 54, 63], [936, 755, 67, 2, 0, 0]),
    "g-network": ([1402, 336, 2, 0, 3, 17], [1402, 340, 18, 0, 0, 0]),
}
_TABLE_5 = {4: 0.3494, 96: 0.872, 112: 0.8961, 312: 0.9295}
_LEAST_SIZE = 24


def write_costs(page: Page, training: Training, test: Path) -> None:
    """The blocks `costs`, `depths` and `block-costs`."""
    pictures = {Path(picture.path.name).stem: picture for picture in read_set(test / "cmu_mit")}
    if missing := sorted(_TABLE_1.keys() - pictures.keys()):
        raise StreamdetError(f"{test / 'cmu_mit'}: the picture {missing[0]} is missing")
    models = _networks(training) | {"linear upper levels": training.model_of(linear_upper_levels(training))}
    single, rows = SingleSVM(training), []
    blocks: dict[str, list[np.ndarray]] = {name: [] for name in _FIGURE_3}
    Search(models["g-network"]).compile()
    for stem, (title, *published) in _TABLE_1.items():
        picture, image = pictures[stem], pictures[stem].grey()
        for name, works in blocks.items():
            works.append(_work(models[name], image))
        results = {"one SVM": timed(partial(single.search, image, models["g-network"].header.overlap))}
        for name in ("f-network", "g-network"):
            found, seconds = timed(partial(_unscaled(models[name]).candidates, Pyramid(image)))
            results[name] = (found, len(blocks[name][-1]), int(blocks[name][-1][:, 0].sum())), seconds
        for (name, ((found, windows, evaluations), seconds)), paper in zip(results.items(), published, strict=True):
            right = f"{(match(found, picture) >= 0).sum()} of {len(picture.things)}"
            ours = (f"{evaluations:,}", f"{seconds:.3f}", len(found))
            rows.append([title, name, f"{windows:,}", *(f"{a} ({b})" for a, b in zip(ours, paper, strict=True)), right])
    header = ["Picture", "Search", "Windows", "Kernel evaluations", "Seconds", "Detections", "Faces found"]
    page.table("costs", header, rows)

    depths, costs = [], []
    for name, (paper_depths, paper_costs) in _FIGURE_3.items():
        cost, depth = np.concatenate(blocks[name]).T
        depths.append([name, *_shares(np.minimum(depth, 6) - 1, paper_depths)])
        costs.append([name, *_shares(np.log10(cost).astype(int).clip(0, 5), paper_costs), f"{cost.mean():,.0f}"])
    page.table("depths", ["Deepest level", *"123456"], depths)
    bins = ["under 10", "10 to 10²", "10² to 10³", "10³ to 10⁴", "10⁴ to 10⁵", "more"]
    page.table("block-costs", ["Kernel evaluations", *bins, "Mean"], costs)


def write_curve(page: Page, training: Training, test: Path) -> None:
    """The blocks `cmu-mit` and `cmu-mit-curve`."""
    pictures, curves, figure = read_set(test / "cmu_mit"), {}, new_figure()
    axes = figure.subplots()
    for name, model in _networks(training).items():
        search = Search(model, min_size=_LEAST_SIZE)
        found = [search.candidates(Pyramid(p.grey())) for p in tqdm(pictures, name, disable=None, leave=False)]
        curves[name] = curve(found, pictures)
        alarms = np.unique(np.geomspace(1, max(curves[name].false_alarms.max(initial=0), 1), 60).round())
        axes.semilogx(alarms, [100 * curves[name].recall_at(count) for count in alarms], label=name)
    axes.plot(list(_TABLE_5), [100 * recall for recall in _TABLE_5.values()], "k*:", label="the paper's g-network")
    axes.set(xlabel="false alarms", ylabel="faces found, %", ylim=(0, 100))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.legend()
    page.plot("cmu-mit-curve", "Faces found against false alarms on CMU+MIT", figure)
    rows = [
        [name, *(f"{one.recall_at(n):.1%}" for n in _TABLE_5), f"{one.recall_at(np.inf):.1%} at {(~one.right).sum():,}"]
        for name, one in curves.items()
    ]
    paper = ["the paper's g-network", *(f"{recall:.1%}" for recall in _TABLE_5.values()), f"{_TABLE_5[312]:.1%} at 312"]
    page.table("cmu-mit", ["Faces found at false alarms", *map(str, _TABLE_5), "τ = 0"], [*rows, paper])


def _networks(training: Training) -> dict[str, Model]:
    return {
        "f-network": training.model_of([node for level in training.free_levels for node in level.nodes]),
        "g-network": training.model_of(training.graded_nodes(training.trials[0].counts)),
    }


def _unscaled(model: Model) -> Search:
    """The search whose first level is the picture itself, as in the paper."""
    return Search(model, min_size=model.header.least_height)


def _work(model: Model, image: np.ndarray) -> np.ndarray:
    """(blocks, 2): each block's kernel evaluations and deepest level."""
    features, tree, works = model.features, model.tree, []
    for _, level in _unscaled(model).levels(Pyramid(image)):
        cells, active = features.compute(level, tree.margin(features.cell)), [blocks_in(side) for side in level.shape]
        works.append(tree.walk(cells, features.cell, np.ones(active, bool), np.inf)[1].reshape(-1, 2))
    return np.concatenate(works)


def _shares(bins: np.ndarray, paper: list[int]) -> list[str]:
    ours = np.bincount(bins, minlength=len(paper))
    return [f"{100 * a / len(bins):.1f} ({100 * b / sum(paper):.1f})" for a, b in zip(ours, paper, strict=True)]
