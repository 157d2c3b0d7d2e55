"""Maji and Berg's tables: accuracy and training time for each way to learn an additive classifier."""

from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV
from sklearn.svm import LinearSVC
from tqdm import tqdm

from streamdet.engine.features.gradients import Gradients
from streamdet_train.additive import AdditiveSVC, IntersectionSVC, PWLSGDClassifier, spatial_pyramid
from streamdet_train.reproduce.page import Page, timed
from streamdet_train.reproduce.pedestrians import Crops, daimler_crops, inria_crops

_KERNEL = "intersection kernel, LIBSVM"
_PENALTIES, _STEPS = [0.01, 0.03, 0.1, 0.3, 1], [3, 5, 10]
_TUNING_EXAMPLES = 3000

# The paper's accuracy and seconds on Daimler, then its training time on INRIA with HOG and with the pyramid.
_PUBLISHED = {
    "linear, LIBLINEAR": ("72.98", "1.89", "–", "20.12"),
    _KERNEL: ("89.05", "363", "over 10,800", "8,880"),
    "φ₁, LIBLINEAR": ("85.71", "2.98", "35.52", "121.81"),
    "φ₂, LIBLINEAR": ("88.80", "1.86", "22.45", "26.76"),
    "φ₂, PWLSGD": ("89.25", "3.18", "99.85", "76.12"),
}


class _Result(NamedTuple):
    model: Any
    settings: str
    accuracy: float  # percent; the mean of both classes'
    seconds: float


def write_daimler(page: Page, test: Path) -> None:
    """The block `daimler`."""
    crops = [daimler_crops(test / "daimler_crops", part) for part in ("train_set", "test_set")]
    results = _compare(*(_examples(part, cell=4, levels=4) for part in crops))
    rows = [
        [name, result.settings, f"{result.accuracy:.1f} ({paper[0]})", f"{result.seconds:.3f} ({paper[1]})"]
        for (name, result), paper in zip(results.items(), _PUBLISHED.values(), strict=True)
    ]
    page.table("daimler", ["Method", "Chosen", "Accuracy, %", "Training, seconds"], rows)


def write_inria(page: Page, data: Path, test: Path, work: Path, examples: int) -> None:
    """The blocks `inria` and `evaluation`."""
    rng = np.random.default_rng(0)
    training = inria_crops(data / "inria_train", work, examples // 5, examples - examples // 5, rng)
    testing = inria_crops(test / "inria_test", work, examples // 10, examples // 4, rng)
    rows = []
    for title, levels, column in (("HOG", 1, 2), ("pyramid", 4, 3)):
        learned, (features, labels) = (_examples(crops, cell=8, levels=levels) for crops in (training, testing))
        results = _compare(learned, (features, labels))
        for name, result in results.items():
            seconds, gain = (
                f"{result.seconds:.2f} ({_PUBLISHED[name][column]})",
                results[_KERNEL].seconds / result.seconds,
            )
            size = f"{title}, {len(learned[0]):,} × {features.shape[1]:,}"
            rows.append([size, name, result.settings, f"{result.accuracy:.2f}", seconds, f"{gain:.0f}×"])
    page.table(
        "inria", ["Features", "Method", "Chosen", "Accuracy, %", "Training, seconds", "Faster than the kernel"], rows
    )
    _evaluation(page, results[_KERNEL].model, learned[0], features, labels)


def _evaluation(
    page: Page, svm: IntersectionSVC, learned: np.ndarray, features: np.ndarray, labels: np.ndarray
) -> None:
    exact, rows = svm.decision_function(features), []
    vectors, some = learned[svm.support_[0]], features[:50]
    _, seconds = timed(lambda: [np.minimum(vectors, example).sum(1) for example in some])
    rows.append(
        [f"the kernel with each of {len(vectors):,} support vectors", f"{1e6 * seconds / len(some):,.0f}", "", ""]
    )
    for evaluation in ("exact", "linear", "constant"):
        scores, seconds = timed(partial(svm.set_params(evaluation=evaluation).decision_function, features))
        name = "exact, by bisection" if evaluation == "exact" else f"a table of {svm.steps} {evaluation} pieces"
        accuracy, error = balanced_accuracy_score(labels, scores > 0), np.abs(scores - exact).mean()
        rows.append([name, f"{1e6 * seconds / len(features):.1f}", f"{error:.4f}", f"{100 * accuracy:.2f}"])
    page.table("evaluation", ["Evaluation", "µs an example", "Mean error of the score", "Accuracy, %"], rows)


def _examples(crops: Crops, *, cell: int, levels: int) -> tuple[np.ndarray, np.ndarray]:
    return spatial_pyramid(
        crops.images, Gradients(cell=cell, orientations=9, signed=False), levels=levels
    ), crops.labels


def tuned_methods(
    features: np.ndarray, labels: np.ndarray, penalties: list[float], steps: list[int], folds: Any
) -> list[tuple[str, Any, str]]:
    """The paper's five methods: each one's name, its estimator with the settings that do best in `folds`, and those."""
    methods = [
        LinearSVC(loss="hinge", dual=True, tol=0.1, random_state=0),
        IntersectionSVC(),
        AdditiveSVC(encoding="phi1"),
        AdditiveSVC(encoding="phi2"),
        PWLSGDClassifier(steps=8),
    ]
    tuned = []
    for name, method in zip(_PUBLISHED, tqdm(methods, "tuning", disable=None, leave=False), strict=True):
        grid = {"C": penalties, "steps": steps} if isinstance(method, AdditiveSVC) else {"C": penalties}
        search = GridSearchCV(method, grid, scoring="balanced_accuracy", cv=folds, refit=False).fit(features, labels)
        settings = ", ".join(f"{key} {value:g}" for key, value in search.best_params_.items())
        tuned.append((name, method.set_params(**search.best_params_), settings))
    return tuned


def _compare(training: tuple[np.ndarray, np.ndarray], testing: tuple[np.ndarray, np.ndarray]) -> dict[str, _Result]:
    """Each method, with the settings that do best in 3-fold cross-validation on a part of `training`."""
    (features, labels), results = (array[:: -(-len(array) // _TUNING_EXAMPLES)] for array in training), {}
    for name, method, settings in tuned_methods(features, labels, _PENALTIES, _STEPS, 3):
        model, seconds = timed(partial(method.fit, *training))
        accuracy = balanced_accuracy_score(testing[1], model.predict(testing[0]))
        results[name] = _Result(model, settings, 100 * accuracy, seconds)
    return results
