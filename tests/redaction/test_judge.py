from math import exp

import pytest

from streamdet.catalogue import read_header
from streamdet.events import Cut
from streamdet.tracks.evidence import _CLEAR, log_odds
from tests.redaction.scenes import events_of, face, judged

LARGE = 200, 250


def covered(frames, thresholds=None, **options):
    verdicts = judged(events_of(frames, **options), {"face": 0.5} if thresholds is None else thresholds).verdicts()
    assert all(verdict.sure != bool(verdict.reason) for verdict in verdicts.values())
    return {track for track, verdict in verdicts.items() if verdict.covered}


@pytest.mark.parametrize("side", [20, 100, 300, 900])
def test_three_frames_at_the_threshold_cover_a_track_of_any_size(side):
    assert covered([[face(0, 0, score, size=(side, side))] for score in [0.05] * 50 + [0.5] * 3])


def test_a_pattern_that_passes_now_and_then_is_not_covered_but_one_clear_glimpse_is():
    assert not covered([[face(0, 0, score, size=LARGE)] for score in [0.7, 0.2, 0.2] * 300])
    assert covered([[], [], [face(0, 0, 0.9, size=LARGE)], [], []])


@pytest.mark.parametrize("options", [{"photos": True}, {"fps": 1}, {"before": {n: Cut(n, n / 25) for n in (3, 4)}}])
def test_a_frame_that_stands_alone_is_judged_alone(options):
    assert covered([[], [], [], [face(0, 0, 0.5, size=LARGE)], [], [], []], **options)


def test_a_lower_score_will_do_in_a_photo():
    faces = [face(0, score=0.35, size=(20, 24)), face(300, score=0.35, track=2, size=LARGE)]
    assert not covered([faces] * 5)
    assert covered([faces], photos=True) == {1, 2}


def test_a_turned_track_must_be_sure_and_last_if_the_sure_ones_lie_other_ways():
    faint = [face(0, score=0.6, tilt=85), face(100, score=0.6, track=2, tilt=-178)]
    assert covered([faint] * 5) == {1, 2}
    assert covered([[*faint, face(200, track=3)]] * 5) == {3}
    assert covered([[*faint, face(200, track=3, tilt=100)]] * 12) == {1, 3}
    for score, frames, wanted in ((0.9, 5, {1}), (0.8, 12, {1, 2}), (0.96, 1, {1, 2})):
        assert covered([[face(0)]] * 5 + [[face(0), face(200, score=score, track=2, tilt=90)]] * frames) == wanted
    assert covered([faint], photos=True) == {1, 2}
    assert covered([[face(0), face(100, score=0.6, track=2, tilt=-55)]] * 5) == {1, 2}


def test_a_small_face_that_stays_beside_a_large_one_is_covered():
    assert covered([[face(100, 50, size=LARGE), face(90, 150, 0.6, 2)]] * 30) == {1, 2}


def test_a_track_that_detect_finds_clear_is_covered_whichever_way_up():
    threshold = read_header("face").threshold
    clear = 1 / (1 + exp(-log_odds(threshold) - _CLEAR))
    assert covered([[face(0), face(100, score=clear, track=2, tilt=90)]] * 12, {"face": threshold}) == {1, 2}


def test_every_track_is_covered_in_events_that_name_no_threshold():
    assert covered([[face(100, 50, size=LARGE), face(90, 150, 0.01, 2, tilt=90)]] * 5, {}) == {1, 2}
