"""The g-network: its nodes (section 6), and the search over Ψ for the number of vectors at each level (section 7.3)."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from streamdet.errors import StreamdetError
from streamdet_train.paper.chain import Chain, round_to_even
from streamdet_train.paper.normaliser import kernels_in
from streamdet_train.paper.recipe import SearchRecipe
from streamdet_train.paper.reduced_set import Expansion, reduce
from streamdet_train.paper.refinement import refine
from streamdet_train.tree.nodes import Node
from streamdet_train.tree.windows import Patches

_REDUCTION_STEPS = 20
_BATCH, _DECAY = 128, 0.002  # a batch has this many of each class
_RATE = 0.05  # times the root of the count: a few vectors carry over to other faces better when they move less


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


def reduced_set(
    svm: Expansion, count: int, faces: np.ndarray, background: np.ndarray, steps: int, rng: np.random.Generator
) -> Expansion:
    """`count` virtual vectors: the paper's reduction of `svm`, then refined for `steps` steps on these points."""
    start, gammas = reduce(svm.vectors, svm.gammas, svm.width, count, rng=rng, steps=_REDUCTION_STEPS)
    unit, labels = np.float32(np.sqrt(svm.width)), np.repeat(np.array([1, -1], np.float32), _BATCH)

    def draw() -> tuple[np.ndarray, np.ndarray]:
        return unit * np.concatenate([x[rng.integers(len(x), size=_BATCH)] for x in (faces, background)]), labels

    moved = refine(unit * start, gammas, draw, steps=steps, rate=_RATE * np.sqrt(count) / unit, decay=_DECAY)
    vectors = moved.vectors / unit
    return moved._replace(vectors=vectors - vectors.mean(1, keepdims=True), width=svm.width)


def measure(cutter: Patches, nodes: Sequence[Node], background: np.ndarray) -> tuple[list[float], float]:
    """Each level's conditional false-alarm rate on these patches, and the mean kernel evaluations for one."""
    results, cost = cutter.walk(background, nodes), 0
    arrived, passed = np.zeros((2, cutter.poses.depth))
    for place, (yes, _) in zip(cutter.poses.places, results, strict=True):
        tested = len(results[place.parent][0]) if place.parent >= 0 else len(background)
        arrived[place.depth - 1] += tested
        passed[place.depth - 1] += len(yes)
        cost += tested * kernels_in(nodes[place.classifier])
    return (passed / np.maximum(arrived, 1)).tolist(), cost / len(background)


def search_psi(
    cells: Sequence[int],
    support_vectors: Sequence[int],
    false_alarms: float,
    recipe: SearchRecipe,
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
        if (solution := chain.solve_approximately(false_alarms, limits)) is not None:
            counts = np.minimum(round_to_even(solution), limits).tolist()
            nearest = tuple(int(sizes[np.abs(np.log(sizes / count)).argmin()]) for count in counts)
            if nearest not in measured:
                measured[nearest] = rates_of(nearest)
            trials.append(Trial((first, second), counts, chain.conditional_rates(counts).tolist(), measured[nearest]))
    if not trials:
        raise StreamdetError("no Ψ on the grid meets g_network.false_alarms: raise it, or allow larger `sizes`")
    return sorted(trials, key=lambda trial: trial.error)
