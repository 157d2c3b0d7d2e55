import cv2
import numpy as np
import pytest

from streamdet.source import open_source
from streamdet.tracks import observe
from streamdet.tracks.cuts import differs
from tests.tracks.scenes import ids, of_type, seen, texture, track

A, B, C = texture(0), texture(1), texture(2)
WHITE, BLACK = np.full_like(A, 235), np.full_like(A, 16)


def cuts(grounds, **options):
    return [event["frame"] for event in of_type(track([seen(ground=each) for each in grounds], **options), "cut")]


def test_a_cut_ends_every_track_even_if_the_face_stays_put():
    events = track([seen((100, 100, 0.9, 1), ground=ground) for ground in [A] * 10 + [B] * 10])
    assert ids(events) == [[1]] * 10 + [[2]] * 10
    assert [(event["type"], event["frame"]) for event in events[11:15]] == [
        ("cut", 10),
        ("exit", 9),
        ("enter", 10),
        ("frame", 10),
    ]


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("flash", [[WHITE], [WHITE] * 4, [cv2.multiply(A, gain) for gain in (5, 2.5, 1.5)]])
def test_a_flash_is_no_cut_and_keeps_the_id(flash, live):
    steady = [seen((100, 100, 0.9, 1))] * 10
    events = track(steady + [seen(ground=each) for each in flash] + steady, live=live)
    assert not of_type(events, "cut")
    assert len(of_type(events, "enter")) == 1


def test_short_shots_and_a_cut_at_the_very_end_are_found():
    assert cuts([A] * 10 + [B] * 3 + [C] * 10 + [BLACK] * 10 + [A]) == [10, 13, 23, 33]


def test_live_cuts_come_at_once_unless_they_look_like_a_flash():
    assert cuts([A] * 5 + [B] * 5 + [WHITE] * 10, live=True) == [5, 17]


def test_cuts_are_found_in_dim_pictures_and_between_black_bars():
    assert cuts([A // 6] * 10 + [B // 6] * 10) == [10]
    barred = [np.hstack([BLACK[:, :220], each[:, :200], BLACK[:, :220]]) for each in (A, texture(1, grain=20))]
    assert cuts([barred[0]] * 10 + [barred[1]] * 10) == [10]


def test_pans_captions_lights_and_fades_are_not_cuts():
    wide, captioned = texture(3, 4000, 360, 30), A.copy()
    captioned[290:] = 235
    assert not cuts([wide[:, left : left + 640] for left in [0] * 5 + list(range(0, 1500, 40))])
    assert not cuts([A] * 10 + [captioned] * 10)
    assert not cuts([A] * 10 + [A // 4] * 10)
    assert not cuts([cv2.addWeighted(A, share, B, 1 - share, 0) for share in np.linspace(0, 1, 25)])


def test_each_of_a_series_of_unrelated_pictures_reports_its_faces():
    events = track([seen((100, 100, 0.9, shot), ground=texture(shot)) for shot in range(12)])
    assert ids(events) == [[number] for number in range(1, 13)]


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("steps", [3, 6, 20])
@pytest.mark.parametrize("blank", [WHITE, BLACK], ids=["white", "black"])
def test_a_dip_to_white_or_black_is_no_cut(blank, steps, live):
    shares = np.arange(1, steps + 1) / steps
    out, back = ([cv2.addWeighted(shot, 1 - share, blank, share, 0) for share in shares] for shot in (A, B))
    assert not cuts([A] * 10 + out + [blank] * 8 + back[::-1] + [B] * 10, live=live)
    assert not cuts([blank] * 10 + back[::-1] + [B] * 10, live=live)


def test_a_dip_that_burns_the_picture_out_is_no_cut():
    out = [np.minimum(cv2.add(A, level), 235) for level in range(0, 240, 30)]
    assert not cuts([A] * 10 + out + [WHITE] * 8 + out[::-1] + [A] * 10)


def test_a_time_lapse_has_cuts_only_where_the_scenery_changes(shared):
    with open_source(shared.parent / "faults" / "one_fps.mp4") as source:
        grounds = [frame.luma().copy() for frame in source.frames()]
    assert not cuts(grounds, fps=1)
    assert cuts([*grounds, *[texture(0, 640, 480)] * 3], fps=1) == [17]


def test_cuts_fall_on_the_same_frames_when_some_are_not_observed():
    wide = texture(3, 4000, 360, 30)
    frames = [observe(each, {}) for each in [wide[:, left : left + 640] for left in range(0, 210, 10)] + [B] * 20]
    assert differs(frames[20].thumbnail, frames[21].thumbnail)
    events = track([None if number % 4 and number != 21 else each for number, each in enumerate(frames)])
    assert [event["frame"] for event in of_type(events, "cut")] == [21]
    assert len(ids(events)) == 41
