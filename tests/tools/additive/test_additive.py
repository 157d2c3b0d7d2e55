import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from streamdet.engine.features.gradients import Gradients
from streamdet_train.additive import AdditiveEncoder, AdditiveSVC, IntersectionSVC, PWLSGDClassifier, spatial_pyramid
from streamdet_train.additive.encodings import dense_encoding, look_up, sparse_encoding, table_of
from streamdet_train.additive.intersection import SortedSums, gram_matrix

CLASSIFIERS = [
    IntersectionSVC(),
    IntersectionSVC(evaluation="constant"),
    AdditiveSVC(),
    AdditiveSVC(encoding="phi1", sparse=False),
    PWLSGDClassifier(),
]


def intersection(first, second):
    return np.minimum(first[:, None], second).sum(2)


def ball(count, seed):
    """Points labelled by their distance from the middle: additive, and hopeless for a linear classifier."""
    points = np.random.default_rng(seed).random((count, 5))
    points[:2] = [[0], [1]]
    return points, ((points - 0.5) ** 2).sum(1) < 0.4


@parametrize_with_checks([*CLASSIFIERS, AdditiveEncoder(), AdditiveEncoder(encoding="phi1", sparse=True)])
def test_scikit_learns_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # one check is skipped without it
    check(estimator)


@pytest.mark.parametrize(
    ("encoding", "sparse", "expected"),
    [
        ("phi1", False, [1, 1, 1, 0, 0, 0]),
        ("phi2", False, [1, 1, 1, 0.25, 0, 0]),
        ("phi1", True, [0, 0, 1, 0, 0, 0]),
        ("phi2", True, [0, 0, 0.75, 0.25, 0, 0]),
    ],
)
def test_the_encodings(encoding, sparse, expected):
    encoded = AdditiveEncoder(encoding=encoding, steps=6, sparse=sparse).fit([[0], [6]]).transform([[3.25]])
    if sparse:
        assert encoded.nnz == np.count_nonzero(expected)
    np.testing.assert_allclose((encoded.toarray() if sparse else encoded)[0] * np.sqrt(6), expected, atol=1e-6)


@pytest.mark.parametrize(("encoding", "error"), [("phi1", 1 / 20), ("phi2", 1 / 40)])
def test_products_of_encodings_approximate_min(encoding, error):
    values = np.linspace(0, 1, 201)[:, None]
    encoded = AdditiveEncoder(encoding=encoding, steps=10).fit_transform(values)
    assert np.abs(encoded @ encoded.T - intersection(values, values)).max() == pytest.approx(error, abs=1e-5)


@given(steps=st.integers(1, 20), features=st.integers(1, 9), seed=st.integers(0, 99))
def test_dense_sparse_and_table_agree(steps, features, seed):
    rng = np.random.default_rng(seed)
    positions = rng.uniform(-1, steps + 1, (12, features)).clip(0, steps).astype(np.float32)
    weights = rng.normal(size=(features, steps))
    expected, sums = dense_encoding(positions, steps) @ weights.ravel(), weights.cumsum(1).ravel()
    np.testing.assert_allclose(sparse_encoding(positions, steps) @ sums, expected, atol=1e-5)
    for table in table_of(weights, steps, is_sparse=False), table_of(sums, steps, is_sparse=True):
        np.testing.assert_allclose(look_up(table, positions), expected, atol=1e-5)


@given(count=st.integers(1, 300), features=st.integers(1, 9))
def test_the_gram_matrix_and_sorted_sums_are_the_kernels(count, features):
    rng = np.random.default_rng(count)
    vectors, examples = rng.integers(0, 9, (count, features)), rng.integers(-2, 24, (20, features)) / 2
    alphas = rng.normal(size=count)
    assert np.array_equal(gram_matrix(vectors), intersection(vectors, vectors))
    sums = SortedSums.of(vectors, alphas).terms(examples).sum(0)
    np.testing.assert_allclose(sums, intersection(examples, vectors) @ alphas, atol=1e-9)


def test_exact_evaluation_is_the_svm_and_tables_come_near():
    (points, labels), (fresh, _) = ball(300, 0), ball(200, 1)
    expected = SVC(kernel=intersection).fit(points, labels).decision_function(fresh)
    model = IntersectionSVC().fit(points, labels)
    exact, linear, constant = (
        np.abs(model.set_params(evaluation=evaluation).decision_function(fresh) - expected).mean()
        for evaluation in ("exact", "linear", "constant")
    )
    assert exact < 1e-3 < linear < constant < 0.15


@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
def test_a_curved_boundary_is_learned(model):
    assert model.fit(*ball(2000, 0)).score(*ball(1000, 1)) > 0.9


def test_pwlsgd_minimises_the_loss_with_the_tridiagonal_regulariser():
    points, labels = ball(400, 0)
    steps = 8

    def objective(table, scores):
        tridiagonal = 2 * np.eye(steps) - np.eye(steps, k=1) - np.eye(steps, k=-1)
        tridiagonal[-1, -1] = 1
        roughness = steps * np.einsum("ij,jk,ik", table[:, 1:], tridiagonal, table[:, 1:])
        return roughness / 2 + np.maximum(1 - np.where(labels, scores, -scores), 0).sum()

    encoded = AdditiveEncoder(steps=steps).fit_transform(points)
    best = SVC(kernel="linear", tol=1e-6).fit(encoded, labels)
    least = objective(table_of(best.coef_, steps, is_sparse=False), best.decision_function(encoded))
    model = PWLSGDClassifier(steps=steps, epochs=200).fit(points, labels)
    assert objective(model.tables_[0], model.decision_function(points)) == pytest.approx(least, rel=0.01)


@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
def test_a_constant_feature_and_values_out_of_range_are_harmless(model):
    points, labels = ball(200, 0)
    points[:, 0] = 7
    model.fit(points, labels)
    far, edge = model.decision_function([[-50, 9, -9, 0.5, 0.5], [7, 1, 0, 0.5, 0.5]])
    assert far == pytest.approx(edge)


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (AdditiveSVC(encoding="phi3"), "encoding"),
        (AdditiveEncoder(steps=0), "steps"),
        (IntersectionSVC(evaluation="fast"), "evaluation"),
        (PWLSGDClassifier(epochs=0), "epochs"),
        (PWLSGDClassifier(C=0), "C"),
    ],
)
def test_a_bad_setting_is_named(model, name):
    with pytest.raises(ValueError, match=name):
        model.fit(*ball(20, 0))


def test_each_pyramid_level_pools_the_engines_cells():
    crops = np.random.default_rng(0).integers(0, 256, (3, 32, 16), dtype=np.uint8)
    gradients = Gradients(cell=4, orientations=6, signed=False)
    fine, middle, coarse = np.split(spatial_pyramid(crops, gradients, levels=3)[2], [32 * 6, 40 * 6])
    cells = (gradients.compute(crops[2], 0) / 127) ** 2
    np.testing.assert_allclose(fine, cells.ravel(), rtol=1e-5)
    np.testing.assert_allclose(middle, cells.reshape(4, 2, 2, 2, 6).mean((1, 3)).ravel(), rtol=1e-5)
    np.testing.assert_allclose(coarse, cells.reshape(2, 16, 6).mean(1).ravel(), rtol=1e-5)
    with pytest.raises(ValueError, match="multiples of 32"):
        spatial_pyramid(crops, gradients, levels=4)
