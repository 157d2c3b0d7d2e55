"""Schema 1 files, whose times count from the first frame, with a video whose picture starts 1.6 s after its sound."""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from streamdet.cli import main
from streamdet.events import encode, read_events
from streamdet.source import open_source
from tests.source.media import make_video

FIXTURE = Path(__file__).with_name("schema-1.jsonl")
OLD = [json.loads(line) for line in FIXTURE.read_bytes().splitlines()]
COVER = {"type": "cover", "box": [500, 20, 60, 60], "start": 0.13, "end": 0.15}


def grey(number, width, height):
    return np.full((height, width, 3), 90 + 20 * (number % 6), np.uint8)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    times, sound = [1.6 + number / 25 for number in range(6)], [("aac", 48000, "stereo")]
    path = tmp_path_factory.mktemp("late") / "news.mp4"
    return make_video(path, size=(640, 360), times=times, sounds=sound, draw=grey)


@pytest.fixture
def events(video, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(video, "news.mp4")
    return Path(shutil.copy(FIXTURE, "news.jsonl"))


def run(*arguments):
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 0, result.output
    return result.stdout


def frames_where(path, holds):
    with open_source(path) as source:
        return [frame.index for frame in source.frames() if holds(frame.rgb().astype(int))]


def test_every_time_moves_to_the_players_clock_and_nothing_else_changes(events):
    events.write_bytes(events.read_bytes() + encode(COVER))
    for new, old in zip(read_events(events), [*OLD, COVER], strict=True):
        times = {key: pytest.approx(old[key] + 1.6) for key in ("time", "first_time", "start", "end") if key in old}
        assert new == old | times | ({"schema": 2} if "schema" in old else {})


def test_without_its_video_a_file_stays_as_it_is_and_says_so(events, video, caplog):
    Path("news.mp4").unlink()
    assert list(read_events(events)) == OLD
    assert "count from the first frame" in caplog.text
    assert list(read_events(events, video=video))[1]["time"] == pytest.approx(1.6)


def test_times_that_followed_a_stray_timestamp_are_taken_from_the_video(events):
    strayed = [event | {"time": event["time"] + 5} if event.get("frame", 0) > 2 else event for event in OLD]
    events.write_bytes(b"".join(map(encode, strayed)))
    for event in read_events(events):
        assert "frame" not in event or event["time"] == pytest.approx(1.6 + event["frame"] / 25)


def test_render_and_export_line_up_with_the_video(events):
    run("render", str(events), "-o", "out.mp4")
    assert frames_where("out.mp4", lambda rgb: np.ptp(rgb[170, 296:306], axis=1).max() > 40) == [2, 3]
    assert "00:00:01.640 -->" in run("export", str(events), "--format", "webvtt")


def test_the_report_gives_the_players_times(events):
    run("report", str(events), "-o", "report.html")
    assert "0:01.6" in Path("report.html").read_text(encoding="utf-8")


def test_redact_covers_the_same_frames_as_it_did(events):
    start = OLD[0] | {"command": "redact", "sha256": hashlib.sha256(Path("news.mp4").read_bytes()).hexdigest()}
    kept = [event for event in OLD[1:] if event["type"] != "resize"]
    events.write_bytes(b"".join(map(encode, [start, *kept, COVER])))
    run("redact", "news.mp4", "--from", str(events), "-o", "out.mp4", "--style", "solid")
    assert frames_where("out.mp4", lambda rgb: rgb[50, 530].max() < 30) == [3]
    assert {1, 2, 3, 4} <= set(frames_where("out.mp4", lambda rgb: rgb[45, 32].max() < 30))
