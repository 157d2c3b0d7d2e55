"""Seeking and sampling save work, and change nothing else."""

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdet.source import demux
from streamdet.source.decode import Decoder
from streamdet.source.times import Window
from tests.source.media import make_video, read

UNEVEN = np.cumsum([0, *np.random.default_rng(1).choice([0.01, 0.04, 0.04, 0.3], 299)]).round(3).tolist()


@pytest.fixture(scope="module", params=["uneven.mp4", "uneven.mkv", "uneven.ts", "trimmed.mp4"])
def uneven(request, tmp_path_factory):
    """A variable rate and open groups of pictures. In the last, an edit list hides the first frames."""
    path = tmp_path_factory.mktemp("uneven") / request.param
    offset = -UNEVEN[5] if request.param == "trimmed.mp4" else 0
    make_video(path, times=UNEVEN, offset=offset, options={"x264-params": "open-gop=1:b-adapt=0"})
    whole, source = read(path)
    hidden = 5 if offset else 0
    assert source.complete
    assert whole == [(n - hidden, round(UNEVEN[n] - UNEVEN[hidden], 4), n) for n in range(hidden, 300)]
    return path, whole


@given(start=st.none() | st.floats(0, 25), length=st.none() | st.floats(0.4, 9), every=st.none() | st.floats(0.02, 6))
def test_positions_and_times_are_those_of_a_full_pass(uneven, start, length, every):
    path, whole = uneven
    end = length and (start or 0) + length
    window = Window(start, end, every)
    frames, source = read(path, start=start, end=end, every=every)
    assert frames == [frame for frame in whole if window.takes(frame[1])]
    assert (source.complete, source.damaged) == (True, 0)


@pytest.fixture
def decoded(monkeypatch):
    pictures, decode = [], Decoder._decode

    def counting(self, packet):
        pictures.extend(fresh := decode(self, packet))
        return fresh

    monkeypatch.setattr(Decoder, "_decode", counting)
    return pictures


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_sampling_decodes_only_what_each_sample_needs(tmp_path, decoded, name):
    path = make_video(tmp_path / name, 1000, size=(48, 16), options={"x264-params": "b-adapt=0:b-pyramid=none"})
    assert [number for *_, number in read(path, every=4, threads=1)[0]] == list(range(0, 1000, 100))
    assert len(decoded) <= 8 + 9 * 5  # the first few, then at most a keyframe, three references and the sample


@pytest.mark.parametrize("name", ["a.mkv", "a.ts"])
def test_decoding_begins_at_the_keyframe_of_an_open_group_too(tmp_path, decoded, name):
    path = make_video(tmp_path / name, 300, size=(48, 16), options={"x264-params": "open-gop=1:b-adapt=0"})
    assert read(path, start=11.95, threads=1)[0] == [(299, 11.96, 299)]
    assert len(decoded) < 25


def test_an_mp4_is_not_even_read_up_to_the_start(tmp_path, monkeypatch):
    path, packets, read_packets = make_video(tmp_path / "a.mp4", 1000, size=(48, 16)), [], demux.Demuxer.packets
    monkeypatch.setattr(demux.Demuxer, "packets", lambda self: (packets.append(p) or p for p in read_packets(self)))
    assert read(path, start=39.9)[0] == [(998, 39.92, 998), (999, 39.96, 999)]
    assert len(packets) < 120


def test_hidden_vp8_frames_are_not_counted(tmp_path):
    """Clearing the bit that shows a frame leaves it as a reference only, like those of a two-pass encoder."""
    plain = make_video(tmp_path / "plain.webm", 100, codec="libvpx", options={"g": "12", "cpu-used": "8"})
    content = bytearray(plain.read_bytes())
    with av.open(plain) as container:
        for packet in list(container.demux())[15:90:12]:
            content[content.index(bytes(packet), packet.pos)] &= ~0x10
    plain.write_bytes(content)
    whole, _ = read(plain)
    assert len(whole) == 93
    assert read(plain, start=3.8)[0] == whole[-5:]
