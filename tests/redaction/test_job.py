import json
import subprocess
import sys
import threading

import av
import cv2
import numpy as np
import pytest
from click.testing import CliRunner

import streamdet
from streamdet.cli import main
from streamdet.events import FrameEvent, Start
from streamdet.redaction.job import Job
from streamdet.redaction.request import Request
from streamdet.settings import Settings
from streamdet.source import open_source
from tests.conftest import need_program
from tests.source.servers import PASSWORD, http_server, stream
from tests.tracks.scenes import head, heads_video, of_type

FRAMES = 50


def places(frame):
    return [(0, 10 + frame), (1, 280)]


def command(*words):
    return CliRunner().invoke(main, ["redact", "--workers", "0", *map(str, words)])


def refused(*words):
    result = command(*words)
    assert result.exit_code
    assert result.stderr.splitlines()[-1].startswith("Error: ")
    return result.stderr


def blacked(path, places=places):
    """For each frame, whether each head's face is black."""
    with open_source(path) as source:
        return [
            tuple(bool(frame.luma()[56:104, left + 26 : left + 70].max() < 32) for _, left in places(frame.index))
            for frame in source.frames()
        ]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return heads_video(tmp_path_factory.mktemp("redact") / "in.mp4", places, FRAMES, sounds=[("aac", 44100, "mono")])


@pytest.fixture(scope="module")
def saved(video):
    result = command(
        video, "-o", video.with_name("first.mp4"), "--style", "solid", "--events", video.with_name("e.jsonl")
    )
    assert result.exit_code == 0, result.stderr
    return video.with_name("e.jsonl")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.mp4"


def test_every_frame_is_covered_and_the_sound_is_kept(video, saved):
    assert blacked(video) == [(False, False)] * FRAMES
    assert blacked(video.with_name("first.mp4")) == [(True, True)] * FRAMES
    with av.open(video.with_name("first.mp4")) as written:
        assert [stream.type for stream in written.streams] == ["video", "audio"]


@pytest.mark.parametrize("style", ["blur", "mosaic"])
def test_no_face_is_found_in_the_result(video, saved, out, style):
    assert command(video, "--from", saved, "-o", out, "--style", style, "--mute").exit_code == 0
    assert not of_type(streamdet.detect(out, full_scan=True), "enter")
    with av.open(out) as written:
        assert not written.streams.audio


def test_keep_and_a_cover_added_in_a_windows_editor(video, saved, out, tmp_path):
    lines = saved.read_text().splitlines()
    kept = [event["track"] for event in of_type(map(json.loads, lines), "enter") if event["box"][0] > 240]
    edited, moved = tmp_path / "edited.jsonl", tmp_path / "moved.mp4"
    added = '{"type": "cover", "box": [280, 32, 96, 96], "start": "0:01", "end": 1.2}'
    edited.write_bytes("\r\n".join([*lines, added]).encode("utf-16"))
    moved.write_bytes(video.read_bytes())
    assert (
        command(moved, "--from", edited, "-o", out, "--style=solid", "--keep", ", ".join(map(str, kept))).exit_code == 0
    )
    assert blacked(out) == [(True, 25 <= frame <= 30) for frame in range(FRAMES)]


def test_during_limits_the_covering(video, saved, out):
    assert command(video, "--from", saved, "-o", out, "--style=solid", "--during", "0.2-0.4, 0:01.8-").exit_code == 0
    assert [n for n, both in enumerate(blacked(out)) if all(both)] == [*range(5, 11), *range(45, FRAMES)]


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda lines: lines[:-5], "stops before the video does"),
        (lambda lines: [line for line in lines if '"frame":7,' not in line], "49 frame lines"),
        (lambda lines: [*lines, '{"type":"blur","box":[1,2,30,40],"start":0,"end":1}'], "no type 'blur'"),
        (lambda lines: [*lines, '{"type":"cover","box":[1,2,30,40],"start":30,"end":40}'], "seconds, not frames"),
        (lambda lines: [*lines, '{"type":"cover","box":[900,2,30,40],"start":0,"end":1}'], "outside the 384×160"),
        (lambda lines: [*lines, '{"type":"cover","box":[0.1,0.1,0.5,0.5],"start":0,"end":1}'], "in pixels"),
    ],
)
def test_edits_that_would_leave_someone_uncovered_are_refused(video, saved, out, tmp_path, edit, cause):
    (tmp_path / "e.jsonl").write_text("\n".join(edit(saved.read_text().splitlines())))
    assert cause in refused(video, "--from", tmp_path / "e.jsonl", "-o", out)
    assert not out.exists()


