import csv
import json
import os
import shutil
import signal

import pytest
from click.testing import CliRunner

import streamdet
from streamdet.batch import Batch
from streamdet.cli import main
from streamdet.settings import load_settings
from tests.pipeline.scenes import film, is_gone, running, until


def batch(*arguments):
    return CliRunner().invoke(main, ["batch", *map(str, arguments)], catch_exceptions=False)


def index(out):
    with (out / "index.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def archive(tmp_path):
    for name, frames in (("monday/news.mp4", 20), ("tuesday/news.mp4", 30), ("tuesday/=café.MKV", 10)):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        film(tmp_path / "in" / name, frames, container={"movflags": "faststart"})
    for name in ("notes.txt", "monday/._news.mp4"):
        (tmp_path / "in" / name).write_text("not a video")
    (tmp_path / "in/monday/loop").symlink_to(tmp_path / "in")
    return tmp_path / "in"


def test_each_video_gets_the_events_of_detect_and_a_row_in_the_index(archive, tmp_path):
    out = tmp_path / "out"
    result = batch(archive, archive / "monday/news.mp4", "--out", out, "--workers", 2)
    assert (result.exit_code, result.stdout) == (0, "")
    rows = index(out)
    assert [(row["status"], row["frames"], row["tracks"]) for row in rows] == [
        ("done", "20", "2"),
        ("done", "10", "1"),
        ("done", "30", "2"),
    ]
    assert rows[1]["events"].startswith("'=café-")  # text to a spreadsheet
    assert len(list(out.iterdir())) == 4
    saved = [json.loads(line) for line in (out / rows[2]["events"]).read_text(encoding="utf-8").splitlines()]
    assert saved[1:-1] == list(streamdet.detect(rows[2]["source"]))[1:-1]


def test_only_what_is_not_current_is_done_again(archive, tmp_path):
    def todo(**settings):
        return sorted(task.source.parent.name for task in Batch([archive], out, load_settings(**settings)).todo)

    out = tmp_path / "out"
    batch(archive / "monday/news.mp4", "--out", out)
    assert todo() == todo(workers=3, min_size=32, quiet=True) == ["tuesday"] * 2
    assert "2 done, 1 skipped" in batch(archive, "--out", out, "--workers", 1).stderr
    assert "1 skipped" in batch(archive / "monday/news.mp4", "--out", out).stderr and len(index(out)) == 3
    assert todo() == []
    assert len(todo(min_size=24)) == len(todo(tracks={"lost": 1})) == len(todo(overwrite=True)) == 3
    os.utime(archive / "monday/news.mp4", (0, 0))
    assert todo() == ["monday"]
    damaged = out / index(out)[2]["events"]
    damaged.write_bytes(damaged.read_bytes()[:-30])
    assert todo() == ["monday", "tuesday"]


def test_bad_files_are_named_and_the_rest_go_on(archive, tmp_path):
    (archive / "junk.mp4").write_text("not a video")
    (archive / "half.mp4").write_bytes((archive / "tuesday/news.mp4").read_bytes()[:-2000])
    for _ in range(2):
        result = batch(archive, "gone.mp4", "--out", tmp_path / "out", "--quiet", "--workers", 1)
        assert result.exit_code == 1
        named = [name for line in result.stderr.splitlines() for name in ("gone", "junk", "half") if name in line]
        assert sorted(named) == ["gone", "half", "junk"]
        assert sorted(row["status"] for row in index(tmp_path / "out")) == ["done"] * 3 + ["failed"] * 2 + [
            "incomplete"
        ]


def test_files_that_batch_did_not_write_are_kept(archive, tmp_path):
    video, out = archive / "monday/news.mp4", tmp_path / "out"
    for kept in (Batch([video], out).todo[0].events, out / "index.csv"):
        kept.write_text("mine")
        result = batch(video, "--out", out)
        assert (result.exit_code, kept.read_text()) == (1, "mine") and "--overwrite" in result.stderr


@pytest.mark.parametrize(("arguments", "cause"), [(["--min-size", 2], "min_size is 2"), (["--model", "x"], "model x")])
def test_a_bad_setting_is_one_error_for_the_whole_batch(archive, tmp_path, arguments, cause):
    result = batch(archive, "--out", tmp_path / "out", *arguments)
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1) and cause in result.stderr


def test_a_dead_worker_is_replaced_and_ctrl_c_leaves_only_whole_files(tmp_path):
    out, video = tmp_path / "out", film(tmp_path / "0.mp4", 100)
    for number in range(1, 200):
        shutil.copy(video, tmp_path / f"{number}.mp4")
    with running("batch", tmp_path, "--out", out, "--workers", 1) as process:
        until(lambda: list(out.glob("[!.]*.jsonl")))
        process.children()[0].kill()
        before = len(list(out.iterdir()))
        until(lambda: len(list(out.iterdir())) > before + 2)
        workers = process.children()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130 and all(map(is_gone, workers))
    rows = index(out)
    assert {(row["status"], row["frames"]) for row in rows} == {("done", "100")}
    assert len(rows) == len(list(out.glob("[!.]*.jsonl"))) < 200
