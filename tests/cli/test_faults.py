"""What goes wrong during a run. The source is a pipe that is kept open, so that the run cannot end by itself."""

import json
import os
import select
import signal
import socket
from contextlib import contextmanager
from pathlib import Path

import cv2
import pytest

from tests.pipeline.scenes import busy, counts, film, running, streamdet, until
from tests.source.media import frame_times
from tests.source.servers import PASSWORD, http_server, stream

pytestmark = pytest.mark.skipif(os.name != "posix", reason="it needs signals")
linux = pytest.mark.skipif(not Path("/dev/full").exists(), reason="it needs /dev/full")


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return film(tmp_path_factory.mktemp("faults") / "in.mkv", 200)


@contextmanager
def midway(video, *arguments):
    """A run that has reported 150 frames."""
    with running("detect", "-", *arguments) as process:
        os.set_blocking(process.stdin.fileno(), False)
        content, events = video.read_bytes(), []
        while len(counts(events)) < 150:
            content = content[process.stdin.raw.write(content) or 0 :]
            if select.select([process.stdout], [], [], 0.02)[0]:
                events.append(json.loads(process.stdout.raw.readline()))
        yield process, events


def parsed(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_a_playable_video_and_an_end_event(video, tmp_path, number):
    with midway(video, "-o", tmp_path / "out.mp4") as (process, events):
        os.killpg(process.pid, number)  # as a terminal does
        events += parsed(process.stdout.read())
        assert process.wait(60) == 128 + number
        assert b"Traceback" not in process.stderr.read()
    kinds = [event["type"] for event in events]
    assert kinds[-1] == "end" and not events[-1]["complete"] and kinds.count("enter") == kinds.count("exit")
    assert len(frame_times(tmp_path / "out.mp4")) == events[-1]["frames"] == kinds.count("frame")


def test_a_signal_ends_a_run_whose_reader_has_stalled(tmp_path):
    ours, theirs = os.pipe()
    with running("detect", film(tmp_path / "long.mp4", 600), "-o", tmp_path / "out.mp4", stdout=theirs) as process:
        until(lambda: not select.select([], [theirs], [], 0)[1])
        process.terminate()
        assert process.wait(60) == 143
    os.close(ours), os.close(theirs)
    assert 10 < len(frame_times(tmp_path / "out.mp4")) < 600


def test_sigkill_leaves_a_video_that_plays(video, tmp_path):
    with midway(video, "-o", tmp_path / "out.mp4") as (process, _):
        process.kill()
    assert len(frame_times(tmp_path / "out.mp4")) >= 25


def test_a_reader_that_leaves_ends_the_run_quietly(tmp_path):
    with running("detect", film(tmp_path / "long.mp4", 600), "-o", tmp_path / "out.mp4", bufsize=0) as process:
        for _ in range(20):
            process.stdout.readline()
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (0, b"")
    assert 10 < len(frame_times(tmp_path / "out.mp4")) < 600


def test_ctrl_c_ends_the_wait_for_a_silent_server():
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/live"
        with running("detect", url, "--timeout", "600") as process, server.accept()[0]:
            process.send_signal(signal.SIGINT)
            assert (process.wait(20), process.stderr.read()) == (130, b"")


@linux
@pytest.mark.parametrize("full", ["--events", "-o", "standard output"])
def test_a_full_disk_is_one_clear_line(video, tmp_path, full):
    (link := tmp_path / "out.mkv").symlink_to("/dev/full")
    with link.open("wb") as device:
        arguments, options = ([full, link], {}) if full.startswith("-") else ([], {"stdout": device})
        with running("detect", video, *arguments, **options) as process:
            printed, said = process.communicate()
    assert process.returncode == 1
    assert said.count(b"\n") == 1 and b"No space left on device" in said
    assert (b"out.mkv" if full.startswith("-") else b"standard output") in said
    if full == "-o":
        assert parsed(printed)[-1]["complete"] is False


@linux
def test_a_full_standard_output_is_named_by_export():
    with Path("/dev/full").open("wb") as device:
        events = Path(__file__).parents[1] / "events/schema-2.jsonl"
        with running("export", events, "--format", "csv", stdout=device) as process:
            said = process.communicate()[1]
    assert (process.returncode, said) == (1, b"Error: cannot write standard output: No space left on device\n")


def test_compiling_is_announced_and_can_be_interrupted(video, tmp_path):
    with running("detect", video, env=os.environ | {"STREAMDET_CACHE": str(tmp_path)}) as process:
        assert process.stderr.readline().startswith(b"Compiling for this processor. This happens once")
        process.terminate()
        assert process.wait(120) == 143 and b"Traceback" not in process.stderr.read()


def test_an_unwritable_cache_costs_only_time(video):
    result = streamdet("detect", video, "--end", "1", "--quiet", env=os.environ | {"STREAMDET_CACHE": f"{video}/cache"})
    assert (result.returncode, counts(parsed(result.stdout))) == (0, [1] * 13 + [2] * 12)
    assert result.stderr.count("\n") == 1 and "STREAMDET_CACHE" in result.stderr


def test_a_password_from_the_config_is_in_no_output_or_command_line(tmp_path):
    out, config = tmp_path / "out", tmp_path / "run.yaml"
    out.mkdir()
    with http_server(stream(size=(320, 192), frames=100, draw=lambda n, *_: cv2.cvtColor(busy(n), 8))) as url:
        config.write_text(f"source: {url}\nreconnect: 0\nevents: {out}/e.jsonl\noutput: {out}/v.mkv\nsnapshots: {out}")
        with running("detect", "--config", config) as process:
            until((out / "e.jsonl").exists)
            lines = [each.cmdline() for each in (process, *process.children())]
            said = process.communicate()[1].decode() + streamdet("detect", url, "--reconnect", 0).stderr
    files = [path.name.encode() + path.read_bytes() for path in out.iterdir()]
    assert len(files) >= 3 and said.count("viewer:***@") >= 2
    assert PASSWORD not in said + str(lines) and PASSWORD.encode() not in b"".join(files)
