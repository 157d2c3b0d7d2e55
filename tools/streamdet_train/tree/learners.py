"""Training one node, of either kind, on windows of bytes."""

import numpy as np
from scipy.special import expit
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from streamdet_train.additive.pwlsgd import encoding_moments, pwlsgd
from streamdet_train.paper.reduced_set import reduce
from streamdet_train.recipe import NodeChoice
from streamdet_train.tree.nodes import Node, additive_node, gaussian_node

_EPOCHS = 8
_KERNEL_EXAMPLES = 500  # of each class, for the Gaussian SVM that is then reduced
_NARROWNESS = 1.5  # the kernel's width times the windows' variance
_GAUSSIAN_EPOCHS, _BATCH, _DECAY = 8, 256, 0.001


def learn_node(
    choice: NodeChoice, objects: np.ndarray, background: np.ndarray, *, penalty: float, rng: np.random.Generator
) -> Node:
    """An SVM that scores `objects` above `background`."""
    windows = np.concatenate([objects, background])
    labels = np.r_[np.ones(len(objects)), -np.ones(len(background))]
    if choice.kind == "additive":
        return _additive(windows, labels, choice.size, penalty, rng)
    return _gaussian(windows, labels, choice.size, rng)


def _additive(windows: np.ndarray, labels: np.ndarray, segments: int, penalty: float, rng: np.random.Generator) -> Node:
    """A piecewise linear SVM (Maji and Berg, 2009), in which both classes weigh the same."""
    some = windows[rng.integers(0, len(windows), 200)]
    width = 127 if segments == 1 else max(int(np.ceil(np.quantile(some, 0.997) / segments)), 1)
    _, variance = encoding_moments(windows, segments, width)
    shares = np.where(labels > 0, (labels > 0).mean(), (labels < 0).mean())
    penalties = penalty / (variance * shares)
    slopes, bias = pwlsgd(windows, labels, penalties, steps=segments, width=width, epochs=_EPOCHS, rng=rng)
    return additive_node(slopes, width, bias)


def _gaussian(windows: np.ndarray, labels: np.ndarray, count: int, rng: np.random.Generator) -> Node:
    """A Gaussian SVM on a sample, reduced to `count` virtual vectors, which are then moved to suit every window."""
    chosen = np.concatenate([rng.permutation(np.flatnonzero(labels == sign))[:_KERNEL_EXAMPLES] for sign in (1, -1)])
    centre = windows[chosen].mean(0, dtype=np.float32)
    unit = np.float32(np.sqrt(_NARROWNESS / max(windows[chosen].var(0).sum(), 1e-6)))
    sample = (windows[chosen] - centre) * unit  # in these units the kernel's width is 1
    machine = SVC(C=5, kernel="precomputed").fit(rbf_kernel(sample, gamma=1), labels[chosen])
    start, signs = reduce(
        sample[machine.support_], machine.dual_coef_[0], 1.0, min(count, len(machine.support_)), rng=rng
    )

    # A vector's own length is left out of the kernel while it moves, and is put into its weight at the end.
    vectors, gammas, bias = start.astype(np.float32), np.sign(signs).astype(np.float32) / 10, np.zeros(1, np.float32)
    rates = (0.1 / np.sqrt(windows.shape[1]), 0.02, 0.02)
    movers = [_Adam(values, rate) for values, rate in zip((vectors, gammas, bias), rates, strict=True)]
    steps = min(_GAUSSIAN_EPOCHS * len(windows) // _BATCH + 100, 4000)
    for step in range(steps):
        batch = rng.integers(0, len(windows), _BATCH)
        x, y = (windows[batch] - centre) * unit, labels[batch].astype(np.float32)
        responses = np.exp(2 * (x @ vectors.T) - np.einsum("ij,ij->i", x, x)[:, None] + _NARROWNESS)
        slopes = -y * expit(-y * (responses @ gammas + bias)) / _BATCH  # of the logistic loss
        gradients = ((2 * responses * gammas * slopes[:, None]).T @ x, slopes @ responses, slopes.sum(keepdims=True))
        left = 1 - step / steps
        for mover, gradient in zip(movers, gradients, strict=True):
            mover.step(gradient, left)
        vectors *= 1 - _DECAY * left
        np.clip(vectors, (-127 - centre) * unit, (127 - centre) * unit, out=vectors)
    rounded = np.rint(vectors / unit + centre)
    lengths = np.square((rounded - centre) * unit, dtype=float).sum(1)
    return gaussian_node(rounded, gammas * np.exp(lengths + _NARROWNESS), float(unit) ** 2, float(bias[0]))


class _Adam:
    """Moves an array down its gradients (Kingma and Ba, 2015), with each step's size averaged over a row."""

    def __init__(self, values: np.ndarray, rate: float) -> None:
        self._values, self._rate, self._steps = values, rate, 0
        self._mean, self._power = np.zeros_like(values), np.zeros((len(values), 1), np.float32)

    def step(self, gradient: np.ndarray, share: float) -> None:
        rows = gradient.reshape(len(gradient), -1)
        self._steps += 1
        self._mean *= 0.9
        self._mean += gradient
        self._power += (np.einsum("ij,ij->i", rows, rows)[:, None] / rows.shape[1] - self._power) / min(
            self._steps, 200
        )
        size = np.float32(0.1 * self._rate * share) / (np.sqrt(self._power) + np.float32(1e-12))
        self._values -= (self._mean.reshape(rows.shape) * size).reshape(gradient.shape)
