"""An id stays with one person."""

import json

import cv2
import numpy as np
import pytest

import streamdet
from streamdet.tracks import observe
from tests.tracks.scenes import head, ids, of_type, seen, texture, track

CAUTIOUS = {"cautious": True, "confirm": 0}
GROUND = cv2.cvtColor(texture(0), cv2.COLOR_GRAY2RGB)


def in_window(picture, grey=False, tilt=0):
    """A head in a small part of a picture that stays as it is."""
    frame = GROUND.copy()
    frame[100:196, 200:296] = np.clip(picture, 0, 255)
    eyes = 248 + 146j + np.array([-9 - 6j, 9 - 6j]) * np.exp(-1j * np.radians(tilt))
    return observe(frame[..., 1] if grey else frame, {"face": [[226, 120, 44, 52, 0.95, *eyes.view(float)]]})


def found(events):
    return [(one["track"], "doubt" in one) for event in of_type(events, "frame") for one in event["detections"]]


def blend(kind, share):
    first, second = head(0).astype(float), head(1).astype(float)
    if kind == "wipe":
        return np.where(np.arange(96)[:, None] < 96 * share, second, first)
    if kind == "dip":
        return (first if share < 0.5 else second) * abs(1 - 2 * share)
    return first + share * (second - first)


@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize("kind", ["dissolve", "wipe", "dip"])
@pytest.mark.parametrize("frames", [1, 25, 100])
def test_a_change_from_one_person_to_another_gives_a_new_id(kind, frames, grey):
    shares = np.clip(np.arange(-40, frames + 40) / frames, 0, 1)
    observations = [in_window(blend(kind, share), grey) for share in shares]
    for live in (False, True):
        assert ids(track(observations, live=live))[-1] != [1]
    cautious = found(track(observations, settings=CAUTIOUS))
    assert cautious[:30] == [(1, False)] * 30
    assert (1, False) not in [each for each, share in zip(cautious, shares, strict=True) if share > 0.4]
    assert not cautious[-1][1]


@pytest.mark.parametrize("settings", [{}, CAUTIOUS])
def test_someone_who_tilts_or_whose_light_changes_keeps_one_id(settings):
    def tilted(degrees):
        turn = cv2.getRotationMatrix2D((48, 48), degrees, 1)
        return in_window(cv2.warpAffine(head(0), turn, (96, 96), borderMode=cv2.BORDER_REPLICATE), tilt=degrees)

    def shaded(share):
        return in_window(head(0) * (1 - share * np.array([0.3, 0.45, 0.6])))

    shares = np.clip(np.arange(-25, 75) / 25, 0, 1)
    for change in (lambda share: tilted(20 * share), shaded):
        assert found(track(list(map(change, shares)), settings=settings)) == [(1, False)] * 100


def test_the_second_man_of_a_real_dissolve_has_his_own_id(shared):
    frames = ids(list(streamdet.detect(shared.parent / "faults" / "dissolve.mp4")))
    assert frames[:35] == [[1]] * 35
    assert frames[60:] == [[2]] * 78


def test_a_head_turn_before_a_dissolve_is_not_doubted(shared, tmp_path):
    streamdet.redact(shared.parent / "faults" / "dissolve.mp4", events=tmp_path / "e.jsonl")
    frames = found([json.loads(line) for line in (tmp_path / "e.jsonl").read_text().splitlines()])
    assert frames[:28] == [(1, False)] * 28
    assert (1, False) not in frames[40:]


def test_a_cautious_tracker_doubts_a_changed_look_and_then_gives_a_new_id():
    events = track([seen((100, 100, 0.9, 1))] * 20 + [seen((100, 100, 0.9, 2))] * 60, settings=CAUTIOUS)
    assert found(events)[:16] == [(1, False)] * 16
    assert (1, False) not in found(events)[20:]
    assert found(events)[-20:] == [(2, False)] * 20
    assert of_type(events, "enter")[1]["follows"] == 1


def test_colour_tells_apart_two_who_are_alike_in_grey_and_turn_back_while_hidden():
    def frame(offset):
        picture, rows = GROUND.copy(), []
        for left, tint in ((300 - offset, (40, -20, 0)), (300 + offset, (-40, 15, 30))):
            picture[100:220, left : left + 40] = np.clip(texture(7, 40, 120, 5)[..., None] + np.array(tint), 0, 255)
            rows += [[left, 100, 40, 120, 0.9]] * (offset > 24)
        return observe(picture, {"person": rows})

    events = of_type(track([frame(abs(offset)) for offset in range(120, -120, -3)]), "frame")
    first, last = ({one["track"]: one["box"][0] < 300 for one in events[n]["detections"]} for n in (0, -1))
    assert first == last == {1: True, 2: False}


@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize("frames", [25, 75])
def test_doubt_begins_with_a_dissolve_and_not_long_before(frames, grey):
    shares = np.clip(np.arange(-60, frames + 40) / frames, 0, 1)
    cautious = found(track([in_window(blend("dissolve", share), grey) for share in shares], settings=CAUTIOUS))
    first = cautious.index((1, True))
    assert 50 <= first <= 60 + frames / 4
    assert (1, False) not in cautious[first:]


@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize("first", [0, 1])
def test_another_face_is_noticed_though_all_around_it_stays(first, grey):
    oval = cv2.GaussianBlur(cv2.ellipse(np.zeros((96, 96)), (48, 46), (22, 28), 0, 0, 360, 1, -1), (0, 0), 2)
    change = oval[..., None] * (head(1 - first).astype(float) - head(first))
    shares = np.clip(np.arange(-40, 70) / 25, 0, 1)
    cautious = found(track([in_window(head(first) + share * change, grey) for share in shares], settings=CAUTIOUS))
    assert (1, False) not in cautious[50:]


def test_a_cautious_id_goes_with_what_follows_a_first_glimpse():
    events = track([seen((100, 100, 0.9, 1))] * 3 + [seen((100, 100, 0.9, 2))] * 60, settings=CAUTIOUS)
    assert found(events)[:3] == [(1, True)] * 3
    assert found(events)[8:] == [(1, False)] * 55


def test_a_face_that_comes_out_from_behind_a_hand_has_one_id(shared, tmp_path):
    streamdet.redact(shared / "clips" / "party_occlusion_720p.mp4", events=tmp_path / "e.jsonl", end=4)
    frames = of_type(map(json.loads, (tmp_path / "e.jsonl").read_text().splitlines()), "frame")
    hers = [one for frame in frames[10:] for one in frame["detections"] if 300 < one["box"][0] < 420 > one["box"][3]]
    assert len(hers) == len(frames) - 10 and len({one["track"] for one in hers}) == 1
    assert not any("doubt" in one for one in hers[10:])
