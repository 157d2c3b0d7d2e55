"""Real files from phones, broadcasters and screen recorders."""

from itertools import islice

import av
import numpy as np
import pytest

from streamdet import Detector
from streamdet.errors import StreamdetError
from streamdet.source import open_source
from streamdet.video import VideoWriter
from tests.source.media import frame_times, samples

FILES = {  # width, height, frames, the last one's time
    "audio_first.mov": (640, 428, 30, 0.968),
    "hdr10_av1_portrait.mp4": (720, 1280, 127, 4.204),
    "interlaced_raw.h264": (320, 240, 250, 9.96),
    "mpeg2_ps.mpeg": (640, 480, 249, 8.275),
    "resolution_change_vp9.ivf": (640, 360, 500, 19.96),
    "rot90_faces.mp4": (640, 480, 92, 3.036),
    "rotate_and_mirror.mp4": (720, 1080, 30, 0.968),
    "screen_extreme_vfr.mp4": (3026, 1386, 63, 7.156),
    "start10s_anamorphic.mp4": (1137, 640, 120, 3.967),
    "ts_no_initial_keyframe.ts": (626, 352, 15, 2.602),
    "video_plus_cover_art.mp4": (640, 360, 60, 1.967),
    "vp9_10bit.webm": (426, 240, 72, 2.961),
}


@pytest.fixture
def formats(shared):
    return shared / "formats"


def first_frame(path):
    with open_source(path) as source:
        return next(iter(source))


@pytest.mark.parametrize("name", FILES)
def test_every_frame_is_read_and_written_at_its_time_with_the_sound_in_step(formats, tmp_path, name):
    width, height, count, last = FILES[name]
    times, output = [], tmp_path / "out.mp4"
    with open_source(formats / name) as source, VideoWriter(output, source, quality=10) as writer:
        for index, frame in enumerate(source):
            assert (frame.index, frame.luma().shape) == (index, (frame.height, frame.width))
            times.append(frame.time)
            if name != "hdr10_av1_portrait.mp4" or index % 30 == 0:
                writer.write(frame)
    assert (source.info.width, source.info.height, len(times)) == (width, height, count)
    assert (times[0], times[-1]) == pytest.approx((2.136 * name.startswith("ts_no"), last), abs=0.001)
    assert (source.complete, source.damaged) == (True, 0)
    assert frame_times(output) == pytest.approx(times[:: 30 if name.startswith("hdr") else 1], abs=1e-4)
    shown = first_frame(output)
    assert (shown.width, shown.height) == (width + width % 2, height)
    if source.sound:
        (before, start_before), (after, start_after) = samples(formats / name), samples(output)
        piece, place = after[1500:3500], 1500 + round(8000 * (start_after - start_before))
        nearby = (before[place + lag :][: len(piece)] for lag in range(-40, 41))  # within 5 ms
        assert min(np.square(each - piece).sum() for each in nearby) <= 0.2 * np.square(piece).sum()


@pytest.mark.parametrize("name", FILES)
def test_a_late_start_lands_on_the_same_frame_as_a_full_pass(formats, name):
    *_, count, last = FILES[name]
    with open_source(formats / name, start=last - 0.001) as source:
        assert [(frame.index, round(frame.time, 3)) for frame in source] == [(count - 1, last)]
    assert source.complete


def test_cover_art_is_not_video(formats):
    with pytest.raises(StreamdetError, match="there is no video"):
        open_source(formats / "audio_only_cover_art.mp3")


def test_faces_are_found_in_a_video_stored_sideways(formats):
    detector = Detector()
    with open_source(formats / "rot90_faces.mp4") as source:
        assert np.mean([bool(detector.detect(frame.rgb())) for frame in source.frames()]) > 0.9


def test_a_quarter_turn_with_a_mirror_is_a_transposition(formats):
    frame = first_frame(formats / "rotate_and_mirror.mp4")
    assert np.array_equal(frame.rgb(), frame.picture.to_ndarray(format="rgb24").transpose(1, 0, 2))


def test_high_dynamic_range_is_not_washed_out(formats):
    frame = first_frame(formats / "hdr10_av1_portrait.mp4")
    ours, plain = frame.rgb(), frame.picture.to_ndarray(format="rgb24")
    assert ours.std() > 1.3 * plain.std()
    assert np.ptp(ours, axis=2).mean() > 1.3 * np.ptp(plain, axis=2).mean()


def test_ten_bits_look_like_eight(formats):
    with open_source(formats / "vp9_10bit.webm") as source:
        frame = next(islice(source, 40, None))
    eight = frame.picture.reformat(format="yuv420p").to_ndarray()[: frame.height]
    assert np.abs(frame.luma().astype(int) - eight).max() <= 1


def test_each_screen_frame_keeps_its_own_timestamp(formats):
    with av.open(formats / "screen_extreme_vfr.mp4") as container:
        stated = [float(packet.pts * packet.time_base) for packet in container.demux() if packet.size]
    with open_source(formats / "screen_extreme_vfr.mp4", end=2) as source:
        assert [frame.time for frame in source] == pytest.approx([time for time in stated if time < 2])


def test_frames_without_times_get_a_stated_rate_and_their_own_sizes(formats):
    with open_source(formats / "resolution_change_vp9.ivf") as source:
        widths = [frame.width for frame in source]
    assert np.count_nonzero(np.diff(widths)) == 4
    assert "assuming 25 fps" in source.warnings[0]
