"""Clips copied from packets."""

from contextlib import closing
from itertools import islice

import av
import numpy as np
import pytest

from streamdet.source import open_source
from streamdet.video import Tape, VideoWriter
from tests.source.media import BEEP, beep_time, make_video, number_in, read
from tests.source.servers import MediaServer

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


def test_what_cannot_be_copied_gives_no_clip(tmp_path):
    with open_source(make_video(tmp_path / "a.avi", 5, codec="rawvideo")) as source, Tape(source) as tape:
        tape.advance(list(source)[-1].time)
        assert tape.clip(tmp_path / "clip.mp4", 0) is None
    assert not (tmp_path / "clip.mp4").exists()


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
