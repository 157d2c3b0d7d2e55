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
from streamdet_train.reproduce.page import Page, timed
from streamdet_train.reproduce.readings import is_frontal
from streamdet_train.scoring import curve, match

# The paper's own three pictures. For one SVM, f and g: its kernel evaluations, seconds and raw detections.
_TABLE_1 = {
    "newtest_mona-lisa": ("Mona Lisa", ("5·10⁷", 172.45, 3), ("10⁷", 28.82, 3), ("3·10⁴", 0.53, 4)),
    "test_blues-double": ("Singers", ("2·10⁷", 55.87, 12), ("7·10⁶", 17.83, 14), ("10⁴", 0.26, 15)),
    "test_original2": ("Star Trek", ("8·10⁷", 270.1, 19), ("2·10⁷", 48.92, 20), ("5·10⁴", 0.87, 20)),
}
# Its 1,760 blocks, by the deepest level tested.
_FIGURE_3 = {
    "f-network": [1697, 56, 4, 1, 0, 2],
    "linear upper levels": [936, 555, 135, 17, 54, 63],
    "g-network": [1402, 336, 2, 0, 3, 17],
}
_TABLE_5 = {4: 0.3494, 96: 0.872, 112: 0.8961, 312: 0.9295}
_MIN_SIZE = 24


def write_costs(page: Page, training: Training, test: Path) -> None:
    """The blocks `costs` and `depths`."""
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
            works.append(_work(_unscaled(models[name]), Pyramid(image)))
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

    depths = []
    for name, published_depths in _FIGURE_3.items():
        cost, depth = np.concatenate(blocks[name]).T
        depths.append([name, *_shares(np.minimum(depth, 6) - 1, published_depths), f"{cost.mean():,.0f}"])
    page.table("depths", ["Deepest level", *"123456", "Kernel evaluations a block"], depths)


def write_recall(page: Page, training: Training, test: Path) -> None:
    """The block `cmu-mit`."""
    pictures, rows = read_set(test / "cmu_mit"), []
    frontal = [n for n, picture in enumerate(pictures) if all(map(is_frontal, picture.things))]
    for name, model in _networks(training).items():
        search, found, evaluations, blocks = Search(model, min_size=_MIN_SIZE), [], 0.0, 0
        for picture in tqdm(pictures, name, disable=None, leave=False):
            pyramid = Pyramid(picture.grey())
            found.append(search.candidates(pyramid))
            if name == "g-network":
                work = _work(search, pyramid)
                evaluations, blocks = evaluations + work[:, 0].sum(), blocks + len(work)
        for chosen in [range(len(pictures)), frontal] if blocks else [range(len(pictures))]:
            one = curve([found[n] for n in chosen], [pictures[n] for n in chosen])
            whole = f"{one.recall_at(np.inf):.1%} at {(~one.right).sum():,}"
            cost = f"{evaluations / blocks:.1f}" if blocks and chosen is not frontal else ""
            rows.append(
                [name, f"{one.pictures}, {one.things}", *(f"{one.recall_at(n):.1%}" for n in _TABLE_5), whole, cost]
            )
    paper = [*(f"{recall:.1%}" for recall in _TABLE_5.values()), f"{_TABLE_5[312]:.1%} at 312", ""]
    header = ["Found at false alarms", "Pictures, faces", *map(str, _TABLE_5), "τ = 0", "Kernel evaluations a block"]
    page.table("cmu-mit", header, [*rows, ["the paper's g-network", "164, 556", *paper]])


def _networks(training: Training) -> dict[str, Model]:
    return {"f-network": training.model_of(training.free_nodes), "g-network": training.model_of(training.graded_nodes)}


def _unscaled(model: Model) -> Search:
    """The search whose first level is the picture itself, as in the paper."""
    return Search(model, min_size=model.header.least_height)


def _work(search: Search, pyramid: Pyramid) -> np.ndarray:
    """(blocks, 2): each block's kernel evaluations and deepest level."""
    features, tree, works = search.model.features, search.model.tree, []
    for _, level in search.levels(pyramid):
        cells, active = features.compute(level, tree.margin(features.cell)), [blocks_in(side) for side in level.shape]
        works.append(tree.walk(cells, features.cell, np.ones(active, bool), np.inf)[1].reshape(-1, 2))
    return np.concatenate(works)


def _shares(bins: np.ndarray, paper: list[int]) -> list[str]:
    ours = np.bincount(bins, minlength=len(paper))
    return [f"{100 * a / len(bins):.1f} ({100 * b / sum(paper):.1f})" for a, b in zip(ours, paper, strict=True)]
