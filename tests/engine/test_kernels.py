"""The other kernels against their NumPy twins."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdet.engine.contrast import add_colour, standardise
from streamdet.engine.crops import plane_of, sample_crop
from streamdet.engine.features.gradients import Gradients
from streamdet.engine.nms import unstacked, weighted_nms
from streamdet.engine.pyramid import Pyramid
from streamdet.engine.scratch import scratch
from streamdet.rows import COLUMNS, as_rows
from streamdet_train.scoring import overlaps
from streamdet_train.tree.nodes import additive_node, gaussian_node
from streamdet_train.tree.poses import Cell, PoseTree
from tests.engine import twins

SEEDS = st.integers(0, 2**32 - 1)


@given(SEEDS, st.integers(1, 60), st.integers(3, 60), st.sampled_from([2, 4, 8]), st.integers(3, 9), st.booleans())
def test_gradients(seed, height, width, cell, orientations, signed):
    image = np.random.default_rng(seed).integers(0, 256, (height, width), np.uint8)
    cells = Gradients(cell=cell, orientations=orientations, signed=signed, soft=seed % 2).compute(image, 1)
    expected = np.pad(twins.gradients(image, cell, orientations, signed, seed % 2), [(1, 1), (1, 1), (0, 0)])
    assert np.abs(cells - expected).max() <= 1


@given(
    SEEDS,
    st.floats(-50, 150),
    st.floats(-50, 100),
    st.tuples(*[st.floats(0.1, 9)] * 2),
    st.sampled_from([np.s_[:], np.s_[3:, 5:-9], np.s_[::-1], np.s_[:, ::2], np.s_[:1, :7]]),
)
def test_crops_anywhere_in_or_beyond_a_plane_of_any_layout(seed, x, y, steps, part):
    luma, crop = np.random.default_rng(seed).integers(0, 256, (50, 100), np.uint8)[part], np.empty((24, 16), np.uint8)
    sample_crop(plane_of(luma), x, y, *steps, crop)
    assert np.abs(crop - twins.crop(luma, x, y, steps, crop.shape)).max() <= 3


def test_gradients_in_colour_add_each_cells_tint():
    image, chroma = np.random.default_rng(0).integers(0, 256, (16, 16), np.uint8), np.full((2, 8, 8), 128, np.uint8)
    chroma[0, :2, :2], chroma[1, :2, 2:4] = 128 + 25, 128 - 100
    grey = Gradients(cell=4, orientations=6, signed=False).compute(image, 0).copy()
    cells = Gradients(cell=4, orientations=6, signed=False, colour=True).compute(image, 0, chroma)
    assert np.array_equal(cells[..., :6], grey)
    assert cells[0, :3, 6:].tolist() == [[40, 0, 0, 0], [0, 0, 0, 80], [0, 0, 0, 0]]


@given(SEEDS, st.integers(1, 20), st.integers(1, 50))
def test_the_four_bytes_of_a_colour_pixel(seed, rows, columns):
    rng = np.random.default_rng(seed)
    contrast, luma = (rng.integers(0, top, (2 * rows, 2 * columns), np.uint8) for top in (128, 256))
    chroma, out = rng.integers(0, 256, (2, rows, columns), np.uint8), np.empty(luma.shape, np.uint32)
    add_colour(contrast, luma, chroma, out, 0)
    assert np.abs(out[..., None].view(np.uint8) - twins.colour(contrast, luma, chroma)).max() <= 1


@given(SEEDS, st.integers(1, 255))
def test_standardising(seed, top):
    crop = np.random.default_rng(seed).integers(0, top, (20, 15), np.uint8)
    out = np.empty_like(crop)
    standardise(crop, out, 0)
    assert np.abs(out - twins.standardise(crop)).max() <= 1


@given(SEEDS, st.sampled_from(["best", "mean"]))
def test_the_walk_reports_only_complete_chains(seed, rule):
    rng = np.random.default_rng(seed)
    poses = PoseTree(Cell(), [["position"], ["scale"]], window=(5, 3), cell=4)
    some = rng.integers(0, 128, (50, 45), np.uint8)
    kinds = [
        lambda: additive_node(rng.normal(size=(2, 45)), 60, 0),
        lambda: gaussian_node(some[:3], rng.normal(size=3), 1e-5, 0),
    ]
    nodes = [kinds[rng.integers(2)]().conserving(some, 0.4) for _ in range(4)]
    tree = poses.assemble(
        nodes, lambda place: np.r_[place.cell.middle[:2], 20, 30 + place.classifier, 1, 2, 3, 4], merge=rule
    )
    margin, active = tree.margin(4), rng.random((3, 4)) < 0.8
    cells = scratch("test", 12 + 2 * margin, 16 + 2 * margin, 3)
    cells[:] = rng.integers(0, 128, cells.shape)

    expected = []
    for y, x in np.argwhere(active):
        if found := twins.leaves(tree, cells, margin + 4 * y, margin + 4 * x):
            if rule == "best":
                leaf, score = max(found, key=lambda pair: pair[1])
                pose = tree.poses[leaf]
            else:
                pose = np.mean([tree.poses[leaf] for leaf, _ in found], 0)
                score = sum(value - nodes[tree.nodes[leaf, 0]].threshold for leaf, value in found)
            expected.append([*(pose[:2] + [16 * x, 16 * y] - pose[2:4] / 2), *pose[2:4], score])
    rows, work = tree.walk(cells, 4, active, -np.inf)
    assert rows[:, :5] == pytest.approx(np.reshape(expected, (-1, 5)))
    assert np.array_equal(work[..., 0] > 0, active)


@given(SEEDS, st.integers(0, 80))
def test_merging_keeps_what_greedy_suppression_keeps(seed, count):
    rng = np.random.default_rng(seed)
    rows = np.c_[rng.uniform(0, 100, (count, 2)), rng.uniform(20, 50, (count, 2)), rng.normal(size=(count, 11))]
    kept = []
    for row in rows[np.argsort(-rows[:, 4])]:
        if not kept or overlaps(row[None], np.array(kept)).max() <= 0.5:
            kept.append(row)
    assert weighted_nms(rows, 0.5, 0.0)[:, 4].tolist() == [row[4] for row in kept]


def test_merging_averages_a_group_and_absorbs_a_part():
    rows = np.zeros((3, COLUMNS))
    rows[:, :5] = [[0, 0, 40, 40, 1], [4, 0, 40, 40, 1], [10, 10, 8, 8, 0]]
    assert weighted_nms(rows, 0.3, 1.0)[:, :5].tolist() == [[2, 0, 40, 40, 1 + np.log(2)]]


@pytest.mark.parametrize("scale", [2, 1, 0.7, 0.5, 0.3, 0.125])
def test_a_level_keeps_points_in_place(scale):
    luma = np.zeros((301, 403), np.uint8)
    luma[192:256, 288:352] = 200
    level = Pyramid(luma).level(scale).astype(float)
    centre = [(np.indices(level.shape)[axis] + 0.5).ravel() @ level.ravel() / level.sum() for axis in (0, 1)]
    assert centre == pytest.approx([224 * scale, 320 * scale], abs=0.25)


@pytest.mark.parametrize(
    ("first", "second", "count"),
    [
        (5, [102, 80, 30, 40, 1], 1),  # a forehead
        (5, [98, 122, 32, 42, 1], 1),  # a neck
        (5, [102, 80, 30, 40, 4.5], 2),
        (3, [102, 80, 30, 40, 1], 2),
        (5, [112, 80, 30, 40, 1], 2),  # it looks over a shoulder
        (5, [106, 88, 18, 24, 1], 2),  # it is farther off
    ],
)
def test_only_a_doubtful_box_straight_above_or_below_a_sure_one_is_dropped(first, second, count):
    rows = as_rows([[100, 100, 30, 40, first], second])
    assert unstacked(rows, 4.0)[:, :5].tolist() == rows[:count, :5].tolist()
