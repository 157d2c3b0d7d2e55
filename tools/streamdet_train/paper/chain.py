"""How many vectors each level gets: the chain model and its two solvers (sections 5 and 7, and appendix A).

Level l has ν_l cells, each with n_l vectors. Background passes l levels with chance δ(l) = 1 / S_l, where
S_l = Σ_{j≤l} β_j n_j. The aim is the least mean cost, n_1 + Σ_{l≥2} ν_l n_l δ(l-1), with ν_L δ(L) ≤ μ and n_l ≤ N_l.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

_APPENDIX_STEP = 1 / 8  # of n_L; the paper's table 2 shows it


@dataclass(frozen=True)
class Chain:
    """The model of one hierarchy. Each array has one entry a level, and so has every `counts`, which is n."""

    cells: np.ndarray  # ν
    betas: np.ndarray  # β

    @classmethod
    def from_psi(cls, cells: ArrayLike, psi: tuple[float, float]) -> Self:
        """Equation 9, with the factor that carries it from a binary tree to any other."""
        cells = np.asarray(cells, float)
        depth = np.arange(len(cells))
        return cls(cells, cells / 2.0**depth * np.exp(psi[1] * depth) / psi[0])

    def pass_rates(self, counts: ArrayLike) -> np.ndarray:
        """δ: the chance that background passes a node and all its ancestors."""
        return 1 / np.cumsum(self.betas * np.asarray(counts))

    def conditional_rates(self, counts: ArrayLike) -> np.ndarray:
        """The chance that background passes a node, once it has passed the ancestors."""
        rates = self.pass_rates(counts)
        return rates / np.r_[1, rates[:-1]]

    def cost(self, counts: ArrayLike) -> float:
        """The mean number of kernel evaluations in a block of background."""
        return float(self.cells * np.asarray(counts) @ np.r_[1, self.pass_rates(counts)[:-1]])

    def false_alarms(self, counts: ArrayLike) -> float:
        """The mean number of complete chains in a block of background."""
        return float(self.cells[-1] * self.pass_rates(counts)[-1])

    def solve_approximately(self, most_false_alarms: float, limits: ArrayLike) -> np.ndarray | None:
        """Appendix A: for each n_L take the cheapest other levels, and keep the cheapest n_L that is allowed.

        Counts are not whole, but are 1 or more. None if no n_L is allowed.
        """
        limits = np.asarray(limits)
        last = np.arange(1, limits[-1] + _APPENDIX_STEP / 2, _APPENDIX_STEP)
        # But for a constant, the cost is the sum of L terms: ν_1 S_1 / β_1, then (ν_l / β_l) S_l / S_{l-1}, and
        # last ν_L n_L / S_{L-1}. Their product is fixed, so the sum is least when they are equal: equation 11.
        ratios = self.cells[:-1] / self.betas[:-1]
        term = (self.cells[-1] * last * ratios.prod()) ** (1 / len(self.cells))
        sums = np.cumprod(term[:, None] / ratios, axis=1)
        counts = np.column_stack([np.diff(sums, axis=1, prepend=0) / self.betas[:-1], last])
        allowed = ((counts >= 1) & (counts <= limits)).all(1)
        allowed &= self.cells[-1] <= most_false_alarms * (counts @ self.betas)
        return counts[allowed.argmax()] if allowed.any() else None  # the cost grows with n_L

    def solve_exactly(self, most_false_alarms: float, limits: ArrayLike, *, step: float = 1) -> np.ndarray | None:
        """The cheapest allowed counts among all positive multiples of `step`. None if there are none."""
        choices = [step * np.arange(1, int(limit / step) + 1) for limit in np.asarray(limits)]
        if not all(map(len, choices)):
            return None
        needed, largest = self.cells[-1] / most_false_alarms, [options[-1] for options in choices]
        if np.cumsum(self.betas * largest)[-1] < needed:
            return None
        budget = self.cells[0] * step
        while (counts := self._cheapest_within(budget, choices, needed)) is None:
            budget *= 1.25
        return counts

    def _cheapest_within(self, budget: float, choices: list[np.ndarray], needed: float) -> np.ndarray | None:
        """Level by level, keep each start that no other beats in both cost and S; the rest depends on S alone."""
        starts, costs, sums = np.zeros((1, 0)), np.zeros(1), np.zeros(1)
        for level, options in enumerate(choices):
            reaching = 1 / sums if level else np.ones(1)
            extended = costs[:, None] + self.cells[level] * reaching[:, None] * options
            start, option = np.nonzero(extended <= budget)
            if not len(start):
                return None
            costs, sums = extended[start, option], sums[start] + self.betas[level] * options[option]
            order = np.argsort(costs, kind="stable")
            kept = order[sums[order] > np.r_[0, np.maximum.accumulate(sums[order])[:-1]]]
            starts, costs, sums = np.column_stack([starts[start[kept]], options[option[kept]]]), costs[kept], sums[kept]
        return starts[(sums >= needed).argmax()] if sums[-1] >= needed else None


def round_to_even(counts: ArrayLike) -> list[int]:
    """The nearest even numbers, from 2 up."""
    return np.maximum(2 * np.rint(np.asarray(counts) / 2), 2).astype(int).tolist()
