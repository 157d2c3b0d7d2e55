from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdet.engine.features.gradients import Gradients
from streamdet_train.recipe import NodeChoice
from streamdet_train.tree.learners import learn_node
from streamdet_train.tree.nodes import additive_node
from streamdet_train.tree.poses import Cell, PoseTree
from streamdet_train.tree.windows import Patches

PAPER = [["position"]] * 3 + [["tilt"], ["scale"]]


def test_the_papers_tree_has_its_cells_and_shifted_ones_share_a_classifier():
    tree = PoseTree(Cell(), PAPER, window=(16, 16), cell=4)
    assert list(Counter(place.depth for place in tree.places).values()) == [1, 4, 16, 64, 128, 256]
    assert [len(tree.classifiers_at(depth)) for depth in range(1, 7)] == [1, 1, 1, 4, 8, 16]


@given(st.lists(st.sampled_from(["position", "scale", "tilt", "view"]), max_size=3))
def test_a_split_puts_each_pose_in_one_cell(splits):
    poses = np.random.default_rng(0).uniform(*Cell().bounds.T, (100, 5))
    assert (sum(cell.holds(poses) for cell in Cell().split(splits)) == 1).all()


@given(st.floats(0, 0.5))
def test_a_threshold_loses_no_more_than_it_may(loss):
    windows = np.random.default_rng(0).integers(0, 128, (200, 30), np.uint8)
    lost = 1 - additive_node(np.ones((1, 30)), 127, 0).conserving(windows, loss).passes(windows).mean()
    assert loss - 0.03 <= lost <= loss + 1e-9


def test_a_training_patch_is_what_the_search_reads_in_a_larger_picture():
    cutter = Patches(Gradients(cell=4, orientations=6, signed=True), PoseTree(Cell(), PAPER, window=(9, 6), cell=4))
    height, width = cutter.tile
    scene = np.random.default_rng(0).integers(0, 256, (height + 64, width + 64), np.uint8)
    alone = cutter.of_tiles(([scene[32:-32, 32:-32].copy()], [None]))
    rows, columns = (np.array([side // 32]) for side in scene.shape)
    assert np.array_equal(alone, cutter.cut(cutter.features.compute(scene, cutter.margin), rows, columns))


@pytest.mark.parametrize(
    ("kind", "size", "separates"), [("additive", 1, False), ("additive", 4, True), ("gaussian", 4, True)]
)
def test_only_nonlinear_nodes_tell_the_middle_from_the_ends(kind, size, separates):
    rng = np.random.default_rng(0)
    middle = rng.integers(50, 78, (600, 8), np.uint8)
    ends = (rng.integers(0, 30, (600, 8)) + 97 * rng.integers(0, 2, (600, 8))).astype(np.uint8)
    node = learn_node(NodeChoice(kind, size), middle[:400], ends[:400], penalty=1, rng=rng)
    assert (node.conserving(middle[400:], 0.01).passes(ends[400:]).mean() < 0.05) == separates
