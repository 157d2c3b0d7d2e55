"""The scikit-learn estimators. Each maps a feature's training range to [0, 1] for its knots; see Note [Knots]."""

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.svm import SVC, LinearSVC
from sklearn.utils import check_random_state, check_scalar, gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from streamdet_train.additive.encodings import dense_encoding, look_up, sparse_encoding, table_of
from streamdet_train.additive.intersection import SortedSums, gram_matrix
from streamdet_train.additive.pwlsgd import pwlsgd

_FLOATS = (np.float32, np.float64)


def _check_choice(name: str, value: object, *choices: str) -> None:
    if value not in choices:
        raise ValueError(f"{name} is {value!r}, but must be one of {', '.join(choices)}")


class _Knots(BaseEstimator):
    steps: int

    def _learn_range(self, X: np.ndarray) -> None:
        check_scalar(self.steps, "steps", Integral, min_val=1)
        self.low_, self.span_ = X.min(0), np.ptp(X, axis=0)

    def _read(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=_FLOATS, reset=False)

    def _positions(self, X: np.ndarray, *, rounded: bool) -> np.ndarray:
        positions = np.subtract(X, self.low_, out=np.empty(X.shape, np.float32))
        positions /= np.where(self.span_ > 0, self.span_ / self.steps, np.inf)
        np.clip(positions, 0, self.steps, out=positions)
        return np.rint(positions, out=positions) if rounded else positions


class AdditiveEncoder(TransformerMixin, _Knots):
    """φ₁ or φ₂ (`encoding` "phi1" or "phi2") of each feature, in `steps` columns, for any linear model."""

    def __init__(self, *, encoding: str = "phi2", steps: int = 10, sparse: bool = False) -> None:
        self.encoding, self.steps, self.sparse = encoding, steps, sparse

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn each feature's range."""
        _check_choice("encoding", self.encoding, "phi1", "phi2")
        self._learn_range(validate_data(self, X, dtype=_FLOATS))
        return self

    def transform(self, X: ArrayLike) -> Any:
        """float64 (n, features × steps), a CSR matrix if `sparse`."""
        positions = self._positions(self._read(X), rounded=self.encoding == "phi1")
        return (sparse_encoding if self.sparse else dense_encoding)(positions, self.steps)


class _Additive(ClassifierMixin, _Knots):
    """More than two classes are learned one against the rest.

    After `fit`, `tables_` is (problems, features, steps + 1) and `intercept_` is (problems,).
    """

    C: float

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from examples (n, features) and their classes."""
        check_scalar(self.C, "C", Real, min_val=0, include_boundaries="neither")
        examples, labels = validate_data(self, X, y, dtype=_FLOATS)
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        if len(self.classes_) < 2:
            raise ValueError("training needs two classes or more, but the data has one class")
        self._learn_range(examples)
        wanted = self.classes_[1:] if len(self.classes_) == 2 else self.classes_
        tables, biases = zip(*self._solve(examples, [np.where(labels == one, 1, -1) for one in wanted]), strict=True)
        self.tables_, self.intercept_ = np.array(tables, np.float32), np.array(biases)
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """(n,) for two classes, positive for the second; otherwise (n, classes)."""
        scores = np.column_stack(self._sums(self._read(X))) + self.intercept_
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The best class for each example."""
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(1)]

    def _solve(self, X: np.ndarray, problems: list[np.ndarray]) -> Iterator[tuple[np.ndarray, float]]:
        raise NotImplementedError

    def _is_piecewise_constant(self) -> bool:
        return False

    def _sums(self, X: np.ndarray) -> list[np.ndarray]:
        positions = self._positions(X, rounded=self._is_piecewise_constant())
        return [look_up(table, positions) for table in self.tables_]