def test_other_events_and_wrong_options_are_refused(video, saved, out, tmp_path):
    twin = heads_video(tmp_path / "twin.mp4", lambda frame: places(frame + 1), FRAMES)
    list(streamdet.detect(video, events=tmp_path / "light.jsonl"))
    assert "another video" in refused(twin, "--from", saved, "-o", out)
    assert "lighter search" in refused(video, "--from", tmp_path / "light.jsonl", "-o", out)
    assert "needs --from" in refused(video, "--keep", "1", "-o", out)
    assert "no track 999" in refused(video, "--from", saved, "--keep", "999", "-o", out)
    assert "cover nothing" in refused(video, "--during", "50-60", "-o", out)
    assert "not a span" in refused(video, "--during", "5", "-o", out)
    assert "also an input" in refused(video, "-o", video, "--overwrite")
    assert "nothing to write" in refused(video)
    assert not out.exists()


def test_frames_outside_the_part_that_was_searched_are_never_written(video, out, tmp_path):
    part = tmp_path / "part.jsonl"
    assert command(video, "--events", part, "--start", 0.4, "--end", 1).exit_code == 0
    assert "not searched" in refused(video, "--from", part, "-o", out, "--style=solid", "--end", 2)
    assert blacked(out, lambda frame: places(frame + 10)) == [(True, True)] * 15


def test_a_pipe_is_covered_in_one_pass_and_back_in_time(tmp_path, out):
    source = heads_video(tmp_path / "in.ts", lambda frame: [(0, 100)] * (frame >= 30), FRAMES)
    program = [sys.executable, "-m", "streamdet", "redact", "-", "-o", out, "--style", "solid", "--workers", "0"]
    subprocess.run(program, input=source.read_bytes(), check=True)
    assert blacked(out, lambda frame: [(0, 100)])[25:] == [(True,)] * (FRAMES - 25)


def test_a_live_stream_is_covered_back_in_time(out, tmp_path):
    def draw(number, width, height):
        picture = np.full((height, width, 3), 150, np.uint8)
        if number >= 15:  # in a corner, since a change of the whole picture is a cut, which covering does not cross
            picture[:96, :96] = head(0)
        return picture

    stop, events = threading.Event(), tmp_path / "e.jsonl"
    streamdet.Detector()  # so that the stream does not wait for the kernels
    with http_server(stream(size=(384, 160), draw=draw)) as url:
        settings = Settings(source=url, output=str(out), events=str(events), workers=0, reconnect=0)
        for event in Job(settings, Request(style="solid")).events(stop):
            if isinstance(event, FrameEvent) and event.time > 3:
                stop.set()
    frames = of_type(map(json.loads, events.read_text().splitlines()), "frame")
    found = next(frame["time"] for frame in frames if frame["detections"]) - frames[0]["time"]
    with open_source(out) as written:
        late = [frame.luma()[24:72, 26:70].max() for frame in written.frames() if frame.time > found - 0.15]
    assert max(late) < 32
    assert PASSWORD not in events.read_text()


@pytest.mark.parametrize("passes", [1, 2])
def test_an_interrupted_run_writes_nothing_uncovered(video, out, tmp_path, passes):
    stop, events = threading.Event(), tmp_path / "e.jsonl"
    settings = Settings(source=str(video), output=str(out), events=str(events), workers=0)
    starts = 0
    job = Job(settings, Request(style="solid"))
    for event in job.events(stop):
        starts += isinstance(event, Start)
        if starts == passes and (passes == 1 or (isinstance(event, FrameEvent) and event.frame == 5)):
            stop.set()
    if passes == 1:
        assert not out.exists()
        assert "stops before" in refused(video, "--from", events, "-o", out)
    else:
        assert blacked(out) == [(True, True)] * 6
        assert job.summary.frames == 6


