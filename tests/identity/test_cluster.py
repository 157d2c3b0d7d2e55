import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

from streamdet.identity.cluster import cluster


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def people(random, count, tracks, noise):
    truth = random.integers(count, size=tracks)
    return truth, unit(random.normal(size=(count, 128))[truth] + noise * random.normal(size=(tracks, 128)))


def same(labels):
    return labels[:, None] == labels


@pytest.mark.parametrize("seed", range(10))
def test_it_is_average_linkage(seed):
    _, vectors = people(np.random.default_rng(seed), 30, 90, 1.1)
    expected = fcluster(linkage(vectors, "average", "cosine"), 1 - 0.42, "distance")
    assert 30 < expected.max() < 80
    assert (same(cluster(vectors, [], lambda count: 0.42)) == same(expected)).all()


@pytest.mark.parametrize("seed", range(10))
def test_pairs_that_must_stay_apart_do(seed):
    random = np.random.default_rng(seed)
    _, vectors = people(random, 3, 60, 0.3)
    apart = [tuple(random.choice(60, 2, replace=False).tolist()) for _ in range(40)]
    labels = cluster(vectors, apart, lambda count: 0.5, leeway=0.1)
    assert all(labels[first] != labels[second] for first, second in apart)
    assert len(set(labels)) < 15


def test_a_person_is_joined_across_many_tight_bunches_and_tiles():
    random = np.random.default_rng(0)
    truth, studios = people(random, 4, 60, 0.6)
    vectors = unit(np.tile(studios, (40, 1)) + 0.01 * random.normal(size=(2400, 128)))
    assert (same(cluster(vectors, [], lambda count: 0.5)) == same(np.tile(truth, 40))).all()


def test_the_threshold_follows_the_number_of_clusters():
    _, looks = people(np.random.default_rng(0), 1, 2, 1.0)
    labels = cluster(np.repeat(looks, 10, axis=0), [], lambda count: 0.9 if count > 5 else 0.3)
    assert len(set(labels)) == 1


def test_a_cluster_that_regains_its_length_takes_in_a_fainter_member():
    vectors = np.array([[0.8, 0.6, 0, 0], [0.8, -0.6, 0, 0], [0.32, 0, 0, 0]])
    assert [len(set(cluster(vectors, [], lambda count: 0.27, regain))) for regain in (0, 0.5)] == [2, 1]


@pytest.mark.parametrize(
    ("face", "members", "apart", "joins"),
    [
        ([0.35, 0.1, 0], 3, [], True),
        ([0.25, 0, 0], 3, [], False),  # beyond the leeway
        ([0.35, 0.28, 0], 3, [], False),  # too like the other person
        ([0.35, 0.1, 0], 2, [], False),  # neither is well known
        ([0.35, 0.1, 0], 3, [(0, 2)], False),
    ],
)
def test_a_faint_face_joins_a_well_known_person_who_has_no_rival(face, members, apart, joins):
    labels = cluster(np.array([face, *np.eye(3)[:2].repeat(members, 0)]), apart, lambda count: 0.4, leeway=0.1)
    assert same(labels)[0, 1] == joins and len(set(labels)) == 3 - joins


@pytest.mark.parametrize("count", [0, 1, 3])
def test_vectors_of_nothing_stay_alone(count):
    assert cluster(np.zeros((count, 128)), [], lambda count: 0.3).tolist() == list(range(count))
