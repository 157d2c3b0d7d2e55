"""The f-network's nodes: ordinary Gaussian SVMs, with as many support vectors as they need (section 4.1)."""

import numpy as np
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.svm import SVC

from streamdet_train.paper.recipe import FreeRecipe
from streamdet_train.paper.reduced_set import Expansion, gaussian_kernel, squared_distances

_SETTLED = 0.02  # new margin violators, as a share of the support vectors, that are not worth another round


def choose_width(faces: np.ndarray, background: np.ndarray, recipe: FreeRecipe, rng: np.random.Generator) -> float:
    """The recipe's width that does best in 3-fold cross-validation on a sample.

    The folds are runs of `faces`, so the poses of one portrait, and the portraits of one person, stay together.
    """
    faces, background = _some(faces, recipe.batch // 2, rng), _some(background, recipe.batch, rng)
    sample, labels = np.concatenate([faces, background]), np.repeat([1, -1], [len(faces), len(background)])
    distances = squared_distances(sample, sample)
    widths = np.array(recipe.widths) / max(float(distances.mean()), 1e-6)
    svm, folds = SVC(C=recipe.penalty, kernel="precomputed"), StratifiedKFold(3)
    scores = [cross_val_score(svm, np.exp(-float(width) * distances), labels, cv=folds).mean() for width in widths]
    return float(widths[np.argmax(scores)])


def fit_svm(
    faces: np.ndarray, background: np.ndarray, width: float, recipe: FreeRecipe, rng: np.random.Generator
) -> Expansion:
    """The SVM of the recipe's number of `faces` and all the `background`, found by chunking.

    Each round solves for a working set: the last support vectors, and a batch of the points inside their margin.
    """
    faces = _some(faces, recipe.faces, rng)
    points, labels = np.concatenate([faces, background]), np.repeat([1, -1], [len(faces), len(background)])
    working = np.concatenate([_some(np.flatnonzero(labels == sign), recipe.batch // 2, rng) for sign in (1, -1)])
    for rounds_left in reversed(range(recipe.rounds)):
        gram = gaussian_kernel(points[working], points[working], width)
        svm = SVC(C=recipe.penalty, kernel="precomputed").fit(gram, labels[working])
        support = working[svm.support_]
        expansion = Expansion(points[support], svm.dual_coef_[0], width, float(svm.intercept_[0]))
        if not rounds_left:
            break
        inside = np.setdiff1d(np.flatnonzero(labels * expansion.scores(points) < 1 - svm.tol), working)
        if len(inside) <= _SETTLED * len(support):
            break
        working = np.r_[support, _some(inside, recipe.batch, rng)]
    return expansion


def _some(rows: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `most` random rows, in their order."""
    return rows[np.sort(rng.permutation(len(rows))[:most])]
