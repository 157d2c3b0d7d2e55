"""Snapshots, clips and recordings."""

from pathlib import Path

import cv2
import numpy as np
import pytest

import streamdet
from streamdet.source import open_source
from tests.pipeline.scenes import HEIGHT, WIDTH, film, of_type, scene
from tests.source.media import frame_times
from tests.source.servers import http_server, stream


def visits(number):
    """At 25 frames a second: one face from 2 to 3 s and another from 2.4 to 3.6 s, then one from 7 to 7.6 s."""
    return scene(*[(40, 40)] * (50 <= number < 75 or 175 <= number < 190), *[(200, 90)] * (60 <= number < 90))


def present(number, *size):
    return cv2.cvtColor(scene((40, 40), size=size), cv2.COLOR_GRAY2RGB)


def pictures(path):
    with open_source(path) as source:
        return [frame.luma().copy() for frame in source]


def test_a_snapshot_is_there_at_once_and_ends_as_the_best_view(tmp_path):
    def detail(path):
        return cv2.Laplacian(cv2.imread(path, cv2.IMREAD_GRAYSCALE), cv2.CV_32F).std()

    sharp = scene((40, 40))
    frames = [sharp if 15 <= number < 25 else cv2.GaussianBlur(sharp, (0, 0), 1.5) for number in range(40)]
    seen = {}
    for event in streamdet.detect(frames, snapshots=tmp_path):
        if event["type"] in ("enter", "exit"):
            seen[event["type"]] = detail(event["snapshot"])
            assert cv2.imread(event["snapshot_frame"]).shape == (HEIGHT, WIDTH, 3)
    assert seen["exit"] > 2 * seen["enter"] and len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("copied", [True, False])
def test_each_visit_has_a_clip_with_the_time_before_and_after(tmp_path, copied):
    source = film(tmp_path / "in.mp4", 200, visits) if copied else map(visits, range(200))
    events = list(streamdet.detect(source, clips=tmp_path / "clips", clip_before=1, clip_after=1, tracks={"lost": 0.5}))
    first, shared, last = (event["clip"] for event in of_type(events, "enter"))
    assert first == shared != last and [event["clip"] for event in of_type(events, "exit")] == [first, first, last]
    assert sorted(map(str, (tmp_path / "clips").iterdir())) == [first, last]
    clip = pictures(first)
    shown = [number for number, luma in enumerate(clip) if cv2.absdiff(luma, clip[0]).max() > 60]
    assert len(shown) == 40 and 25 <= shown[0] <= 50 and 24 <= len(clip) - 1 - shown[-1] <= 30
    if copied:
        assert np.array_equal(clip[shown[0]], pictures(source)[50])


def test_live_files_are_cut_into_parts_and_finished_when_the_source_is_lost(tmp_path, monkeypatch):
    for module in ("clips", "recording"):
        monkeypatch.setattr(f"streamdet.sinks.{module}.MAX_LENGTH", 1.0)
    answers = (stream(size=size, frames=60, draw=present) for size in ((320, 192), (256, 160)))
    with http_server(*answers) as url:
        events = list(streamdet.detect(url, reconnect=1, clips=tmp_path / "clips", output=tmp_path / "all"))
    recordings, clips = (list((tmp_path / folder).iterdir()) for folder in ("all", "clips"))
    assert sum(len(frame_times(path)) for path in recordings) == events[-1]["frames"]
    assert {Path(event["clip"]) for event in of_type(events, "enter")} <= set(clips)
    for parts in (recordings, clips):
        assert len(parts) >= 3 and all(frame_times(path)[-1] < 2 for path in parts)
        assert {pictures(path)[0].shape[1] for path in parts} == {320, 256}


def test_no_clip_reaches_back_across_an_outage(tmp_path):
    with http_server(*(stream(size=(WIDTH, HEIGHT), frames=50, draw=present) for _ in range(2))) as url:
        list(streamdet.detect(url, reconnect=1, clips=tmp_path))
    first, second = (len(frame_times(path)) for path in sorted(tmp_path.iterdir()))
    assert first <= second == 50  # what piled up while the stream was first opened is skipped


def test_a_live_run_writes_beside_the_files_of_the_last(tmp_path):
    for name in ("out.mp4", "events.jsonl"):
        (tmp_path / name).write_text("earlier")
    with http_server(stream()) as url:
        list(streamdet.detect(url, end=1, output=tmp_path / "out.mp4", events=tmp_path / "events.jsonl"))
    assert [(tmp_path / name).read_text() for name in ("out.mp4", "events.jsonl")] == ["earlier"] * 2
    (video,), (events,) = tmp_path.glob("out-*.mp4"), tmp_path.glob("events-*.jsonl")
    assert len(frame_times(video)) == events.read_text().count('"type":"frame"') > 0


def test_photos_are_annotated_into_a_folder(tmp_path):
    (tmp_path / "in").mkdir()
    cv2.imwrite(tmp_path / "in/ann.png", scene((40, 40)))
    cv2.imwrite(tmp_path / "in/bob.jpg", scene((40, 40), size=(200, 150)))
    list(streamdet.detect(tmp_path / "in", output=tmp_path / "out"))
    assert all(np.ptp(cv2.imread(tmp_path / "out" / name), axis=2).max() > 100 for name in ("ann.png", "bob.jpg"))
