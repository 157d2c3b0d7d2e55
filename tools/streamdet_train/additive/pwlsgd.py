"""PWLSGD: Pegasos on the sparse φ₂, whose regulariser is the squared differences of neighbouring knots.

It minimises (λ/2) wᵀHw + the mean hinge loss, with H tridiagonal. Steps are taken in the metric of H: the gradient
is multiplied by H⁻¹, whose entries are min(j, k). The regulariser's step is then Pegasos's plain shrinking, and the
loss's adds min(position, knot) to every knot. Plain steps reach the same minimum, about steps² times more slowly.
"""

import numpy as np

from streamdet.engine.jit import kernel
from streamdet_train.additive.encodings import look_up, look_up_one

_SNAPSHOTS = 8  # an epoch; the result is their mean over the later half of the epochs


def pwlsgd(
    positions: np.ndarray, signs: np.ndarray, steps: int, *, penalty: float, epochs: int, rng: np.random.RandomState
) -> tuple[np.ndarray, float]:
    """The table (see Note [Knots]) and bias for examples labelled ±1. `penalty` is an SVM's C, so λ = 1 / (C n)."""
    # Histograms all point one way, which makes steps zigzag, so φ is centred on the mean of some examples.
    some = positions[:: -(-len(positions) // 256)]
    centre = np.stack([np.minimum(some, knot).mean(0) for knot in range(steps + 1)], 1)
    along = look_up(centre, positions) / steps  # φ(x) · centre
    length = float((np.diff(centre) ** 2).sum()) / steps  # centre · centre
    constant = max(float(some.sum(1).mean()) / steps - length, 1.0) / 4  # the square of the bias's feature

    # After t examples, w is the sum of the mistakes' y φ(x), over λt.
    table, state = np.zeros_like(centre), np.zeros(2)
    mean_table, mean_bias, taken, rate = np.zeros(centre.shape), 0.0, 0, 1 / (penalty * len(positions))
    for epoch in range(epochs):
        for order in np.array_split(rng.permutation(len(positions)), min(_SNAPSHOTS, len(positions))):
            _visit(positions, signs, order, centre, along - length - constant, rate, table, state)
            if epoch >= epochs // 2:
                seen, bias = state
                mean_table += table / (steps * rate * seen)
                mean_bias, taken = mean_bias + bias / (rate * seen), taken + 1
    return (mean_table / taken).astype(np.float32), mean_bias / taken


@kernel
def _visit(
    positions: np.ndarray,
    signs: np.ndarray,
    order: np.ndarray,
    centre: np.ndarray,
    offsets: np.ndarray,
    rate: float,
    table: np.ndarray,
    state: np.ndarray,
) -> None:
    """One Pegasos step for each example in `order`. `state` holds t and the bias."""
    steps, seen, bias = table.shape[1] - 1, state[0], state[1]
    knots = np.arange(steps + 1).astype(np.float32)
    for n in order:
        sign, row = np.float32(signs[n]), positions[n]
        if sign * (look_up_one(table, row) / steps + bias) <= rate * seen:
            for feature in range(len(row)):
                position = row[feature]
                for k in range(len(knots)):
                    table[feature, k] += sign * ((position if position < knots[k] else knots[k]) - centre[feature, k])
            bias -= sign * offsets[n]
        seen += 1
    state[0], state[1] = seen, bias
