from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamdet
from streamdet.engine.model import load_model
from streamdet.engine.search import Search
from streamdet.temporal.changes import Changes
from streamdet.temporal.follow import Follower, apart, moved_on
from streamdet.yuv import Yuv
from tests.pipeline.scenes import busy, counts, ground, of_type, scene, search


@pytest.fixture
def finds(monkeypatch):
    """For each search by the tree, the share of the blocks that it covered."""
    shares, find = [], Search.find

    def counted(self, pyramid, threshold, *, changed=None, work=None):
        if threshold < 1:  # not the one that loads the kernels
            shares.append(1.0 if changed is None else changed.mean())
        return find(self, pyramid, threshold, changed=changed, work=work)

    monkeypatch.setattr(Search, "find", counted)
    return shares


def first_seen(events):
    return next(event["time"] for event in of_type(events, "frame") if event["detections"])


def test_it_finds_what_a_full_scan_finds():
    pictures = [busy(number) for number in range(100)]
    full, light = search(pictures, full_scan=True), search(pictures)
    assert counts(light) == counts(full) == [1 + (number % 50 > 12) for number in range(100)]
    for ours, theirs in zip(of_type(light, "frame"), of_type(full, "frame"), strict=True):
        boxes = [np.array(sorted(one["box"] for one in event["detections"])) for event in (ours, theirs)]
        assert boxes[0] == pytest.approx(boxes[1], abs=6)


def test_a_still_scene_is_searched_once_and_keeps_its_face(finds):
    assert counts(search([scene((40, 40))] * 60)) == [1] * 60
    assert sum(finds) == 1


def test_frames_are_looked_at_only_where_something_happens():
    def filled(pictures):
        return [
            [one.get("filled", False) for one in event["detections"]] for event in of_type(search(pictures), "frame")
        ]

    assert filled(scene((20 + number, 40)) for number in range(31)) == [[number % 3 > 0] for number in range(31)]
    assert filled(scene((10 + 12 * number, 40)) for number in range(19)) == [[False]] * 19


@pytest.mark.parametrize("leaving", range(11, 15))
def test_a_face_is_reported_up_to_its_last_frame(leaving):
    assert counts(search([scene((200, 60))] * leaving + [ground()] * 12)) == [1] * leaving + [0] * 12


def test_only_some_frames_and_their_changed_blocks_are_searched(finds):
    search(scene((20 + number, 40)) for number in range(51))
    assert len(finds) == 10
    assert min(finds[1:]) > 0 and max(finds[1:]) < 0.25


@pytest.mark.parametrize("arrival", range(11, 16))
def test_a_new_face_is_reported_from_its_first_frame(arrival):
    pictures = [ground()] * arrival + [scene((200, 60))] * 12
    assert counts(search(pictures)) == [0] * arrival + [1] * 12


@pytest.mark.parametrize("arrival", range(11, 14))
def test_a_live_source_reports_a_new_face_within_a_fifth_of_a_second(arrival):
    events = search([ground()] * arrival + [scene((200, 60))] * 12, live=True)
    assert first_seen(events) - arrival / 25 <= 0.2


@pytest.mark.parametrize("seconds", [2, 10, 30])
def test_a_slow_fade_is_noticed_as_soon_as_by_a_full_scan(seconds):
    pictures = [scene((120, 50, number / 25 / seconds)) for number in range(int(25 * seconds * 0.6))]
    assert first_seen(search(pictures)) - first_seen(search(pictures, full_scan=True)) <= 0.2


def test_shots_shorter_than_the_time_between_searches_are_searched():
    pictures = [ground(0)] * 6 + [scene((30, 30), seed=4)] * 3 + [ground(7)] * 6
    assert counts(search(pictures, tracks={"flash": 0, "confirm": 0})) == [0] * 6 + [1] * 3 + [0] * 6


@pytest.mark.parametrize("interruption", [ground(0), np.full_like(ground(), 255), ground(5)])
def test_a_face_in_a_still_scene_is_not_lost_by_a_moment_without_it(interruption):
    still = scene((40, 40))
    assert counts(search([still] * 11 + [interruption] * 3 + [still] * 30))[14:] == [1] * 30


