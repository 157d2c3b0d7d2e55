import numpy as np
import pytest

from streamdet.tracks import Tracker, TrackSettings
from tests.tracks.scenes import ids, of_type, seen, track

CLEAR, NOBODY = seen((100, 100, 0.9, 1)), seen()


def scored(observation, scores):
    """The same frame again and again, with these scores for its one detection. Under 0.11 it is not found."""
    ((row, patch),) = observation.detections["face"]
    return [
        observation._replace(detections={"face": [([*row[:4], score], patch)] * (score > 0.11)}) for score in scores
    ]


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("usual", [-2.0, -1.3, -0.7])
def test_a_still_false_alarm_does_not_become_a_track_by_trying_often(usual, live):
    scores = 1 / (1 + np.exp(-np.random.default_rng(0).normal(usual, 0.9, 3000)))
    assert (scores > 0.5).sum() > 5
    assert not of_type(track(scored(CLEAR, scores.tolist()), live=live), "enter")


def test_different_views_add_up_and_the_same_view_does_not():
    assert not of_type(track(scored(CLEAR, [0.63] * 100)), "enter")
    turning = [seen((100, 100, 0.63, 1 + number // 8)) for number in range(40)]
    assert ids(track(turning)) == [[1]] * 40


@pytest.mark.parametrize(("fps", "first"), [(8, 1), (25, 2), (60, 4)])
def test_a_clear_live_face_is_reported_as_soon_as_it_has_lasted(fps, first):
    assert ids(track([CLEAR] * 8, fps=fps, live=True)).index([1]) == first


def test_a_face_that_was_turned_away_for_long_is_reported_once_it_is_clear():
    found = ids(track(scored(CLEAR, [0.15] * 300 + [0.95] * 10), live=True))
    assert found.index([1]) <= 302


def test_two_lucky_frames_do_not_outweigh_many_poor_views():
    poor = [seen((100, 100, 0.25, 1 + number // 8)) for number in range(80)]
    lucky = scored(poor[-1], [0.91, 0.91] + [0.25] * 10)
    assert not of_type(track(scored(poor[0], [0.55]) + poor + lucky), "enter")


def test_weak_detections_do_not_carry_a_doubtful_track():
    found = ids(track(scored(CLEAR, [0.76] * 5 + ([0.25] * 20 + [0.55]) * 10)))
    assert found[:5] == [[1]] * 5
    assert not any(found[15:])


def test_a_doubtful_track_that_recovers_keeps_its_id_and_has_no_gap():
    assert ids(track(scored(CLEAR, [0.76] * 5 + [0.3] * 30 + [0.95] * 5))) == [[1]] * 40


def test_a_high_threshold_needs_no_margin():
    tracker = Tracker(TrackSettings(), {"face": 0.9}, live=True)
    assert ids([tracker.update(n, n / 25, each) for n, each in enumerate(scored(CLEAR, [0.91] * 4))][-1]) == [[1]]


def test_with_no_confirming_one_detection_is_a_track_with_its_weak_neighbours():
    frames = [NOBODY, *scored(CLEAR, [0.2] * 3 + [0.5] + [0.2] * 30), NOBODY]
    assert ids(track(frames, settings={"confirm": 0})) == [[]] + [[1]] * 34 + [[]]
