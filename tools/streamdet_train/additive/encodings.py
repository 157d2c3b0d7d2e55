"""The encodings φ₁ and φ₂, for which φ(x)·φ(y) ≈ min(x, y), and the tables that classifiers on them come down to.

Note [Knots]: a feature in [0, 1] is cut into `steps` equal parts, with a knot at each end of each. Its *position*
is its value times `steps`. A table holds fᵢ at the knots, float32 (features, steps + 1). φ₁ reads the nearest knot
and φ₂ reads between the two nearest, so φ₁ is φ₂ of the rounded position, and only φ₂ is written here.
"""

import numpy as np
from scipy import sparse

from streamdet.engine.jit import kernel


def dense_encoding(positions: np.ndarray, steps: int) -> np.ndarray:
    """(n, features × steps): position 3.5 becomes (1, 1, 1, 0.5, 0, ...) / √steps."""
    unary = np.clip(positions[..., None] - np.arange(steps), 0, 1)
    return unary.reshape(len(positions), -1) / np.sqrt(steps)


def sparse_encoding(positions: np.ndarray, steps: int) -> sparse.csr_matrix:
    """(n, features × steps): position 3.5 becomes 0.5 / √steps at knots 3 and 4. Knot 0, where fᵢ is 0, is left out.

    Its product with the running sums of w is the dense form's product with w.
    """
    if 2 * positions.size >= 2**31:
        raise ValueError(f"{positions.size} values are more than LIBLINEAR's 32-bit indices can hold")
    values, columns = np.empty(2 * positions.size), np.empty(2 * positions.size, np.int32)
    starts = _spread(positions, steps, values, columns)
    shape = (len(positions), positions.shape[1] * steps)
    return sparse.csr_matrix((values[: starts[-1]], columns[: starts[-1]], starts), shape)


def table_of(weights: np.ndarray, steps: int, *, is_sparse: bool) -> np.ndarray:
    """The table of a linear classifier on either form."""
    weights = weights.reshape(-1, steps) / np.sqrt(steps)
    return np.pad(weights if is_sparse else weights.cumsum(1), [(0, 0), (1, 0)]).astype(np.float32)


@kernel
def look_up(table: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Σᵢ fᵢ for each row of `positions`."""
    out, last = np.empty(len(positions)), np.uint32(table.shape[1] - 2)
    for n in range(len(positions)):
        row, total = positions[n], 0.0
        for feature in range(len(row)):
            knot = min(np.uint32(row[feature]), last)
            low = table[feature, knot]
            total += low + (row[feature] - np.float32(knot)) * (table[feature, knot + np.uint32(1)] - low)
        out[n] = total
    return out


@kernel
def _spread(positions: np.ndarray, steps: int, values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    starts, used, size = np.zeros(len(positions) + 1, np.int32), 0, 1 / np.sqrt(steps)
    for n in range(len(positions)):
        for feature in range(positions.shape[1]):
            knot = int(positions[n, feature])
            share = positions[n, feature] - knot
            # Both entries are always written, and kept only if they count: a branch here cannot be predicted.
            values[used], columns[used] = (1 - share) * size, feature * steps + knot - 1
            used += knot > 0
            values[used], columns[used] = share * size, feature * steps + knot
            used += share > 0
        starts[n + 1] = used
    return starts
