import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdet.catalogue import Stage
from streamdet.engine.crops import sample_crop
from streamdet.engine.verifier import Verifier, planes_of
from streamdet.rows import COLUMNS, MIRRORED, SCORE, X, as_rows
from streamdet.yuv import Yuv
from streamdet_train.data.render import Tiles
from streamdet_train.nets.inputs import network_inputs
from streamdet_train.tree.nodes import linear_head
from tests.engine import twins

BLANK = planes_of(Yuv(np.zeros((80, 80), np.uint8)))


@given(st.integers(0, 2**32 - 1), st.integers(0, 20), st.booleans(), st.sampled_from([0.0, 6.0]))
def test_each_crop_is_scored_alone_on_the_bytes_that_training_saw(seed, count, colour, object_width):
    rng = np.random.default_rng(seed)
    network = twins.random_network([(4 - colour, 2, 1, 16), (3, 2, 1, 48), (4, 1, 0, 32)], rng, 4 if colour else 1)
    head = linear_head(rng.normal(size=(COLUMNS, 32)) / 3000, np.zeros(COLUMNS))
    planes = planes_of(Yuv(*(rng.integers(0, 256, (side, side), np.uint8) for side in (80, 40, 40))))
    rows = rng.uniform(10, 40, (count, COLUMNS))
    judged = Verifier(network, head).judge(planes, rows, Stage((16, 16), 10.0, object_width))
    for row, seen in zip(rows, judged, strict=True):
        tiles, centre = Tiles(np.empty((1, 16, 16), np.uint8), np.empty((1, 2, 8, 8), np.uint8)), row[:2] + row[2:4] / 2
        steps = np.array([row[2] / object_width if object_width else row[3] / 10, row[3] / 10])
        for plane, scale, out in zip(planes, (1, 2, 2), (tiles.luma[0], *tiles.chroma[0]), strict=True):
            sample_crop(plane, *centre / scale, *steps, out)
        cell = twins.network(network, network_inputs(tiles, colour=colour, crops=True)[0]).ravel()
        answer, unit = head.weights[:, :32] @ cell * head.scales[:, 0], 10 * steps
        size, points = unit * np.exp(answer[3:5]), centre + answer[5:].reshape(-1, 2) * unit
        assert seen == pytest.approx(np.r_[centre + answer[1:3] * unit - size / 2, size, answer[0], points.ravel()])


def judged(scores, **settings):
    """By a network that scores everything -2, and moves it half its height to the right."""
    network = twins.random_network([(4, 4, 0, 16), (4, 1, 0, 16)], np.random.default_rng(0))
    verifier = Verifier(network, linear_head(np.zeros((5, 16)), np.array([-2, 0.5, 0, 0, 0])))
    rows = as_rows([[100 * n, 10, 20, 20, score] for n, score in enumerate(scores)])
    return sorted(verifier.judge(BLANK, rows, Stage((16, 16), 10.0, **settings))[:, [X, SCORE]].tolist())


def test_the_previous_score_vouches_for_a_candidate_without_adding_to_it():
    assert judged([1, 3], vouch=0.5, least_score=-1.0) == [[110, -2]]


def test_a_sure_candidate_skips_the_stage():
    assert judged([1, 6], carry=0.5, sure=5.0) == [[10, -1.5], [100, 9]]


def test_boxes_are_blended():
    assert judged([1], blend=0.4) == [[6, -2]]


@given(st.integers(0, 2**32 - 1), st.sampled_from([5, 9, COLUMNS]))
def test_a_second_look_averages_with_the_answer_for_the_mirror_image(seed, outputs):
    rng = np.random.default_rng(seed)
    network = twins.random_network([(3, 2, 1, 16), (3, 2, 1, 48), (4, 1, 0, 32)], rng, 4)
    verifier = Verifier(network, linear_head(rng.normal(size=(outputs, 32)) / 3000, np.zeros(outputs)))
    picture, stage = (
        Yuv(*(rng.integers(0, 256, (side, side), np.uint8) for side in (80, 40, 40))),
        Stage((16, 16), 10.0),
    )
    rows = rng.uniform(10, 40, (1, COLUMNS))
    rows[0, :4] = 30, 20, 20, 20  # in the middle, and on whole pixels, so that both crops are exact
    (seen,) = verifier.judge(planes_of(Yuv(*(plane[:, ::-1] for plane in picture))), rows, stage)
    points = (seen[5:].reshape(-1, 2) * [-1, 1] + [80, 0])[list(MIRRORED)]
    expected = (rows[0] + np.r_[80 - seen[0] - seen[2], seen[1:5], points.ravel()]) / 2
    assert verifier.look_again(planes_of(picture), rows, stage)[0] == pytest.approx(expected, nan_ok=True)