def test_a_truncated_file_gives_what_it_has_covered_and_fails(tmp_path, out):
    source = heads_video(tmp_path / "in.mp4", places, FRAMES, container={"movflags": "faststart"})
    source.write_bytes(source.read_bytes()[: source.stat().st_size * 2 // 3])
    refused(source, "-o", out, "--style", "solid")
    assert set(written := blacked(out)) == {(True, True)}
    assert 10 < len(written) < FRAMES


def test_a_still_is_covered(tmp_path):
    cv2.imwrite(str(tmp_path / "in.png"), np.pad(head(0), ((32, 31), (0, 1), (0, 0)), "edge")[..., ::-1])
    assert command(tmp_path / "in.png", "-o", tmp_path / "out.png", "--style", "solid").exit_code == 0
    assert cv2.imread(str(tmp_path / "out.png"))[56:104, 26:70].max() < 4


def test_nothing_but_picture_sound_and_timecode_is_copied(video, out, tmp_path):
    (tmp_path / "s.srt").write_text("1\n00:00:00,000 --> 00:00:01,000\nSECRET\n")
    cv2.imwrite(str(tmp_path / "cover.png"), head(0))
    options = "-map 0:v -map 0:v -map 0:a -map 1 -map 2 -c copy -c:s mov_text -disposition:v:2 attached_pic"
    tags = (
        "-timecode 01:00:00:00 -metadata location=+48.85+002.29/ -metadata title=SECRET -metadata:s handler_name=SECRET"
    )
    inputs = ["-i", video, "-i", tmp_path / "s.srt", "-i", tmp_path / "cover.png"]
    laden = tmp_path / "laden.mp4"
    subprocess.run([need_program("ffmpeg"), "-v", "error", *inputs, *options.split(), *tags.split(), laden], check=True)
    with av.open(laden) as source:
        assert {stream.type for stream in source.streams} == {"video", "audio", "subtitle", "data"}
        assert "location" in source.metadata
    assert command(laden, "-o", out).exit_code == 0
    with av.open(out) as written:
        assert [stream.type for stream in written.streams] == ["video", "audio", "data"]
        assert written.streams.video[0].metadata["timecode"] == "01:00:00:00"
        assert "location" not in written.metadata
    assert b"SECRET" not in out.read_bytes()


def tracks_of(saved):
    """The ids of the left head and of the right one."""
    entered = of_type(map(json.loads, saved.read_text().splitlines()), "enter")
    return [max(entered, key=lambda e: (abs(e["box"][0] - left - 24) < 20) * e["score"])["track"] for left in (10, 280)]


def test_only_with_boxes_and_a_matte_from_the_library(video, saved, out, tmp_path):
    left, _ = tracks_of(saved)
    boxes = ["280,32,96,96@0:00.2-0.4", {"box": (280, 32, 96, 96), "start": 1.8}]
    matte = tmp_path / "matte.mov"
    summary = streamdet.redact(video, out, saved=saved, only=left, boxes=boxes, style="solid", matte=matte)
    assert (summary.frames, summary.covered) == (FRAMES, {left})
    assert blacked(out) == [(True, 5 <= frame <= 10 or frame >= 45) for frame in range(FRAMES)]
    with open_source(video) as source, open_source(out) as covered, open_source(matte) as white:
        for frames in zip(source.frames(), covered.frames(), white.frames(), strict=True):
            before, after, opacity = (frame.planes()[0].astype(float) - 16 for frame in frames)
            assert abs(before * (1 - opacity / 219) - after).mean() < 2


def test_the_look_is_saved_with_the_events_and_flags_change_it(video, tmp_path):
    def black(*options):
        assert command(video, "--from", events, "-o", tmp_path / "o.mp4", "--overwrite", *options).exit_code == 0
        with open_source(tmp_path / "o.mp4") as written:
            return (next(written.frames()).luma() < 20).sum()

    events = tmp_path / "e.jsonl"
    assert command(video, "--events", events, "--end", 0.2, "--style=solid", "--padding", 0.4).exit_code == 0
    assert black("--style=blur") < black("--padding=0.1") < black() < black("--shape=box")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--model person", "another --model"),
        ("--threshold 0.01", "another --threshold"),
        ("--min-size 64", "another --min-size"),
        ("--rotate 90", "as the search did"),
        ("--start 1 --end 1.5 --during 0-0.5", "cover nothing"),
        ("--start 1 --box 1,2,30,40@0-0.5", "hide nothing"),
        ("--box 400,2,30,40:500,2,30,40@0-1", "outside the 384×160"),
        ("--box 1,2,30@0-1", "not a box"),
        ("--box 1,2,30,nan", "not a box"),
        ("--box 1,2,30,40:5,2,30,40", "a time to end at"),
        ("--keep 1 --also 1", "both"),
        ("--keep 1 --only 2", "cannot go with"),
        ("--keep anna.jpg", "no file anna.jpg"),
        ("--keep=", "is empty"),
        ("--only 999", "no track 999"),
        ("--padding -1", "padding"),
        ("--padding nan", "padding"),
    ],
)
def test_a_request_that_would_do_nothing_is_refused(video, saved, out, options, cause):
    assert cause in refused(video, "--from", saved, "-o", out, *options.split())
    assert not out.exists()


