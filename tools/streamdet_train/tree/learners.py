"""Training one node, of either kind, on windows of bytes."""

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.svm import SVC, LinearSVC

from streamdet.engine.jit import kernel
from streamdet_train.paper.reduced_set import reduce
from streamdet_train.recipe import NodeChoice
from streamdet_train.tree.nodes import Node, additive_node, gaussian_node

_EPOCHS = 8
_KERNEL_EXAMPLES = 2000  # of each class, for the Gaussian SVM that is then reduced


def learn_node(
    choice: NodeChoice, objects: np.ndarray, background: np.ndarray, *, penalty: float, rng: np.random.Generator
) -> Node:
    """An SVM that scores `objects` above `background`, with both classes weighing the same."""
    windows = np.concatenate([objects, background])
    labels = np.r_[np.ones(len(objects)), -np.ones(len(background))]
    if choice.kind == "additive":
        return _additive(windows, labels, choice.size, penalty, rng)
    return _gaussian(windows, labels, choice.size, rng)


def _additive(windows: np.ndarray, labels: np.ndarray, segments: int, penalty: float, rng: np.random.Generator) -> Node:
    """A linear SVM on the dense φ₂ encoding (Maji and Berg, 2009). The encoding is too large to hold, so each
    window is encoded as it is visited."""
    some = windows[rng.integers(0, len(windows), 1000)]
    width = 127 if segments == 1 else max(int(np.ceil(np.quantile(some[:200], 0.997) / segments)), 1)
    encoded = np.hstack([np.clip(some.astype(np.float32) - s * width, 0, width) for s in range(segments)])
    centre, variance = encoded.mean(0), max(float(encoded.var(0).sum()), 1e-6)
    share = np.where(labels > 0, (labels > 0).mean(), (labels < 0).mean())
    visits = np.concatenate([rng.permutation(len(windows)) for _ in range(_EPOCHS)])
    weights, bias = _dual_descent(windows, labels, variance * share / penalty, centre, width, variance / 20, visits)
    return additive_node(weights.reshape(segments, -1), width, bias - weights @ centre)


@kernel
def _dual_descent(
    windows: np.ndarray,
    labels: np.ndarray,
    softness: np.ndarray,
    centre: np.ndarray,
    width: int,
    constant: float,
    visits: np.ndarray,
) -> tuple[np.ndarray, float]:
    """Coordinate descent on the dual of the squared hinge loss (Hsieh et al., 2008).

    `softness` is 1 / 2C for each window. The bias is the weight of a feature whose square is `constant`.
    """
    size = windows.shape[1]
    weights, encoded = np.zeros(len(centre), np.float32), np.empty(len(centre), np.float32)
    alphas, bias = np.zeros(len(windows)), 0.0
    for n in visits:
        window = windows[n]
        for segment in range(len(centre) // size):
            low, target, middle = np.float32(segment * width), encoded[segment * size :], centre[segment * size :]
            for k in range(size):
                target[k] = min(max(np.float32(window[k]) - low, np.float32(0)), np.float32(width)) - middle[k]
        slope = labels[n] * (np.dot(weights, encoded) + bias) - 1 + softness[n] * alphas[n]
        if slope < 0 or alphas[n] > 0:
            change = max(-slope / (np.dot(encoded, encoded) + constant + softness[n]), -alphas[n])
            alphas[n] += change
            bias += change * labels[n] * constant
            step = np.float32(change * labels[n])
            for k in range(len(weights)):
                weights[k] += step * encoded[k]
    return weights, bias


def _gaussian(windows: np.ndarray, labels: np.ndarray, count: int, rng: np.random.Generator) -> Node:
    """A Gaussian SVM on a sample, reduced to `count` virtual vectors, whose weights are then fitted on everything."""
    chosen = np.concatenate([rng.permutation(np.flatnonzero(labels == sign))[:_KERNEL_EXAMPLES] for sign in (1, -1)])
    sample = windows[chosen].astype(np.float32)
    distances = euclidean_distances(sample, squared=True)
    width = 1 / max(float(distances.mean()), 1e-6)
    machine = SVC(C=5, kernel="precomputed").fit(np.exp(-width * distances), labels[chosen])
    vectors, _ = reduce(sample[machine.support_], machine.dual_coef_[0], width, count, rng=rng)
    responses = np.stack([gaussian_node(z[None], np.ones(1), width, 0).scores(windows) for z in vectors], 1)
    mean, spread = responses.mean(0), responses.std(0) + 1e-12
    linear = LinearSVC(C=1, dual=False, class_weight="balanced").fit((responses - mean) / spread, labels)
    gammas = linear.coef_[0] / spread
    return gaussian_node(vectors, gammas, width, linear.intercept_[0] - gammas @ mean)