class IntersectionSVC(_Additive):
    """An SVM with the kernel Σᵢ min(xᵢ, yᵢ), trained by LIBSVM on the whole Gram matrix (8n² bytes).

    `evaluation` is "exact", by bisection among the sorted support vectors, or a table of `steps` pieces that are
    "linear" or "constant". It can be changed after `fit`. `support_` lists each problem's support vectors.
    """

    def __init__(self, *, C: float = 1.0, evaluation: str = "exact", steps: int = 100) -> None:
        self.C, self.evaluation, self.steps = C, evaluation, steps

    def _solve(self, X: np.ndarray, problems: list[np.ndarray]) -> Iterator[tuple[np.ndarray, float]]:
        self._is_piecewise_constant()  # refuse a wrong `evaluation` before the slow part
        X = X - self.low_  # the coefficients sum to zero, so this changes nothing but what float32 loses
        gram, knots = gram_matrix(X), np.linspace(0, self.span_, self.steps + 1)
        self.support_, self.sorted_sums_ = [], []
        for signs in problems:
            svm = SVC(C=self.C, kernel="precomputed").fit(gram, signs)
            self.support_.append(svm.support_)
            self.sorted_sums_.append(SortedSums.of(X[svm.support_], svm.dual_coef_[0]))
            yield self.sorted_sums_[-1].terms(knots), svm.intercept_[0]

    def _is_piecewise_constant(self) -> bool:
        _check_choice("evaluation", self.evaluation, "exact", "linear", "constant")
        return self.evaluation == "constant"

    def _sums(self, X: np.ndarray) -> list[np.ndarray]:
        if self.evaluation != "exact":
            return super()._sums(X)
        batches = list(gen_batches(len(X), 2048))
        return [np.hstack([one.terms(X[rows] - self.low_).sum(0) for rows in batches]) for one in self.sorted_sums_]


class AdditiveSVC(_Additive):
    """LIBLINEAR on φ₁ or φ₂ (`encoding` "phi1" or "phi2").

    The dense form approximates the intersection-kernel SVM. The `sparse` one is far smaller and faster, but its
    regulariser is the knots' own size, so it wants few `steps`. `tol` is LIBLINEAR's own default.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        encoding: str = "phi2",
        steps: int = 10,
        sparse: bool = True,
        tol: float = 0.1,
        max_iter: int = 1000,
        random_state: Any = 0,
    ) -> None:
        self.C, self.encoding, self.steps, self.sparse = C, encoding, steps, sparse
        self.tol, self.max_iter, self.random_state = tol, max_iter, random_state

    def _solve(self, X: np.ndarray, problems: list[np.ndarray]) -> Iterator[tuple[np.ndarray, float]]:
        positions = self._positions(X, rounded=self._is_piecewise_constant())
        encoded = (sparse_encoding if self.sparse else dense_encoding)(positions, self.steps)
        options = {"tol": self.tol, "max_iter": self.max_iter, "random_state": self.random_state}
        self.n_iter_ = 0
        for signs in problems:
            svm = LinearSVC(C=self.C, loss="hinge", dual=True, **options).fit(encoded, signs)
            self.n_iter_ = max(self.n_iter_, svm.n_iter_)
            yield table_of(svm.coef_, self.steps, is_sparse=self.sparse), svm.intercept_[0]

    def _is_piecewise_constant(self) -> bool:
        _check_choice("encoding", self.encoding, "phi1", "phi2")
        return self.encoding == "phi1"


class PWLSGDClassifier(_Additive):
    """The SVM of the dense φ₂, learned without storing the encoding, in `epochs` passes of stochastic descent.

    The default is enough passes to visit 40,000 examples, but at least 4 and at most 40.
    """

    def __init__(self, *, C: float = 1.0, steps: int = 15, epochs: int | None = None, random_state: Any = 0) -> None:
        self.C, self.steps, self.epochs, self.random_state = C, steps, epochs, random_state

    def _solve(self, X: np.ndarray, problems: list[np.ndarray]) -> Iterator[tuple[np.ndarray, float]]:
        epochs = min(max(40_000 // len(X), 4), 40) if self.epochs is None else self.epochs
        check_scalar(epochs, "epochs", Integral, min_val=1)
        positions, rng = self._positions(X, rounded=False), check_random_state(self.random_state)
        penalties = np.full(len(X), self.C / self.steps)  # φ₂ has the factor 1 / √steps
        for signs in problems:
            slopes, bias = pwlsgd(positions, signs, penalties, steps=self.steps, width=1, epochs=epochs, rng=rng)
            yield np.pad(slopes.T.cumsum(1), [(0, 0), (1, 0)]), bias
