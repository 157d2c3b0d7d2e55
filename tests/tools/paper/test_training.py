from dataclasses import replace

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC

from streamdet.detector import Detector
from streamdet.engine.features.haar import Haar
from streamdet.engine.model import load_model
from streamdet.errors import StreamdetError
from streamdet_train.data.jsonl import read_set
from streamdet_train.paper import fit
from streamdet_train.paper.background import path_dependent
from streamdet_train.paper.chain import Chain
from streamdet_train.paper.f_network import choose_width, fit_svm
from streamdet_train.paper.faces import Faces, central_pose
from streamdet_train.paper.g_network import measure, search_psi
from streamdet_train.paper.normaliser import Normaliser, expansion_of, kernels_in
from streamdet_train.paper.recipe import PaperRecipe, Variation
from streamdet_train.paper.reduced_set import Expansion
from streamdet_train.paper.training import Training
from streamdet_train.recipe import load_yaml
from streamdet_train.tree.poses import Cell, Place
from tests.conftest import ROOT
from tests.tools.paper.toy import draw_face, scene, write_toy

PAPER = load_yaml(ROOT / "configs" / "face-paper.yaml", PaperRecipe)


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    return Training(load_yaml(write_toy(folder), PaperRecipe), folder, folder / "work")


@pytest.fixture(scope="module")
def model_file(training):
    fit(training.data / "recipe.yaml", data=training.data, work=training.work).save(training.data / "toy.npz")
    return training.data / "toy.npz"


def test_the_shipped_recipe_has_the_papers_hierarchy(tmp_path):
    assert Training(PAPER, tmp_path, tmp_path).cells == [1, 4, 16, 64, 128, 256]


def test_a_pasted_face_is_where_its_pose_says(training):
    place = Place(Cell(x=(5, 5), y=(11, 11), octave=(0.8, 0.8), tilt=(15, 15)), 1, -1, -6, -7, 0)
    rng = np.random.default_rng(0)
    faces = Faces(read_set(training.data / "orl"), [np.full((64, 64), 235, np.uint8)], 2, Variation(), rng)
    expected = np.full((512, 512), 235, np.uint8)
    eyes = draw_face(expected, (8 * (5 + 28), 8 * (11 + 24)), 8 * 10 * 2**0.8, 15)
    pasted = faces.windows(place, Haar(cell=4, details=False), 10, rng).mean(0).reshape(16, 16)
    difference = pasted - expected.reshape(16, 32, 16, 32).mean((1, 3)) / 2
    assert np.abs(difference[6:12, 6:11]).max() < 8  # the eyes and mouth; the portraits' own rim lies outside
    np.testing.assert_allclose(central_pose(place, 10)[4:], np.ravel(np.divide(eyes, 8) - [28, 24]))


def rings(count, rng):
    points = rng.integers(0, 128, (count, 2), dtype=np.uint8)
    inside = np.hypot(*(points - 64.0).T) // 22 == 1
    return points[inside], points[~inside]


def test_chunking_gives_the_svm_of_all_the_examples():
    rng = np.random.default_rng(0)
    faces, background = rings(1500, rng)
    node = fit_svm(faces, background, 1e-3, msgspec.structs.replace(PAPER.f_network, batch=200, rounds=20), rng)
    points, labels = np.r_[faces, background], np.arange(1500) < len(faces)
    expected = SVC(C=PAPER.f_network.penalty, gamma=1e-3).fit(points, labels).decision_function(points)
    assert np.abs(node.scores(points) - expected).mean() < 0.05


def test_cross_validation_rejects_widths_that_underfit_or_overfit():
    rng = np.random.default_rng(0)
    width = choose_width(*rings(400, rng), msgspec.structs.replace(PAPER.f_network, widths=[0.001, 10, 1e5]), rng)
    assert width == pytest.approx(10 / (4 * 128**2 / 12), rel=0.15)


@given(seed=st.integers(0, 999), contrast=st.integers(1, 100), size=st.sampled_from([64, 256, 1024]))
def test_a_normalised_node_scores_as_its_expansion_does_whatever_is_around_the_mask(seed, contrast, size):
    rng = np.random.default_rng(seed)
    normaliser, windows = Normaliser(rng.random(size) < 0.6), rng.integers(0, contrast, (20, size), np.uint8)
    vectors = normaliser.points(rng.integers(0, 128, (5, size), np.uint8))
    expansion = Expansion(vectors, rng.normal(size=5), 0.7, 0.3)
    node = normaliser.node(expansion)
    scores, points = node.scores(windows), normaliser.points(windows)
    assert scores == pytest.approx(expansion.scores(points), abs=0.02)
    assert scores == pytest.approx(expansion_of(node).scores(points), abs=1e-4)
    assert scores == pytest.approx(node.scores(np.where(normaliser.mask, windows + 27, 99).astype(np.uint8)))


