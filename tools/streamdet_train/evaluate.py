"""Scoring a detector on a labelled set, and plotting its curves."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from tqdm import tqdm

from streamdet.engine.model import Model
from streamdet.engine.pyramid import Pyramid
from streamdet.engine.search import Search
from streamdet_train.data.pictures import Picture
from streamdet_train.scoring import Curve

LEAST_SIZES = {"cmu_mit": 24, "wider_dev": 32, "inria_test": 96}
"""The least size at which each known test set is searched."""
WHOLE_CURVE = 0.01
"""The threshold that gives it."""


def search_all(
    model: Model, pictures: Sequence[Picture], min_size: float | None = None, threshold: float = WHOLE_CURVE
) -> list[np.ndarray]:
    """The model's rows for each picture."""
    search = Search(model, min_size=min_size)
    return [
        search.find(Pyramid(p.yuv(model.header.colour)), threshold)
        for p in tqdm(pictures, "searching", disable=None, leave=False)
    ]


FIGURES: dict[str, Callable[[Curve], float]] = {
    "AP": Curve.average_precision,
    "recall at 10 false alarms": lambda curve: curve.recall_at(10),
    "recall at 112 false alarms": lambda curve: curve.recall_at(112),
    "log-average miss rate": Curve.miss_rate,
}


def figures(curve: Curve) -> dict[str, float]:
    """The usual summaries, in per cent."""
    return {name: round(100 * figure(curve), 1) for name, figure in FIGURES.items()}


def plot_curves(curves: dict[str, Curve], path: Path) -> None:
    """Precision against recall, and recall against false alarms."""
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    left, right = figure.subplots(1, 2)
    for name, curve in curves.items():
        left.plot(curve.recall, curve.precision, label=f"{name}: AP {100 * curve.average_precision():.1f}")
        right.plot(np.maximum(curve.false_alarms, 1), curve.recall)
    left.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.01))
    right.set(xlabel="false alarms", ylabel="recall", xscale="log", ylim=(0, 1))
    for text in left.legend(loc="lower left").get_texts():
        text.set_parse_math(False)  # a set's name is the user's text
    for axes in (left, right):
        axes.grid(alpha=0.3)
    figure.savefig(path, dpi=90)
