"""The design of the g-network: the solvers on the paper's β, and the chain model against what is measured."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from streamdet_train.paper.chain import Chain, round_to_even
from streamdet_train.paper.g_network import measure
from streamdet_train.paper.training import Training
from streamdet_train.reproduce.page import Page, new_figure

_PAPER_PSI, _PAPER_COUNTS = (0.1375, 0.55), [2, 2, 2, 4, 8, 22]
_PAPER = Chain.from_psi([1, 4, 16, 64, 128, 256], _PAPER_PSI)


def write(page: Page, training: Training) -> None:
    """The blocks `solvers`, `design` and `pass-rates`."""
    _solvers(page)
    best = training.trials[0]
    rates, cost = measure(training.cutter, training.graded_nodes(best.counts), training.held_out_patches)
    predicted_cost = Chain.from_psi(training.cells, best.psi).cost(best.counts)
    free = [node for level in training.free_levels for node in level.nodes]
    free_rates, _ = measure(training.cutter, free, training.held_out_patches)
    sizes = [level.mean_size for level in training.free_levels]
    page.table(
        "design",
        ["", "Ours", "Paper"],
        [
            ["Support vectors of an f node, by level", _listed(sizes, ".0f"), "about 1400 at the root, then fewer"],
            ["Values of Ψ with a solution", f"{len(training.trials)} of {training.recipe.g_network.grid**2}", ""],
            ["Best Ψ", _listed(best.psi, ".4g"), _listed(_PAPER_PSI, "g")],
            ["Its L1 error", f"{best.error:.3f}", "0.557"],
            ["Virtual vectors of a g node, by level", _listed(best.counts, "d"), _listed(_PAPER_COUNTS, "d")],
            ["Pass rates, predicted", _listed(best.predicted), _listed(_PAPER.conditional_rates(_PAPER_COUNTS))],
            ["Pass rates, measured", _listed(rates), ""],
            ["Kernel evaluations a block, predicted", f"{predicted_cost:.2f}", "3.379"],
            ["Kernel evaluations a block, measured", f"{cost:.1f}", "3.196"],
        ],
    )
    figure = new_figure(7)
    axes, levels = figure.subplots(), np.arange(1, len(rates) + 1)
    axes.plot(levels, rates, "o-", label="g-network, measured")
    axes.plot(levels, best.predicted, "o--", label="g-network, predicted")
    axes.plot(levels, free_rates, "s-", label="f-network, measured")
    axes.plot(range(1, 7), _PAPER.conditional_rates(_PAPER_COUNTS), "k:", label="the paper's prediction")
    axes.set(xlabel="level", ylabel="pass rate", ylim=(0, 1))
    figure.legend(loc="outside right center")
    page.plot("pass-rates", "Predicted and measured pass rates at each level", figure)


def _solvers(page: Page) -> None:
    limits = [40] * 6
    appendix = _PAPER.solve_approximately(0.01, limits)
    assert appendix is not None
    solutions: dict[str, Any] = {
        "The paper's table 2": [1.02, 1.61, 2.54, 3.43, 8.01, 22.12],
        "Appendix A": appendix,
        "Appendix A, rounded to even": round_to_even(appendix),
        "Exact, in sixteenths": _PAPER.solve_exactly(0.01, limits, step=1 / 16),
        "Exact, in even numbers": _PAPER.solve_exactly(0.01, limits, step=2),
    }
    rows = [
        [name, _listed(counts, ".4g"), f"{_PAPER.cost(counts):.2f}", f"{_PAPER.false_alarms(counts):.5f}"]
        for name, counts in solutions.items()
    ]
    page.table("solvers", ["Solver", "Vectors at each level", "Cost", "False alarms a block"], rows)


def _listed(values: Iterable[float], form: str = ".2f") -> str:
    return ", ".join(format(value, form) for value in values)
