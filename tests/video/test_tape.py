"""Clips copied from packets."""

from contextlib import closing
from itertools import islice

import av
import numpy as np
import pytest

from streamdet.source import open_source
from streamdet.video import Tape, VideoWriter
from tests.source.media import BEEP, beep_time, make_video, number_in, numbered, read
from tests.source.servers import MediaServer, http_server, stream

HEVC = {"codec": "libx265", "options": {"x265-params": "keyint=12:log-level=none:pools=none:scenecut=0"}}


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
@pytest.mark.parametrize(
    ("name", "kind"),
    [("a.mp4", {}), ("a.mkv", {}), ("a.ts", {"options": {"x264-params": "open-gop=1:b-adapt=0"}}), ("b.mp4", HEVC)],
)
def test_a_clip_has_the_sources_own_pixels_from_a_keyframe_before_its_start(tmp_path, name, kind, suffix):
    path, lumas = make_video(tmp_path / name, 150, sounds=[("aac", 48000, "stereo")], **kind), []
    with open_source(path) as source, Tape(source, before=1) as tape:
        for frame in source:
            lumas.append(frame.luma())
            tape.advance(frame.time)
            if frame.index == 75:
                clip = tape.clip(tmp_path / f"clip.{suffix}", 2)
                clip.end(4)
        assert clip.closed
    with open_source(clip.path) as copied:
        frames = list(copied)
    numbers = [number_in(frame.luma()) for frame in frames]
    assert numbers[:52] == list(range(48, 100))
    assert (len(numbers) < 62, copied.damaged, clip.start) == (True, 0, pytest.approx(1.92, abs=0.002))
    assert all(np.array_equal(frame.luma(), lumas[number]) for frame, number in zip(frames, numbers, strict=True))
    assert beep_time(clip.path) == pytest.approx(0.08 + BEEP, abs=0.03)


@pytest.mark.parametrize("name", ["a.avi", "a.h264", "arrays"])
def test_what_cannot_be_copied_is_encoded_as_it_comes(tmp_path, name):
    kind = {"codec": "rawvideo", "sounds": [("pcm_s16le", 8000, "mono")]} if name == "a.avi" else {}
    given = map(numbered, range(90)) if name == "arrays" else make_video(tmp_path / name, 90, **kind)
    with open_source(given, rotate=180) as source, Tape(source, before=1) as tape:
        assert tape.needs_frames
        for frame in source:
            tape.advance(frame.time, frame)
        clip = tape.clip(tmp_path / "clip.mp4", 2.7)
    assert read(clip.path, rotate=180)[0] == [(n, n / 25, n + 50) for n in range(40)]
    assert not kind or beep_time(clip.path) == pytest.approx(BEEP, abs=0.03)


def test_a_live_source_that_is_not_read_holds_no_more_than_a_limit_and_goes_on_at_a_keyframe(tmp_path, monkeypatch):
    monkeypatch.setattr("streamdet.video.tape._MAX_BYTES", 25_000)
    with http_server(stream(frames=50)) as url, open_source(url, reconnect=0) as source, Tape(source) as tape:
        last = list(source.frames())[-1]
        tape.advance(last.time)
        clip = tape.clip(tmp_path / "clip.mp4", 0)
    numbers = [number for *_, number in read(clip.path)[0]]
    assert (numbers[0] in (30, 40), numbers) == (True, list(range(numbers[0], 50)))


def test_a_cameras_clips_may_overlap_and_are_turned_and_have_sound(tmp_path):
    with closing(MediaServer(tmp_path)) as server, server.publishing("door", sound="pcm_alaw"):
        source = open_source(server.url("rtsp", "door"), rotate=90)
        with source, Tape(source) as tape, VideoWriter(tmp_path / "all.mp4", source) as writer:
            clips = []
            for frame in islice(source.frames(), 45):
                writer.write(frame)
                tape.advance(frame.time)
                if len(clips) < 2 and (clip := tape.clip(tmp_path / f"{len(clips)}.mp4", frame.time)):
                    clips.append(clip)
    for clip in clips:
        frames, copied = read(clip.path, rotate=270)
        numbers = [number for *_, number in frames]
        assert (len(numbers) > 20, numbers) == (True, list(range(numbers[0], numbers[-1] + 1)))
        assert (copied.info.width, copied.complete) == (96, True)
        with av.open(clip.path) as container:
            assert max(abs(sound.to_ndarray()).max() for sound in container.decode(audio=0)) > 0.2
    assert len(clips) == 2
