"""The design of the g-network: the solvers on the paper's β, and the chain model against what is measured."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np

from streamdet.engine.nodes import Classifiers
from streamdet_train.paper.chain import Chain, round_to_even
from streamdet_train.paper.g_network import measure, search_psi
from streamdet_train.paper.normaliser import kernels_in
from streamdet_train.paper.training import Training
from streamdet_train.reproduce.page import Page
from streamdet_train.stages import Arrays, stage
from streamdet_train.tree.nodes import Node, pack, unpack

_PAPER_PSI, _PAPER_COUNTS = (0.1375, 0.55), [2, 2, 2, 4, 8, 22]
_PAPER = Chain.from_psi([1, 4, 16, 64, 128, 256], _PAPER_PSI)


def write(page: Page, training: Training) -> None:
    """The blocks `solvers` and `design`."""
    _solvers(page)
    recipe, patches = training.recipe, training.held_out_patches
    sizes = [float(np.mean([kernels_in(node) for node in level.free])) for level in training.levels]

    @cache
    def reduced(depth: int, count: int) -> list[Node]:
        def make() -> Arrays:
            pairs = zip(training.levels[depth - 1].free, examples(depth), strict=True)
            return pack([training.graded_node(free, own, depth, count) for free, own in pairs])._asdict()

        if count == training.counts[depth - 1]:
            return training.levels[depth - 1].graded
        return unpack(Classifiers(**stage(training.work, training.stage_name(f"g{depth}x{count}", depth), make)))

    def measured(counts: Sequence[int]) -> tuple[list[float], float]:
        return measure(training.cutter, [n for level in enumerate(counts, 1) for n in reduced(*level)], patches)

    def column(psi: tuple[float, float], counts: list[int], rates: list[float], cost: float) -> list[str]:
        chain = Chain.from_psi(training.cells, psi)
        predicted = chain.conditional_rates(counts)
        lists = [_listed(psi, ".4g"), _listed(counts, "d"), _listed(predicted), _listed(rates)]
        return [*lists, f"{np.abs(predicted - rates).sum():.2f}", f"{chain.cost(counts):.1f}", f"{cost:.1f}"]

    examples = cache(lambda depth: training.examples(training.levels[: depth - 1]))
    limits, bound = [int(size) for size in sizes], recipe.g_network.false_alarms
    best = search_psi(training.cells, limits, bound, recipe.psi_search, lambda counts: measured(counts)[0])[0]
    names = ["Ψ", "Virtual vectors at each level", "Pass rates, predicted", "Pass rates, measured", "L1 error"]
    names += ["Kernel evaluations a block, predicted", "Kernel evaluations a block, measured"]
    paper = [_listed(_PAPER_PSI, "g"), _listed(_PAPER_COUNTS, "d"), _listed(_PAPER.conditional_rates(_PAPER_COUNTS))]
    columns = [
        column(recipe.g_network.psi, training.counts, *measure(training.cutter, training.graded_nodes, patches)),
        column(best.psi, best.counts, *measured(best.counts)),
        [*paper, "", "0.557", "3.379", "3.196"],
    ]
    rows = [["Support vectors of an f node", _listed(sizes, ".0f"), "the same", "about 1400 at the root, then fewer"]]
    page.table("design", ["", "Shipped", "The search's choice", "Paper"], [*rows, *zip(names, *columns, strict=True)])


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
