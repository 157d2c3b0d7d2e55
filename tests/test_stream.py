"""The library in a user's own loop."""

import subprocess
import sys

import cv2
import numpy as np
import pytest
from skimage import data

import streamdet
from streamdet.temporal.search import StreamSearch
from tests.pipeline.scenes import busy, changed_model, counts, of_type, scene

ASTRONAUT = data.astronaut()


def test_it_answers_for_the_frame_just_given_and_keeps_ids():
    stream = streamdet.Stream(fps=25)
    answers = [stream.update(scene((20 + 4 * number, 40))) for number in range(30)]
    assert [[face.track for face in faces] for faces in answers[2:]] == [[1]] * 28
    (alone,) = streamdet.Detector().detect(scene((136, 40)))
    assert isinstance(answers[-1][0], streamdet.Detection)
    assert answers[-1][0].xyxy == pytest.approx(alone.xyxy, abs=4)


def test_a_frame_in_which_nothing_has_moved_costs_no_look_but_a_newcomer_is_soon_found(monkeypatch):
    looks, update = [], StreamSearch.update
    monkeypatch.setattr(StreamSearch, "update", lambda *arguments: looks.append(1) or update(*arguments))
    stream = streamdet.Stream(fps=30)
    assert [len(stream.update(scene((40, 40)))) for _ in range(61)][2:] == [1] * 59
    assert len(looks) <= 23
    assert [len(stream.update(scene((40, 40), (200, 60)))) for _ in range(6)][-1] == 2


def test_the_callers_buffer_may_be_reused_and_drawn_on():
    kept, reused, buffer = streamdet.Stream(), streamdet.Stream(), np.empty_like(busy(0))
    for picture in map(busy, range(60)):
        buffer[:] = picture
        faces = reused.update(buffer)
        streamdet.draw(buffer, faces)
        assert faces == kept.update(picture)


def test_events_tell_of_arrivals_and_cuts():
    stream, kinds = streamdet.Stream(fps=25), []
    for number in range(60):
        stream.update(busy(number))
        kinds += [event["type"] for event in stream.events]
    assert kinds == ["enter", "enter", "cut", "exit", "exit", "enter"]


def test_bgr_frames_give_what_rgb_ones_do():
    def last(stream, frame, **options):
        return [stream.update(frame, **options) for _ in range(5)][-1]

    rgb, bgr = ASTRONAUT, cv2.cvtColor(ASTRONAUT, cv2.COLOR_RGB2BGR)
    assert last(streamdet.Stream(), rgb) == last(streamdet.Stream(bgr=True), bgr) != []
    assert last(streamdet.Stream(), rgb) == last(streamdet.Stream(), bgr, bgr=True)
    assert streamdet.Detector().detect(rgb) == streamdet.Detector().detect(bgr, bgr=True)
    assert list(streamdet.detect([rgb] * 5)) == list(streamdet.detect([bgr] * 5, bgr=True))


def test_times_may_be_on_any_clock_and_the_size_may_change():
    stream = streamdet.Stream()
    for number in range(10):
        size = (320, 192) if number < 5 else (352, 200)
        faces = stream.update(scene((40, 40), size=size), time=1.8e9 + np.float64(number / 20))
    assert len(faces) == 1
    for time in (5.0, float("nan"), "now"):
        with pytest.raises(streamdet.StreamdetError, match="never go back"):
            stream.update(scene(), time=time)


def test_it_takes_the_settings_of_the_search_and_refuses_others():
    stream = streamdet.Stream(zones=[{"name": "door", "box": [0, 0, 0.5, 1]}], tracks={"confirm": 0}, min_size=40)
    assert [face.zones for face in stream.update(scene((40, 40), (220, 40)))] == [("door",)]
    for settings, cause in (
        ({"output": "a.mp4"}, "no use for `output`"),
        ({"fps": 0}, "fps"),
        ({"size": 1}, "unknown"),
    ):
        with pytest.raises(streamdet.StreamdetError, match=cause):
            streamdet.Stream(**settings)


def test_detect_takes_any_iterable_of_arrays(tmp_path):
    events = list(streamdet.detect(map(busy, range(30)), fps=30, output=tmp_path / "out.mp4"))
    assert counts(events) == [1] * 13 + [2] * 17
    assert of_type(events, "frame")[-1]["time"] == pytest.approx(29 / 30, abs=1e-5)
    assert len(counts(list(streamdet.detect(tmp_path / "out.mp4")))) == 30


def test_a_detector_takes_several_models_and_settings_by_label(tmp_path):
    models = ["face", changed_model(tmp_path / "head.npz", name="head", label="head")]
    assert sorted(one.label for one in streamdet.Detector(models).detect(scene((40, 40)))) == ["face", "head"]
    assert [one.label for one in streamdet.Detector(models, min_size={"head": 150}).detect(scene((40, 40)))] == ["face"]


def test_a_loop_of_ones_own_does_not_load_pyav_which_makes_imshow_hang():
    code = (
        "import sys, numpy, streamdet; frame = numpy.zeros((64, 64, 3), 'u1'); streamdet.Detector().detect(frame);"
        "streamdet.draw(frame, streamdet.Stream().update(frame)); print('av' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
