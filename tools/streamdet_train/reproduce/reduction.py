"""What a reduction loses: its likeness to the full SVM (figure 9)."""

import numpy as np

from streamdet_train.paper.normaliser import expansion_of
from streamdet_train.paper.reduced_set import Start, correlation, reduce
from streamdet_train.paper.training import Training
from streamdet_train.reproduce.page import Page, new_figure

_SHARES = (0.001, 0.003, 0.01, 0.03)  # of the root's support vectors
_STARTS: tuple[Start, ...] = ("clusters", "random")
_STEPS = (1, 10, 60)


def write(page: Page, training: Training) -> None:
    """The block `starts`."""
    root = expansion_of(training.levels[0].free[0])
    full, rows = (root.vectors, root.gammas, root.width), []
    for count in sorted({max(round(share * len(root.vectors)), 2) for share in _SHARES}):
        reductions = (
            reduce(*full, count, rng=np.random.default_rng(count), start=start, steps=steps)
            for start in _STARTS
            for steps in _STEPS
        )
        rows.append([count, *(correlation(vectors, gammas, *full) for vectors, gammas in reductions)])
    results, figure = np.array(rows), new_figure(7)
    axes, curves = figure.subplots(), iter(results.T[1:])
    for start, colour in zip(_STARTS, ("C0", "C1"), strict=True):
        for steps, style in zip(_STEPS, ("o:", "o--", "o-"), strict=True):
            label = f"{start}, {steps} step{'s' * (steps > 1)}"
            axes.semilogx(100 * results[:, 0] / len(root.vectors), next(curves), style, color=colour, label=label)
    axes.set(xlabel=f"virtual vectors, % of the root's {len(root.vectors)}", ylabel="correlation", ylim=(0, 1))
    axes.xaxis.set_major_formatter("{x:g}")
    figure.legend(loc="outside right center")
    page.plot("starts", "Correlation with the full SVM from a clustered and a random start", figure)
