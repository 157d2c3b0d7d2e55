import json
import os
import subprocess
import sys
import urllib.request

import pytest
from click.testing import CliRunner

from streamdet.cli import main
from streamdet.events import SCHEMA_FILE
from tests.conftest import need_module
from tests.pipeline.scenes import counts, film, running, streamdet
from tests.source.media import BEEP, beep_time, frame_times


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return film(tmp_path_factory.mktemp("detect") / "café [1].mp4", 60, sounds=[("aac", 48000, "stereo")])


def detect(*arguments):
    return CliRunner().invoke(main, ["detect", "--workers", "0", *map(str, arguments)], catch_exceptions=False)


def parsed(text):
    return [json.loads(line) for line in text.splitlines()]


def test_it_prints_events_and_writes_the_video_with_its_sound(video, tmp_path):
    result = streamdet("detect", video, "-o", tmp_path / "out.mp4")
    events = parsed(result.stdout)
    assert result.returncode == 0
    assert counts(events) == [1 + (number % 50 > 12) for number in range(60)]
    assert events[-1].items() >= {"type": "end", "frames": 60, "dropped": 0, "damaged": 0, "complete": True}.items()
    assert result.stderr.splitlines()[-1].startswith("60 frames, 3 tracks, 1 cut in ")
    assert frame_times(tmp_path / "out.mp4") == pytest.approx(frame_times(video), abs=1e-3)
    assert beep_time(tmp_path / "out.mp4") == pytest.approx(BEEP, abs=0.04)
    validator = need_module("jsonschema").Draft202012Validator(json.loads(SCHEMA_FILE.read_text()))
    for event in events:
        validator.validate(event)


def test_events_go_to_a_file_instead_and_quiet_is_quiet(video, tmp_path):
    result = detect(video, "--events", tmp_path / "e.jsonl", "--quiet")
    assert (result.exit_code, result.output) == (0, "")
    assert (tmp_path / "e.jsonl").read_text(encoding="utf-8") == detect(video).stdout


def test_flags_win_over_the_config(video, tmp_path):
    config = tmp_path / "run.yaml"
    config.write_text(f"source: '{video}'\nmin_size: 40\nthreshold: 0.3\nfull_scan: true\nend: 0.2", encoding="utf-8")
    for flags, expected in (([], (40, 0.3, True)), (["--min-size", "face=24", "--no-full-scan"], (24, 0.3, False))):
        start = parsed(detect("--config", config, *flags).stdout)[0]
        assert (start["min_size"], start["threshold"], start["full_scan"]) == expected


def test_appearances_prints_no_frames(video):
    kinds = [event["type"] for event in parsed(detect(video, "--appearances").stdout)]
    assert kinds == ["enter", "enter", "cut", "exit", "exit", "enter", "exit", "end"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.mp4"], "missing.mp4: no such file"),
        ([], "there is no source"),
        ([__file__], "test_detect.py"),
        (["VIDEO", "--model", "faec"], "model faec: no such file"),
        (["VIDEO", "--model", __file__], "not a model"),
        (["VIDEO", "--config", "missing.yaml"], "config missing.yaml"),
        (["VIDEO", "--min-size", "2", "--workers", "1"], "min_size is 2"),
        (["VIDEO", "--min-size", "20", "--min-size", "person=64"], "LABEL=NUMBER"),
        (["VIDEO", "--threshold", "high"], "threshold"),
        (["VIDEO", "--workers", "-1"], "workers"),
        (["VIDEO", "--start", "99"], "before the start"),
        (["VIDEO", "--work-map"], "needs --output"),
        (["VIDEO", "-o", "out.xyz"], "must end in"),
        (["VIDEO", "-o", "nowhere/out.mp4"], "no folder"),
        (["VIDEO", "-o", "VIDEO", "--overwrite"], "never written over"),
        (["VIDEO", "--bogus"], "--bogus"),
    ],
)
def test_bad_input_gets_one_line_and_replaces_nothing(video, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "e.jsonl").write_text("earlier")
    result = detect("--events", "e.jsonl", "--overwrite", *(video if word == "VIDEO" else word for word in arguments))
    assert result.exit_code != 0
    assert len(result.stderr.splitlines()) == 1 and cause in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("flag", ["-o", "--events"])
def test_an_existing_output_is_kept_unless_overwrite(video, tmp_path, flag):
    (output := tmp_path / "out.mkv").write_text("earlier")
    assert "--overwrite" in detect(video, flag, output).stderr and output.read_text() == "earlier"
    assert detect(video, flag, output, "--overwrite", "--end", "0.2").exit_code == 0 and output.stat().st_size > 500


def test_a_truncated_file_gives_what_it_has_and_fails(tmp_path):
    whole = film(tmp_path / "whole.mp4", container={"movflags": "faststart"}).read_bytes()
    (tmp_path / "cut.mp4").write_bytes(whole[: len(whole) * 2 // 3])
    result = detect(tmp_path / "cut.mp4")
    end = parsed(result.stdout)[-1]
    assert (result.exit_code, end["complete"]) == (1, False) and 10 < end["frames"] < 50
    assert "cut short" in result.stderr


def test_preview_serves_the_picture(tmp_path):
    with running("detect", "-", "--preview", "--quiet") as process:
        process.stdin.write(film(tmp_path / "in.mkv", 75).read_bytes())
        process.stdin.flush()
        url = next(line for line in process.stderr if line.startswith(b"Preview: ")).split()[1].decode()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(url + "stream", timeout=60) as response:
            assert b"\xff\xd8" in response.read(500)


def test_a_terminal_gets_a_progress_bar(video):
    termios = pytest.importorskip("termios")
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    with running("detect", video, stderr=theirs) as process:
        process.communicate()
    shown = os.read(ours, 1 << 16)
    os.close(ours), os.close(theirs)
    assert b"%" in shown and b"left" in shown


def test_help_imports_nothing_slow():
    code = "import sys; from streamdet.cli import main; main(['--help'], standalone_mode=False); print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "detect" in printed and not {"numpy", "av", "cv2", "numba"} & set(printed)
