"""The g-network: its nodes (section 6), and the search over Ψ for the number of vectors at each level (section 7.3)."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from streamdet.engine.nodes import GAIN
from streamdet.errors import StreamdetError
from streamdet_train.paper.chain import Chain, round_to_even
from streamdet_train.paper.recipe import GradedRecipe
from streamdet_train.paper.reduced_set import best_gammas, reduce
from streamdet_train.tree.nodes import Node, gaussian_node
from streamdet_train.tree.windows import Patches


@dataclass(frozen=True)
class Trial:
    """One Ψ. The lists have one entry a level, and the rates are conditional on passing the ancestors."""

    psi: tuple[float, float]
    counts: list[int]
    predicted: list[float]
    measured: list[float]

    @property
    def error(self) -> float:
        """Equation 10."""
        return float(np.abs(np.subtract(self.predicted, self.measured)).sum())


def graded_node(free: Node, accepted: np.ndarray, count: int, loss: float, rng: np.random.Generator) -> Node:
    """`free` with `count` virtual vectors, and the bias that loses at most `loss` of the faces that it `accepted`."""
    support_vectors, coefficients = free.vectors, free.terms[:, GAIN]
    if count < len(support_vectors):
        vectors = np.rint(reduce(support_vectors, coefficients, free.width, count, rng=rng)[0])
        gammas = best_gammas(vectors, support_vectors, coefficients, free.width)
        free = gaussian_node(vectors, gammas, free.width, free.bias)
    return free.conserving(accepted, loss)


def measure(cutter: Patches, nodes: Sequence[Node], background: np.ndarray) -> tuple[list[float], float]:
    """Each level's conditional false-alarm rate on these patches, and the mean kernel evaluations for one."""
    results, cost = cutter.walk(background, nodes), 0
    arrived, passed = np.zeros((2, cutter.poses.depth))
    for place, (yes, _) in zip(cutter.poses.places, results, strict=True):
        tested = len(results[place.parent][0]) if place.parent >= 0 else len(background)
        arrived[place.depth - 1] += tested
        passed[place.depth - 1] += len(yes)
        cost += tested * len(nodes[place.classifier].vectors)
    return (passed / np.maximum(arrived, 1)).tolist(), cost / len(background)


def search_psi(
    cells: Sequence[int],
    support_vectors: Sequence[int],
    recipe: GradedRecipe,
    rates_of: Callable[[tuple[int, ...]], list[float]],
) -> list[Trial]:
    """Each Ψ of the grid that has a solution, nearest to its measured rates first.

    `rates_of` builds and measures the network with the given counts, which are always among the recipe's `sizes`.
    """
    sizes, trials = np.array(recipe.sizes), []
    limits = np.minimum(support_vectors, sizes.max())
    measured: dict[tuple[int, ...], list[float]] = {}
    grid = list(itertools.product(*(np.linspace(*ends, recipe.grid).tolist() for ends in (recipe.psi1, recipe.psi2))))
    for first, second in tqdm(grid, "Ψ", disable=None, leave=False):
        chain = Chain.from_psi(cells, (first, second))
        if (solution := chain.solve_approximately(recipe.false_alarms, limits)) is not None:
            counts = np.minimum(round_to_even(solution), limits).tolist()
            nearest = tuple(int(sizes[np.abs(np.log(sizes / count)).argmin()]) for count in counts)
            if nearest not in measured:
                measured[nearest] = rates_of(nearest)
            trials.append(Trial((first, second), counts, chain.conditional_rates(counts).tolist(), measured[nearest]))
    if not trials:
        raise StreamdetError("no Ψ on the grid meets g_network.false_alarms: raise it, or allow larger `sizes`")
    return sorted(trials, key=lambda trial: trial.error)
