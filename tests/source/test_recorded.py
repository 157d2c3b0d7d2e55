"""Ordinary but awkward files give every frame, at its time, as a player shows it."""

import os
import subprocess
import sys
import threading
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from streamdet.errors import StreamdetError
from streamdet.source import open_source
from tests.source.media import make_video, number_in, numbered, read

KINDS = {
    "h264.mp4": {},
    "fragments.mp4": {"container": {"movflags": "frag_keyframe+empty_moov"}},
    "late.mp4": {"offset": 10},
    "h264.mkv": {"sounds": [("aac", 48000, "stereo")]},
    "late.mkv": {"offset": 10},
    "open_gop.ts": {"options": {"x264-params": "open-gop=1:b-adapt=0"}, "sounds": [("mp2", 48000, "stereo")]},
    "gradual_refresh.mp4": {"options": {"intra-refresh": "1"}},
    "gradual_refresh.ts": {"options": {"intra-refresh": "1"}},
    "h264.flv": {},
    "h264.avi": {},
    "raw.h264": {},
    "hevc.mp4": {"codec": "libx265", "options": {"x265-params": "keyint=12:log-level=none:pools=none"}},
    "mpeg4.avi": {"codec": "mpeg4", "options": {"bf": "2"}},
    "mjpeg.avi": {"codec": "mjpeg", "pixels": "yuvj422p"},
    "interlaced.mpg": {"codec": "mpeg2video", "options": {"flags": "+ilme+ildct", "bf": "2"}},
    "vp8.webm": {"codec": "libvpx", "options": {"g": "12", "cpu-used": "8"}},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"g": "12", "cpu-used": "5"}},
    "wmv.asf": {"codec": "wmv2"},
    "bottom_up.avi": {"codec": "rawvideo", "pixels": "bgr24"},
    "deep.mkv": {"codec": "ffv1", "pixels": "yuv444p12le"},
    "webcam.nut": {"codec": "rawvideo", "pixels": "yuyv422"},
    "animated.gif": {"codec": "gif", "pixels": "rgb8"},
}


@pytest.fixture(scope="module", params=KINDS)
def video(request, tmp_path_factory):
    return make_video(tmp_path_factory.mktemp("kinds") / request.param, 100, **KINDS[request.param])


def test_every_frame_comes_with_its_position_and_time(video):
    frames, source = read(video)
    assert frames == [(number, number / 25, number) for number in range(100)]
    assert (source.complete, source.problem, source.damaged, source.warnings) == (True, None, 0, [])
    assert (source.info.width, source.info.height, source.info.fps, source.info.still) == (96, 64, 25, False)
    assert source.info.duration is None or source.info.duration == pytest.approx(4, abs=0.13)


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        ({"start": 3.5}, range(88, 100)),
        ({"start": 0.92, "end": 2}, range(23, 50)),
        ({"end": 0.05}, range(2)),
        ({"every": 1}, range(0, 100, 25)),
        ({"every": 0.44, "start": 0.04}, range(1, 100, 11)),
        ({"at": [3.8, 0.4, 1.4, 1.44]}, [10, 35, 36, 95]),
    ],
    ids=str,
)
def test_a_choice_of_times_gives_the_same_frames_as_a_full_pass(video, choice, expected):
    frames, source = read(video, **choice)
    assert frames == [(number, number / 25, number) for number in expected]
    assert (source.complete, source.damaged) == (True, 0)


def test_colours_are_right(video):
    with open_source(video) as source:
        rgb = next(iter(source)).rgb()
    assert np.median(np.abs(rgb.astype(int) - numbered(0))[36:]) <= (14 if video.suffix == ".gif" else 4)


def test_a_start_past_the_end_is_refused(video):
    with pytest.raises(StreamdetError, match="before the start at 1:00"):
        read(video, start=60)


def test_times_do_not_drift_at_film_rate(tmp_path):
    frames, _ = read(make_video(tmp_path / "film.mp4", 1500, size=(48, 16), rate=Fraction(24000, 1001)))
    assert frames[-1] == (1499, round(1499 * 1.001 / 24, 4), 1499)


def test_raw_video_takes_its_times_from_its_own_rate(tmp_path):
    frames, source = read(make_video(tmp_path / "raw.h264", 31, rate=60))
    assert (frames[-1], source.info.fps, source.warnings) == ((30, 0.5, 30), 60, [])


