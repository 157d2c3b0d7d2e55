"""What a reduction loses: its likeness to the full SVM (figure 9), and its false alarms (figures 2 and 8)."""

import numpy as np

from streamdet.engine.nodes import GAIN
from streamdet_train.paper.g_network import graded_node
from streamdet_train.paper.reduced_set import Start, correlation, reduce
from streamdet_train.paper.training import Training
from streamdet_train.reproduce.page import Page, new_figure

_SHARES = (0.001, 0.003, 0.01, 0.03, 0.1)  # of the root's support vectors
_STARTS: tuple[Start, ...] = ("clusters", "random")
_STEPS = (1, 10, 60)


def write(page: Page, training: Training) -> None:
    """The blocks `starts` and `false-alarms`."""
    _starts(page, training)
    _false_alarms(page, training)


def _starts(page: Page, training: Training) -> None:
    root = training.free_levels[0].nodes[0]
    full, rows = (root.vectors, root.terms[:, GAIN], root.width), []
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


def _false_alarms(page: Page, training: Training) -> None:
    recipe, poses, figure = training.recipe.g_network, training.poses, new_figure(9)
    left, right = figure.subplots(1, 2)
    sizes = [level.mean_size for level in training.free_levels]
    left.bar(range(1, poses.depth + 1), sizes, label="ours")
    left.plot([1], [1400], "k*", label="the paper's root")
    left.set(xlabel="level", ylabel="support vectors of an f node")
    left.legend()

    for depth, shown in {1: 1, max(poses.depth - 1, 1): 1, poses.depth: 3}.items():
        level, classifiers = training.free_levels[depth - 1], poses.classifiers_at(depth)
        for n in range(min(shown, len(classifiers))):
            # Cells that share a classifier all see background alike, so each adds its windows.
            places = [place for place in poses.places if place.classifier == classifiers[n]]
            windows = np.concatenate([training.cutter.windows(training.held_out_patches, place) for place in places])
            rng = np.random.default_rng([depth, n])
            nodes = (graded_node(level.nodes[n], level.accepted[n], count, recipe.loss, rng) for count in recipe.sizes)
            rates = [max(node.passes(windows).mean(), 1 / len(windows)) for node in nodes]
            right.loglog(recipe.sizes, rates, "o-", label=f"level {depth}" + f", cell {n + 1}" * (shown > 1))
    right.set(xlabel="virtual vectors", ylabel="share of all background that passes")
    for axis in (right.xaxis, right.yaxis):
        axis.set_major_formatter("{x:g}")
    right.legend()
    page.plot("false-alarms", "Support vectors by level, and false alarms against the number of vectors", figure)
