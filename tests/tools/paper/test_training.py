from dataclasses import replace

import msgspec
import numpy as np
import pytest
from sklearn.svm import SVC

from streamdet.detector import Detector
from streamdet.engine.model import load_model
from streamdet.errors import StreamdetError
from streamdet_train.data.jsonl import read_set
from streamdet_train.paper import fit
from streamdet_train.paper.chain import Chain
from streamdet_train.paper.examples import Faces, central_pose
from streamdet_train.paper.f_network import choose_width, fit_svm
from streamdet_train.paper.g_network import measure, search_psi
from streamdet_train.paper.recipe import PaperRecipe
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
    faces = Faces(read_set(training.data / "orl"), [np.full((64, 64), 235, np.uint8)], 10, np.random.default_rng(0))
    expected = np.full((512, 512), 235, np.uint8)
    eyes = draw_face(expected, (8 * (5 + 28), 8 * (11 + 24)), 8 * 10 * 2**0.8, 15)
    pasted = faces.windows(place, 2, np.random.default_rng(0)).mean(0).reshape(16, 16)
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


def test_g_nodes_conserve_the_faces_of_f_and_no_more(training):
    for depth, level in enumerate(training.free_levels, 1):
        for node, faces in zip(training.graded_level(depth, 4), level.accepted, strict=True):
            assert len(node.vectors) == 4
            assert 1 - node.passes(faces).mean() <= 0.01 < (node.scores(faces) <= node.threshold).mean()


def test_measured_cost_is_the_engines(training):
    nodes, image = training.graded_nodes([4] * 5), scene(np.random.default_rng(5))
    model = training.model_of(nodes)
    cells = model.features.compute(image, training.cutter.margin)
    _, work = model.tree.walk(cells, 4, np.ones((10, 10), bool), 0.0)
    rates, cost = measure(training.cutter, nodes, training.cutter.cut(cells, *np.indices((10, 10)).reshape(2, -1)))
    assert cost == pytest.approx(work[..., 0].mean())
    assert rates[0] == pytest.approx((work[..., 1] > 1).mean())


def test_the_search_finds_the_psi_that_the_rates_follow():
    cells = [1, 4, 16, 64, 128, 256]
    recipe = msgspec.structs.replace(PAPER.g_network, sizes=list(range(2, 200, 2)))
    truth = Chain.from_psi(cells, (0.1375, 0.5))
    trials = search_psi(cells, [1400] * 6, recipe, lambda counts: truth.conditional_rates(counts).tolist())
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
        if not path.name.startswith(("f1", "f2", "f3", "g1")):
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
        search_psi([1, 4], [10, 10], msgspec.structs.replace(PAPER.g_network, false_alarms=1e-9), list)