def test_time_runs_on_where_recordings_were_joined_even_at_a_new_size(tmp_path):
    parts = [
        make_video(tmp_path / f"{n}.ts", 25, size=(96 * n, 64), offset=at) for n, at in ((1, 50), (2, 3), (3, 900))
    ]
    (tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    with open_source(tmp_path / "joined.ts") as source:
        seen = [(round(frame.time, 3), frame.width, number_in(frame.luma())) for frame in source]
    assert seen == [(n / 25, 96 * (1 + n // 25), n % 25) for n in range(75)]
    assert source.complete
    assert read(tmp_path / "joined.ts", start=2.4)[0][0] == (60, 2.4, 10)


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_the_whole_display_matrix_is_applied(tmp_path, degrees, mirror):
    def turn(container, stream):
        stream.set_display_rotation(degrees, hflip=mirror)

    with open_source(make_video(tmp_path / "phone.mp4", 2, prepare=turn, draw=lambda _, *s: numbered(3, *s))) as source:
        frame = next(iter(source))
    expected = np.rot90(numbered(3), degrees // 90)[:, :: -1 if mirror else 1]
    assert (frame.height, frame.width) == frame.luma().shape == expected.shape[:2]
    assert np.abs(frame.rgb().astype(int) - expected).mean() < 8
    assert np.corrcoef(frame.luma().ravel(), cv2.cvtColor(expected.copy(), cv2.COLOR_RGB2GRAY).ravel())[0, 1] > 0.99


def test_wide_pixels_are_stretched_before_turning(tmp_path):
    def squeeze(container, stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)
        stream.set_display_rotation(90)

    with open_source(make_video(tmp_path / "wide.mp4", 8, prepare=squeeze)) as source:
        frame = list(source)[5]
    assert [plane.shape for plane in frame.planes()] == [(144, 64), (72, 32), (72, 32)]
    assert number_in(np.rot90(frame.luma(), -1)) == 5


def test_interlaced_fields_are_blended(tmp_path):
    def comb(number, width, height):
        return np.broadcast_to(np.uint8(np.arange(height) % 2 * 200)[:, None, None], (height, width, 3)).copy()

    path = make_video(tmp_path / "tv.mpg", 3, codec="mpeg2video", options={"flags": "+ilme+ildct"}, draw=comb)
    with open_source(path) as source:
        assert next(iter(source)).luma().std() < 3


def test_luma_is_the_decoders_own_plane_without_its_padding(tmp_path):
    with open_source(make_video(tmp_path / "a.mp4", 2, size=(100, 64))) as source:
        frame = next(iter(source))
    plane = frame.picture.planes[0]
    assert plane.line_size > 100
    assert (frame.luma().shape, frame.luma().ctypes.data) == ((64, 100), plane.buffer_ptr)


def test_a_latin_1_title_is_no_obstacle(tmp_path):
    path = make_video(tmp_path / "a.avi", 3, codec="mpeg4", prepare=lambda c, _: c.metadata.update(title="CafX noir"))
    path.write_bytes(path.read_bytes().replace(b"CafX", b"Caf\xe9"))
    assert len(read(path)[0]) == 3


@pytest.mark.parametrize("name", ["index_last.mp4", "a.ts", "a.mkv"])
@pytest.mark.parametrize("piped", [True, False])
def test_standard_input_gives_every_frame(tmp_path, name, piped):
    noise = np.random.default_rng(0).integers(0, 255, (40, 64, 96, 3), np.uint8)
    path = make_video(tmp_path / name, 40, draw=lambda number, *_: noise[number], options={"crf": "10"})
    code = "from streamdet.source import *; s = open_source('-'); print(len(list(s)), s.complete, s.info.live)"
    with path.open("rb") as file:
        feed = {"input": file.read()} if piped else {"stdin": file}
        assert subprocess.check_output([sys.executable, "-c", code], **feed).split() == [b"40", b"True", b"False"]


def test_a_stalled_pipe_can_be_interrupted(tmp_path):
    content, pipe = make_video(tmp_path / "a.mkv", 100).read_bytes(), tmp_path / "pipe"
    os.mkfifo(pipe)
    writer = os.open(pipe, os.O_RDWR)
    os.write(writer, content[: len(content) * 3 // 4])
    with open_source(pipe) as source:
        threading.Timer(0.5, source.interrupt).start()
        assert 0 < len(list(source)) < 100
    os.close(writer)
    assert (source.complete, source.problem) == (False, None)


def test_the_larger_of_two_videos_is_chosen(tmp_path):
    with av.open(tmp_path / "two.mkv", "w") as output:
        streams = [output.add_stream("mpeg4", 25, width=width, height=64) for width in (48, 96)]
        for stream in streams:
            for _ in range(3):
                output.mux(stream.encode(av.VideoFrame.from_ndarray(numbered(1, stream.codec_context.width), "rgb24")))
    assert read(tmp_path / "two.mkv")[1].info.width == 96
