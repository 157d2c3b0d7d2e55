import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import cv2
import numpy as np
import psutil
import pytest

import streamdet
from tests.conftest import ROOT, need_module
from tests.pipeline.scenes import counts, film, ground, of_type, own_workers, scene
from tests.source.media import frame_times
from tests.source.servers import PASSWORD, http_server, stream


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return film(tmp_path_factory.mktemp("library") / "news.mp4", 75)


def python(code, *arguments):
    result = subprocess.run([sys.executable, *code, *map(str, arguments)], capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return result


def test_a_script_needs_no_main_guard_and_may_leave_a_run_open(video, tmp_path):
    script, output = tmp_path / "script.py", tmp_path / "out.mp4"
    script.write_text(
        "import sys, streamdet\n"
        "print('numpy' in sys.modules)\n"
        "events = streamdet.detect(sys.argv[1], workers=2, output=sys.argv[2])\n"
        "for event in events:\n"
        "    if event.get('frame') == 20: break\n"
    )
    result = python([script], video, output)
    assert (result.stdout.split(), "Traceback" in result.stderr) == (["False"], False)
    assert len(frame_times(output)) == 21


def test_breaking_out_of_the_loop_cleans_up(video):
    def held():
        return psutil.Process().num_fds(), threading.active_count(), len(own_workers())

    before = held()
    for event in streamdet.detect(video, workers=2):
        if event["type"] == "enter":
            break
    assert all(now <= then for now, then in zip(held(), before, strict=True))


def test_ids_start_anew_for_each_video(video):
    first, second = (list(streamdet.detect(video)) for _ in range(2))
    assert first == second
    assert [event["track"] for event in of_type(first, "enter")] == [1, 2, 3, 4]


def test_bad_settings_are_refused_by_the_call_itself(video):
    with pytest.raises(streamdet.StreamdetError, match="did you mean `min_size`"):
        streamdet.detect(video, minsize=20)


def test_a_still_gives_a_track_and_an_annotated_image(tmp_path):
    cv2.imwrite(tmp_path / "in.png", scene((40, 40), (200, 90)))
    events = list(streamdet.detect(tmp_path / "in.png", output=tmp_path / "out.png"))
    assert counts(events) == [2]
    assert np.ptp(cv2.imread(tmp_path / "out.png"), axis=2).max() > 100


def test_spans_and_samples_keep_their_frame_numbers(video):
    frames = of_type(streamdet.detect(video, start="0:01", end=2.5, every=0.6), "frame")
    assert [(event["frame"], len(event["detections"])) for event in frames] == [(25, 2), (40, 2), (55, 1)]


def test_appearances_zones_and_snapshots(video, tmp_path):
    config = tmp_path / "run.yaml"
    config.write_text(f"source: {video}\nappearances: yes\nzones:\n  - {{name: door, box: [140, 0, 180, 192]}}\n")
    events = list(streamdet.detect(config=config, snapshots=tmp_path / "seen"))
    assert {event["type"] for event in events} == {"enter", "exit", "cut", "end", "zone_enter", "zone_leave"}
    enters = of_type(events, "enter")
    assert [(event["frame"], event["zones"]) for event in enters] == [(13, ["door"]), (63, ["door"])]
    assert [Path(event["snapshot"]).name for event in enters] == ["news-track1.jpg", "news-track2.jpg"]
    assert len(streamdet.Detector().detect(cv2.imread(enters[0]["snapshot"]))) == 1
    with pytest.raises(streamdet.StreamdetError, match="exists"):
        list(streamdet.detect(config=config, snapshots=tmp_path / "seen"))


def test_the_work_map_shades_the_video_and_leaves_the_events_alone(video, tmp_path):
    def run(name, **settings):
        events = list(streamdet.detect(video, end=0.5, output=tmp_path / name, **settings))
        with streamdet.source.open_source(tmp_path / name) as source:
            return events, np.array([frame.rgb() for frame in source], int)

    (plain_events, plain), (events, shaded) = run("plain.mp4"), run("shaded.mp4", work_map=True)
    assert events == plain_events
    assert (np.abs(shaded - plain).mean((1, 2, 3)) > 2).all()


def test_a_live_source_has_wall_times_and_says_when_it_is_lost(caplog):
    def draw(number, *size):
        return cv2.cvtColor(scene((40, 40), size=size) if number else ground(size=size), cv2.COLOR_GRAY2RGB)

    answers = (stream(size=size, frames=40, draw=draw) for size in ((320, 192), (256, 160)))
    with http_server(*answers) as url:
        events = list(streamdet.detect(url, workers=0, reconnect=1))
    kinds = [event["type"] for event in events if event["type"] != "frame"]
    assert kinds == ["start", "enter", "exit", "lost", "reconnected", "resize", "enter", "exit", "lost", "end"]
    assert all(events[0]["wall_time"] - 5 < event["wall_time"] <= events[-1]["wall_time"] for event in events)
    assert not events[-1]["complete"] and "did not come back" in caplog.text
    assert PASSWORD not in str(events) + caplog.text


@pytest.mark.parametrize("with_supervision", [False, True])
def test_the_examples_in_the_docs_run(with_supervision, video, tmp_path, monkeypatch, capsys):
    if with_supervision:
        need_module("supervision")
    monkeypatch.chdir(tmp_path)
    shutil.copy(video, "news.mp4")
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(encoding="utf-8"), re.S):
        if ("import supervision" in example) == with_supervision:
            exec(example, {})
            assert capsys.readouterr().out
