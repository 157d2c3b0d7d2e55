"""PWLSGD: Pegasos for piecewise linear additive classifiers. It trains the tree's additive nodes too.

The paper keeps each function's values at its knots, and regularises the squared differences of neighbours, wᵀHw.
Here those differences, the slopes, are the weights. The minimum is the same, and is reached about steps² times sooner.
Each example is encoded as it is visited, so the dense φ₂ is never stored.
"""

import numpy as np

from streamdet.engine.jit import inner_kernel, kernel

_SNAPSHOTS = 8  # an epoch; the result is their mean over the later half of the epochs
_SAMPLE = 500  # examples from which the encoding's mean and variance are estimated


def pwlsgd(
    examples: np.ndarray,
    signs: np.ndarray,
    penalties: np.ndarray,
    *,
    steps: int,
    width: float,
    epochs: int,
    rng: np.random.Generator | np.random.RandomState,
) -> tuple[np.ndarray, float]:
    """The slopes (steps, features) and bias of the SVM Σ_s slopes[s] · clip(x - s × width, 0, width) + bias.

    `examples` are uint8 or float32, `signs` are ±1, and `penalties` holds each example's C.
    """
    # Histograms all point one way, which makes steps zigzag, so the encoding is centred.
    centre, variance = encoding_moments(examples, steps, width)
    constant = variance / 4  # the square of the bias's feature
    pulls = (signs * penalties * len(examples)).astype(np.float32)

    # After t examples, the weights are the sum of the mistakes' pulls on them, over t.
    sums, bias, seen = np.zeros_like(centre), 0.0, 0
    mean_slopes, mean_bias, taken = np.zeros(len(centre)), 0.0, 0
    for epoch in range(epochs):
        for order in np.array_split(rng.permutation(len(examples)), min(_SNAPSHOTS, len(examples))):
            bias = _visit(examples, pulls, order, centre, np.float32(width), constant, sums, bias, seen)
            seen += len(order)
            if epoch >= epochs // 2:
                mean_slopes, mean_bias, taken = mean_slopes + sums / seen, mean_bias + bias / seen, taken + 1
    return mean_slopes.reshape(steps, -1) / taken, float(mean_bias - mean_slopes @ centre) / taken


def encoding_moments(examples: np.ndarray, steps: int, width: float) -> tuple[np.ndarray, float]:
    """The encoding's mean, float32 (steps × features,), and its total variance."""
    some = examples[:: -(-len(examples) // _SAMPLE)].astype(np.float32)
    encoded = np.hstack([np.clip(some - np.float32(step * width), 0, width) for step in range(steps)])
    return encoded.mean(0), max(float(encoded.var(0).sum()), 1e-6)


@kernel
def _visit(
    examples: np.ndarray,
    pulls: np.ndarray,
    order: np.ndarray,
    centre: np.ndarray,
    width: float,
    constant: float,
    sums: np.ndarray,
    bias: float,
    seen: int,
) -> float:
    """One Pegasos step for each example in `order`. Changes `sums`, and returns the new `bias`."""
    encoded = np.empty_like(centre)
    for n in order:
        _encode(examples[n], width, centre, encoded)
        pull = pulls[n]
        if np.sign(pull) * (np.dot(sums, encoded) + bias) <= seen:
            for k in range(len(sums)):
                sums[k] += pull * encoded[k]
            bias += pull * constant
        seen += 1
    return bias


@inner_kernel
def _encode(example: np.ndarray, width: float, centre: np.ndarray, out: np.ndarray) -> None:
    size, zero = len(example), np.float32(0)
    for step in range(len(out) // size):
        low, target, middle = np.float32(step) * width, out[step * size :], centre[step * size :]
        for k in range(size):
            target[k] = min(max(np.float32(example[k]) - low, zero), width) - middle[k]