def test_a_cover_line_outside_the_searched_span_is_refused(video, out, tmp_path):
    part = tmp_path / "part.jsonl"
    assert command(video, "--events", part, "--start", 1.6).exit_code == 0
    part.write_text(part.read_text() + '{"type":"cover","box":[1,2,30,40],"start":0,"end":1}')
    assert "hide nothing" in refused(video, "--from", part, "-o", out)


@pytest.mark.parametrize("line", ["model: person", "model: face-svm", "threshold: 1", "min_size: 150"])
def test_a_config_for_detect_leaves_no_face_showing(video, out, tmp_path, line):
    (tmp_path / "run.yaml").write_text(f"{line}\nevery: 2\nzones: [{{box: [0, 0, 384, 160], ignore: true}}]")
    assert command(video, "-o", out, "--style=solid", "--end", 0.2, "--config", tmp_path / "run.yaml").exit_code == 0
    assert blacked(out) == [(True, True)] * 5


@pytest.mark.parametrize("model", ["face-paper", "face-svm"])
def test_the_models_for_study_are_refused(video, out, model):
    assert "misses too many" in refused(video, "-o", out, "--model", model)


def test_positions_never_have_a_name_in_the_temporary_folder(video, out, tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    job = Job(Settings(source=str(video), output=str(out), end=0.2, workers=0), Request())
    assert not [path for _ in job.events() for path in folder.iterdir()]


def test_from_turns_the_picture_as_the_search_did(video, out, tmp_path):
    assert command(video, "--events", tmp_path / "e.jsonl", "--rotate", 90, "--end", 0.2).exit_code == 0
    assert command(video, "--from", tmp_path / "e.jsonl", "-o", out, "--style=solid").exit_code == 0
    with open_source(out) as written:
        assert max(np.rot90(frame.luma())[56:104, 306:350].max() for frame in written.frames()) < 32


def test_each_photo_of_a_folder_is_covered_whichever_way_up(tmp_path):
    (tmp_path / "in").mkdir()
    for turns, name in enumerate(["a.png", "b c.jpg", "é.webp", "d.png"]):
        picture = np.pad(head(turns % 2), ((32, 31 + 40 * turns), (90 * turns, 1), (0, 0)), "edge")
        cv2.imencode(name[name.index(".") :], np.rot90(picture, turns)[..., ::-1])[1].tofile(tmp_path / "in" / name)
    assert "4 photos written" in command(tmp_path / "in", "-o", f"{tmp_path}/out/", "--style=solid").stderr
    for turns, name in enumerate(["a.png", "b c.jpg", "é.webp", "d.png"]):
        covered = np.rot90(cv2.imdecode(np.fromfile(tmp_path / "out" / name, np.uint8), cv2.IMREAD_GRAYSCALE), -turns)
        assert covered[56:104, 90 * turns + 26 : 90 * turns + 70].max() < 12
        assert covered[-1].mean() > 20
    assert "also an input" in refused(tmp_path / "in", "-o", tmp_path / "in", "--overwrite")


def test_arrays_are_covered_in_one_pass(video, out):
    with open_source(video, end=0.4) as source:
        summary = streamdet.redact((frame.rgb() for frame in source.frames()), out, fps=25, style="solid")
    assert blacked(out) == [(True, True)] * summary.frames == [(True, True)] * 10
