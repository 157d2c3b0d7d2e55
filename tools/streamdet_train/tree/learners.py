"""Training one node, of either kind, on windows of bytes."""

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from streamdet_train.additive.pwlsgd import encoding_moments, pwlsgd
from streamdet_train.paper.reduced_set import reduce
from streamdet_train.paper.refinement import refine
from streamdet_train.recipe import NodeChoice
from streamdet_train.tree.nodes import Node, additive_node, gaussian_node

_EPOCHS = 8
_KERNEL_EXAMPLES = 500  # of each class, for the Gaussian SVM that is then reduced
_NARROWNESS = 1.5  # the kernel's width times the windows' variance
_GAUSSIAN_EPOCHS, _BATCH = 8, 256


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

    def draw() -> tuple[np.ndarray, np.ndarray]:
        batch = rng.integers(0, len(windows), _BATCH)
        return (windows[batch] - centre) * unit, labels[batch].astype(np.float32)

    steps, limits = _GAUSSIAN_EPOCHS * len(windows) // _BATCH + 100, ((-127 - centre) * unit, (127 - centre) * unit)
    moved = refine(start, signs, draw, steps=min(steps, 4000), rate=0.1, decay=0.001, limits=limits)
    rounded = np.rint(moved.vectors / unit + centre)
    change = np.square((rounded - centre) * unit, dtype=float).sum(1) - np.square(moved.vectors, dtype=float).sum(1)
    return gaussian_node(rounded, moved.gammas * np.exp(change), float(unit) ** 2, moved.bias)
