import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

from streamdet_train.paper.reduced_set import correlation, gaussian_kernel, reduce

WIDTH = 2e-5


@pytest.fixture(scope="module")
def svm():
    rng = np.random.default_rng(0)
    centres = rng.uniform(40, 90, (8, 30))
    groups = rng.integers(8, size=600)
    points = (centres[groups] + rng.normal(0, 20, (600, 30))).clip(0, 127)
    return SVC(gamma=WIDTH, C=1).fit(points, groups % 2), points


def quality(svm, count, **options):
    full = svm[0].support_vectors_, svm[0].dual_coef_[0], WIDTH
    return correlation(*reduce(*full, count, rng=np.random.default_rng(1), **options), *full)


def test_the_kernel_is_the_gaussian_of_bytes():
    first, second = np.random.default_rng(0).integers(0, 128, (2, 9, 256), dtype=np.uint8)
    expected = np.exp(-1e-6 * cdist(first, second, "sqeuclidean"))
    np.testing.assert_allclose(gaussian_kernel(first, second, 1e-6), expected, rtol=1e-5)


def test_more_vectors_come_nearer(svm):
    qualities = [quality(svm, count) for count in (1, 2, 8, 40)]
    assert qualities == sorted(qualities)
    assert qualities[-1] > 0.97


def test_the_reduced_svm_decides_as_the_full_one(svm):
    model, points = svm
    vectors, gammas = reduce(model.support_vectors_, model.dual_coef_[0], WIDTH, 16, rng=np.random.default_rng(1))
    scores = gaussian_kernel(points, vectors, WIDTH) @ gammas + model.intercept_
    assert vectors.shape == (16, 30)
    assert np.abs(vectors).max() <= 127 + 1e-6
    assert ((scores > 0) == model.predict(points)).mean() > 0.97


def test_clusters_are_the_better_start(svm):
    assert quality(svm, 8, steps=2) > quality(svm, 8, steps=2, start="random") + 0.1


def test_repeated_support_vectors_are_found_exactly():
    true = np.random.default_rng(0).uniform(0, 127, (2, 20))
    vectors, gammas = reduce(np.repeat(true, 10, 0), np.repeat([0.3, -0.1], 10), 1e-4, 2, rng=np.random.default_rng(0))
    np.testing.assert_allclose(vectors, true, atol=0.1)
    np.testing.assert_allclose(gammas, [3, -1], rtol=1e-2)


def test_a_small_svm_is_kept():
    vectors, gammas = reduce(np.eye(3), np.array([1, 1, -2]), 1.0, 5, rng=np.random.default_rng(0))
    assert np.array_equal(vectors, np.eye(3))
    assert gammas.tolist() == [1, 1, -2]