def test_a_fast_face_is_followed():
    places = [round(125 + 110 * np.sin(number / 5)) for number in range(50)]  # up to half its size in a frame
    events = search((scene((left, 50)) for left in places), tracks={"fill": 0})
    assert counts(events) == [1] * 50
    assert len(of_type(events, "enter")) == 1
    lefts = [event["detections"][0]["box"][0] for event in of_type(events, "frame")]
    assert lefts == pytest.approx(np.add(places, lefts[0] - places[0]), abs=6)


def test_small_changes_add_up_until_a_block_is_searched():
    changes, picture = Changes(), np.full((64, 160), 100, np.uint8)
    assert changes.take(picture) is None
    taken = []
    for _ in range(4):
        picture[16:32, 48:64] += 1
        taken.append(np.argwhere(changes.take(picture)).tolist())
    assert taken == [[], [[1, 3]], [], [[1, 3]]]
    assert changes.take(picture + 9) is None
    assert changes.take(picture[:50]) is None


def rows_of(boxes, score=0.9):
    return np.array([[*box, score, *[0] * 10] for box in boxes], float).reshape(-1, 15)


BOXES = st.lists(st.tuples(*[st.integers(0, 60)] * 2, *[st.integers(1, 40)] * 2), max_size=6).map(rows_of)


@given(BOXES, BOXES)
def test_apart_agrees_with_numpy(rows, others):
    a, b = rows[:, None, :4], others[None, :, :4]
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    areas = np.sort(np.broadcast_arrays(a[..., 2:].prod(2), b[..., 2:].prod(2)), 0)
    same = (sides.clip(0).prod(2) > 0.45 * areas[0]) & (areas[1] < 9 * areas[0])
    assert np.array_equal(apart(rows, others, 0.45), rows[~same.any(1)])


@pytest.mark.parametrize("corner", [(0, 0), (1, 116), (252, 1), (251, 115), (121, 57)])
def test_a_face_that_jumps_is_found_at_once_with_its_landmarks(corner):
    start = corner[0] + (40 if corner[0] < 200 else -40), corner[1]
    stream, last = streamdet.Stream(fps=1000, tracks={"confirm": 0}), np.dstack([scene(corner, size=(321, 193))] * 3)
    stream.update(np.dstack([scene(start, size=(321, 193))] * 3))
    (face,), (alone,) = stream.update(last), streamdet.Detector().detect(last)
    assert face.box == pytest.approx(alone.box, abs=8)
    assert np.array(face.eyes) == pytest.approx(np.array(alone.eyes), abs=8)


def test_sensor_noise_is_not_a_change():
    changes, random = Changes(), np.random.default_rng(0)
    noisy = [(ground(size=(1280, 720)) + random.normal(0, 2, (720, 1280))).astype(np.uint8) for _ in range(4)]
    assert [changes.take(picture) is None for picture in noisy] == [True, False, False, False]
    assert not changes.take(noisy[1]).any()


def test_an_object_is_expected_where_its_last_step_leads():
    earlier, rows = (
        rows_of([(0, 0, 40, 40), (200, 0, 40, 40)]),
        rows_of([(10, 4, 40, 40), (200.5, 0, 40, 40), (400, 0, 9, 9)]),
    )
    assert moved_on(rows, earlier, 1.5)[:, :2].tolist() == [[25, 10], [200.5, 0], [400, 0]]


@pytest.mark.parametrize(("thorough", "kept"), [(False, [-10, 100]), (True, [-22, -10, 100])])
def test_verifiers_do_not_cling_to_an_object_that_is_half_out_of_the_picture(thorough, kept):
    rows = rows_of([(-22, 0, 40, 40), (-10, 60, 40, 40), (100, 60, 40, 40)])
    search = SimpleNamespace(model=load_model("face"), follow=lambda picture, seeds, threshold: seeds)
    follower = Follower(search, 0.5, thorough=thorough)
    assert follower.verify(Yuv(ground()), rows, rows[:0])[:, 0].tolist() == kept
