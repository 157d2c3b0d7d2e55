"""The intersection kernel Σᵢ min(xᵢ, yᵢ), and the exact value of its SVM in time that grows as log(support vectors)."""

from typing import NamedTuple, Self

import numpy as np

from streamdet.engine.jit import kernel

_TILE = 128  # examples whose features stay in the cache together


def gram_matrix(examples: np.ndarray) -> np.ndarray:
    """The kernel of each pair of examples, float64 (n, n)."""
    padded = np.zeros((len(examples), -(-examples.shape[1] // 4) * 4), np.float32)
    padded[:, : examples.shape[1]] = examples
    out = np.empty((len(examples), len(examples)))
    for first in range(0, len(examples), _TILE):
        _fill_tile(padded, np.ascontiguousarray(padded[first : first + _TILE].T), first, out)
    return out


class SortedSums(NamedTuple):
    """fᵢ(x) = Σⱼ αⱼ min(x, vⱼᵢ) is Σ αⱼ vⱼᵢ over the vⱼᵢ below x, plus x times Σ αⱼ over the others."""

    values: np.ndarray  # (features, support vectors), each row sorted
    sums: np.ndarray  # (features, support vectors + 1, 2): both sums, by how many values are below

    @classmethod
    def of(cls, support_vectors: np.ndarray, coefficients: np.ndarray) -> Self:
        """`coefficients` carry the labels' signs."""
        columns = np.array(support_vectors.T, np.float64, order="C")
        order = columns.argsort(1)
        values, alphas = np.take_along_axis(columns, order, 1), coefficients[order]
        sums = np.zeros((len(values), len(coefficients) + 1, 2))
        sums[:, 1:, 0], sums[:, :-1, 1] = (alphas * values).cumsum(1), alphas[:, ::-1].cumsum(1)[:, ::-1]
        return cls(values, sums)

    def terms(self, examples: np.ndarray) -> np.ndarray:
        """fᵢ(xᵢ), (features, n)."""
        return _terms(self.values, self.sums, np.array(examples.T, np.float64, order="C"))


@kernel
def _terms(values: np.ndarray, sums: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Overwrites `columns`, one feature at a time so that its sorted values stay in the cache."""
    for feature in range(len(columns)):
        row = values[feature]
        for n in range(columns.shape[1]):
            x, below, left = columns[feature, n], 0, len(row)
            while left > 1:  # bisection without a branch
                half = left // 2
                below, left = below + half * (row[below + half - 1] < x), left - half
            below += row[below] < x
            columns[feature, n] = sums[feature, below, 0] + x * sums[feature, below, 1]
    return columns


@kernel
def _fill_tile(examples: np.ndarray, tile: np.ndarray, first: int, out: np.ndarray) -> None:
    """The kernel between examples `first` onwards and those in `tile`, (features, count), on both sides of `out`."""
    count = tile.shape[1]
    totals = np.empty(count, np.float32)
    for n in range(first, len(examples)):
        totals[:] = 0
        for k in range(0, examples.shape[1], 4):
            a, b, c, d = examples[n, k], examples[n, k + 1], examples[n, k + 2], examples[n, k + 3]
            for m in range(count):
                totals[m] += (_less(a, tile[k, m]) + _less(b, tile[k + 1, m])) + (
                    _less(c, tile[k + 2, m]) + _less(d, tile[k + 3, m])
                )
        for m in range(count):
            out[n, first + m] = out[first + m, n] = totals[m]


@kernel
def _less(first: float, second: float) -> float:
    return first if first < second else second  # one instruction, where `min` also looks for NaN