def test_a_leafs_mask_covers_its_face_and_little_else(training):
    place = training.poses.places[-1]
    mask = Normaliser.of(place, 2, 10).mask.reshape(32, 32)
    x, y, width, height, *eyes = central_pose(place, 10)
    for point in (x, y + height / 4), eyes[:2], eyes[2:]:
        assert mask[int(point[1] / 2 - place.row), int(point[0] / 2 - place.column)]
    assert 0.7 < 4 * mask.sum() / (width * height) < 1.1


def test_g_nodes_have_the_designed_size_and_conserve_faces_and_no_more(training):
    for depth, level in enumerate(training.levels):
        for node, (_, faces, _) in zip(level.graded, training.examples(training.levels[:depth]), strict=True):
            assert kernels_in(node) == training.counts[depth]
            assert 1 - node.passes(faces).mean() <= 0.01 < (node.scores(faces) <= node.threshold).mean()


def test_path_dependent_background_has_passed_the_ancestors(training):
    nodes = [node for level in training.levels[:3] for node in level.graded]
    found = path_dependent(training.scenes, training.cutter, nodes, 50, np.random.default_rng(0))
    assert len(found) == 2  # one for each tilt, which reads the same window as its parent
    assert all(0 < len(windows) <= 50 and nodes[-1].passes(windows).all() for windows in found)


def test_measured_cost_is_the_engines(training):
    nodes, image = training.graded_nodes, scene(np.random.default_rng(5))
    model = training.model_of(nodes)
    cells = model.features.compute(image, training.cutter.margin)
    _, work = model.tree.walk(cells, 2, np.ones((10, 10), bool), 0.0)
    rates, cost = measure(training.cutter, nodes, training.cutter.cut(cells, *np.indices((10, 10)).reshape(2, -1)))
    assert cost == pytest.approx(work[..., 0].mean())
    assert rates[0] == pytest.approx((work[..., 1] > 1).mean())


def test_the_search_finds_the_psi_that_the_rates_follow():
    cells = [1, 4, 16, 64, 128, 256]
    recipe = msgspec.structs.replace(PAPER.psi_search, sizes=list(range(2, 200, 2)))
    truth = Chain.from_psi(cells, (0.1375, 0.5))
    trials = search_psi(cells, [1400] * 6, 0.01, recipe, lambda counts: truth.conditional_rates(counts).tolist())
    assert trials[0].psi == pytest.approx((0.1375, 0.5))
    assert trials[0].error == pytest.approx(0, abs=1e-9)


def test_the_model_finds_faces_and_their_poses(model_file):
    detector, rng, right = Detector(model_file, threshold=0.01), np.random.default_rng(9), 0
    for _ in range(30):
        image, distance, tilt = scene(rng, 200), rng.uniform(12, 40), rng.choice([-12, 12])
        eyes = draw_face(image, rng.uniform(70, 130, 2), distance, tilt)
        for best in detector.detect(image)[:1]:
            right += np.abs(np.subtract(best.eyes, eyes)).max() < 0.3 * distance and best.tilt * tilt > 0
    assert right >= 24


def test_the_default_threshold_leaves_background_empty(model_file):
    detector, rng = Detector(model_file), np.random.default_rng(9)
    assert sum(len(detector.detect(scene(rng))) for _ in range(20)) <= 2


def test_a_run_that_was_stopped_resumes_to_the_same_model(training, model_file):
    for path in training.work.iterdir():
        if not path.name.startswith(("level1", "level2", "level3")):
            path.unlink()
    again, first = replace(training).model(), load_model(model_file)
    assert again.header.calibration == first.header.calibration
    assert all(map(np.array_equal, again.tree.classifiers, first.tree.classifiers))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"faces": "backgrounds"}, "faces with eyes"),
        ({"backgrounds": "orl"}, "pictures without faces"),
        ({"faces": "absent"}, "no such file"),
    ],
)
def test_unsuitable_data_is_named(training, change, message):
    with pytest.raises(StreamdetError, match=message):
        replace(training, recipe=msgspec.structs.replace(training.recipe, **change)).model()


def test_a_bound_that_no_psi_meets_is_named():
    with pytest.raises(StreamdetError, match="false_alarms"):
        search_psi([1, 4], [10, 10], 1e-9, PAPER.psi_search, list)
