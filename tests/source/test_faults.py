"""Damage is counted, and an early end is never silent."""

import struct
import zlib

import numpy as np
import pytest

from streamdet.errors import StreamdetError
from streamdet.source import open_source
from tests.source.media import make_video, packet_spans, read

SOUND = {"sounds": [("aac", 48000, "stereo")]}
KINDS = {
    "a.mp4": {"container": {"movflags": "faststart"}, **SOUND},
    "fragments.mp4": {"container": {"movflags": "frag_keyframe+empty_moov+skip_trailer"}},
    "a.mkv": SOUND,
    "streamed.mkv": {"container": {"live": "1"}},
    "a.webm": {"codec": "libvpx", "options": {"cpu-used": "8"}},
    "a.avi": {"codec": "mjpeg", "pixels": "yuvj420p"},
    "a.ts": SOUND,
    "a.m2ts": {},
    "a.flv": SOUND,
    "a.mpg": {"codec": "mpeg2video"},
    "a.asf": {"codec": "wmv2"},
    "a.ivf": {"codec": "libvpx", "options": {"cpu-used": "8"}},
    "a.gif": {"codec": "gif", "pixels": "rgb8"},
}


@pytest.mark.parametrize("name", KINDS)
def test_a_truncated_file_gives_what_it_has_and_says_so(tmp_path, name):
    path = make_video(tmp_path / name, 100, **KINDS[name])
    content = path.read_bytes()
    assert read(path)[1].complete
    for share in (0.52, 0.71, 0.83):
        path.write_bytes(content[: int(share * len(content)) | 1])
        frames, source = read(path)
        assert 20 < len(frames) < 100
        assert all(index == number for index, _, number in frames[:-4])
        assert not source.complete
        assert f"{name} is cut short" in source.problem
        assert not read(path, every=1)[1].complete
        assert read(path, end=0.5)[1].complete


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.flv"])
def test_a_cut_between_two_packets_is_noticed_too(tmp_path, name):
    path = make_video(tmp_path / name, 100, **KINDS[name])
    path.write_bytes(path.read_bytes()[: packet_spans(path)[60][0]])
    assert not read(path)[1].complete


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts"])
def test_a_download_whose_end_is_still_zeros_is_incomplete(tmp_path, name):
    path = make_video(tmp_path / name, 100, **KINDS[name])
    content = path.read_bytes()
    path.write_bytes(content[: len(content) * 2 // 3].ljust(len(content), b"\0"))
    assert not read(path)[1].complete


def test_an_mp4_that_lost_its_index_is_refused(tmp_path):
    path = make_video(tmp_path / "a.mp4", 50)
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(StreamdetError, match="cut short"):
        open_source(path)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.flv"])
@pytest.mark.parametrize(
    "oddity", [{"sound_span": (0, 9)}, {"times": [0, 0.04, 0.08, 5, 5.04]}, {"offset": 7}], ids=str
)
def test_a_whole_file_is_complete_however_odd(tmp_path, name, oddity):
    _, source = read(make_video(tmp_path / name, 20, **SOUND, **oddity))
    assert (source.complete, source.damaged) == (True, 0)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_bytes_after_the_end_are_no_fault(tmp_path, name):
    path = make_video(tmp_path / name, 20, **KINDS[name])
    path.write_bytes(path.read_bytes() + b"trailer of a phone" * 20)
    frames, source = read(path)
    assert (len(frames), source.complete) == (20, True)


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize(
    "kind", [{"options": {"bf": "0", "g": "1"}}, {"codec": "mjpeg", "pixels": "yuvj420p"}], ids=["h264", "mjpeg"]
)
def test_damaged_packets_are_skipped_and_counted_and_keep_their_positions(tmp_path, kind, threads):
    path = make_video(tmp_path / "a.mov", 60, **kind)
    content, spans, damaged = bytearray(path.read_bytes()), packet_spans(path), (3, 20, 21, 22, 40)
    for position, size in (spans[number] for number in damaged):
        content[position : position + size] = b"\x7f" * size
    path.write_bytes(content)
    frames, source = read(path, threads=threads)
    assert frames == [(n, n / 25, n) for n in range(60) if n not in damaged]
    assert (source.damaged, source.complete) == (5, True)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.flv", "a.avi", "a.mpg", "a.webm"])
def test_reading_goes_on_after_a_stretch_of_noise(tmp_path, name):
    path = make_video(tmp_path / name, 300, **KINDS[name])
    content = bytearray(path.read_bytes())
    content[len(content) // 3 : len(content) // 3 + 3000] = np.random.default_rng(0).bytes(3000)
    path.write_bytes(content)
    frames, source = read(path)
    assert frames[-1][2] == 299
    assert frames[-1][1] == 11.96 or name == "a.avi"  # which has no timestamps
    assert source.damaged > 0


def test_one_wild_timestamp_moves_no_frame(tmp_path):
    path = make_video(tmp_path / "a.ivf", 30, **KINDS["a.ivf"])
    content = bytearray(path.read_bytes())
    content[packet_spans(path)[15][0] + 8] = 1
    path.write_bytes(content)
    assert [time for _, time, _ in read(path)[0]] == [number / 25 for number in range(30)]


def test_a_huge_image_is_refused_from_its_header(tmp_path):
    def chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 12000, 9000, 8, 0, 0, 0, 0))
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(99))))
    with pytest.raises(StreamdetError, match="12000×9000, past the limit"):
        open_source(tmp_path / "a.png")


def test_a_huge_video_is_refused_from_its_header(tmp_path):
    (tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W15360 H8640 F25:1 Ip C420\nFRAME\n")
    with pytest.raises(StreamdetError, match="15360×8640, past the limit"):
        open_source(tmp_path / "a.y4m")


def test_a_stream_that_grows_past_the_limit_is_refused_there(tmp_path, monkeypatch):
    monkeypatch.setattr("streamdet.limits.MAX_PIXELS", 96 * 64)
    parts = [make_video(tmp_path / f"{width}.h264", 300, size=(width, 64)).read_bytes() for width in (96, 192)]
    (tmp_path / "a.h264").write_bytes(b"".join(parts))
    with pytest.raises(StreamdetError, match="192×64, past the limit"):
        read(tmp_path / "a.h264")
