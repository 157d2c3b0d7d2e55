import signal
import subprocess
import sys
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdet.errors import StreamdetError
from streamdet.source import open_source
from streamdet.video import VideoWriter
from streamdet.video.canvas import WHITE
from streamdet.video.timecode import advance
from tests.conftest import ROOT
from tests.source.media import BEEP, beep_time, frame_times, make_video, number_in, numbered, read, samples

CONTAINERS = ["mp4", "mov", "mkv", "webm"]
AAC, G711, OPUS = ("aac", 44100, "stereo"), ("pcm_mulaw", 8000, "mono"), ("libopus", 48000, "stereo")


def copy(path, output, paint=None, choice=None, **options):
    with open_source(path, **(choice or {})) as source, VideoWriter(output, source, **options) as writer:
        for frame in source:
            writer.write(frame, paint)
    return output


def streams(path):
    with av.open(f"file:{path}") as container:
        return [stream.codec_context.codec.canonical_name for stream in container.streams]


@pytest.mark.parametrize("container", CONTAINERS)
def test_each_frame_keeps_its_own_time(tmp_path, container):
    times = [0, 0.01, 0.02, 1.5, 1.54, 1.58, 4, 4.001, 4.3, *np.arange(5, 6, 0.04).round(2).tolist(), 9, 9.04]
    output = copy(make_video(tmp_path / "in.mkv", times=times), tmp_path / f"out.{container}")
    assert frame_times(output) == pytest.approx(times, abs=1e-4)
    frames, source = read(output)
    assert ([number for *_, number in frames], source.complete) == (list(range(len(times))), True)


def test_a_pause_of_a_whole_night_is_shortened_to_an_hour(tmp_path):
    output = copy(make_video(tmp_path / "in.mkv", times=[0, 0.04, 40000, 40000.04]), tmp_path / "out.mp4")
    assert frame_times(output) == pytest.approx([0, 0.04, 3600.08, 3600.12], abs=0.05)


def test_the_rate_and_length_of_film_are_kept_exactly(tmp_path):
    output = copy(make_video(tmp_path / "in.mp4", 48, rate=Fraction(24000, 1001)), tmp_path / "a 12:30 é.mp4")
    with av.open(f"file:{output}") as container:
        video = container.streams.video[0]
        assert (video.frames, float(video.average_rate), container.duration) == (48, 24000 / 1001, 2_002_000)
        assert (video.codec_context.name, video.codec_context.pix_fmt) == ("h264", "yuv420p")


@pytest.mark.parametrize(
    ("container", "codecs"),
    [
        ("mp4", ["h264", "aac", "aac", "opus"]),
        ("mov", ["h264", "aac", "pcm_mulaw", "aac"]),
        ("mkv", ["h264", "aac", "aac", "opus"]),
        ("webm", ["vp9", "opus", "opus", "opus"]),
    ],
)
@pytest.mark.parametrize("start", [0, 2.2])
def test_every_sound_track_is_kept_in_step_and_copied_where_it_fits(tmp_path, container, codecs, start):
    path = make_video(tmp_path / "in.nut", 100, sounds=[AAC, G711, OPUS], offset=5, options={"bf": "0"})
    output = copy(path, tmp_path / f"out.{container}", choice={"start": start, "end": start + 1.2})
    assert streams(output) == codecs
    for track in range(3):
        assert beep_time(output, track) == pytest.approx((beep_time(path, track) - start) % 2, abs=0.012)
        wave, first = samples(output, track)
        assert first + len(wave) / 8000 == pytest.approx(1.2, abs=0.06)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(
    ("name", "sound"),
    [("a.ts", AAC), ("a.ts", ("ac3", 48000, "5.1")), ("a.avi", ("pcm_s16le", 22050, "stereo")), ("a.mp4", AAC)],
)
def test_sound_as_it_is_broadcast_and_recorded_fits_any_container(tmp_path, name, sound, container):
    path = make_video(tmp_path / name, 25, sounds=[sound], options={"bf": "0"})
    assert beep_time(copy(path, tmp_path / f"out.{container}")) == pytest.approx(beep_time(path), abs=0.012)


def test_sound_is_in_step_after_a_seek_and_whole_under_sampled_frames(tmp_path):
    path = make_video(tmp_path / "in.mp4", 250, sounds=[AAC])
    output = copy(path, tmp_path / "out.mp4", choice={"start": 8, "every": 0.8})
    assert frame_times(output) == pytest.approx([0, 0.8, 1.6])
    assert beep_time(output) == pytest.approx(BEEP, abs=0.005)
    assert len(samples(output)[0]) / 8000 == pytest.approx(2, abs=0.05)


def test_sound_that_starts_late_or_outlasts_the_picture_is_kept(tmp_path):
    output = copy(make_video(tmp_path / "in.mp4", 125, sounds=[AAC], sound_span=(4, 7)), tmp_path / "out.mp4")
    wave, first = samples(output)
    assert (beep_time(output), first + len(wave) / 8000) == pytest.approx((4 + BEEP, 7), abs=0.04)


def test_a_silent_source_and_mute_give_picture_alone(tmp_path):
    assert streams(copy(make_video(tmp_path / "a.mp4", 3), tmp_path / "b.mp4")) == ["h264"]
    assert streams(copy(make_video(tmp_path / "c.mp4", 3, sounds=[AAC]), tmp_path / "d.mp4", mute=True)) == ["h264"]


def test_no_tag_but_the_language_is_carried_over(tmp_path):
    def tag(container, video):
        container.metadata.update(title="Secret", location="+48.8577+002.2950/")
        video.metadata["title"] = "Secret"
        container.streams.audio[0].metadata.update(title="Secret", language="fra")

    output = copy(make_video(tmp_path / "in.mkv", 5, sounds=[AAC], prepare=tag), tmp_path / "out.mkv")
    assert b"Secret" not in output.read_bytes()
    assert b"48.8577" not in output.read_bytes()
    with av.open(output) as container:
        assert container.streams.audio[0].language == "fra"


def test_painting_on_one_frame_spoils_no_other_and_frame_types_are_chosen_afresh(tmp_path):
    marks = iter([True] + [False] * 11)
    path = make_video(tmp_path / "in.mp4", 12, draw=lambda _, *size: numbered(0, *size))
    output = copy(path, tmp_path / "out.mp4", lambda canvas: next(marks) and canvas.y.fill(235))
    assert [number for *_, number in read(output)[0]] == [4095] + [0] * 11
    output = copy(make_video(tmp_path / "keys.mp4", 12, options={"g": "1"}), tmp_path / "keys_out.mp4")
    with av.open(output) as container:
        assert sum(packet.is_keyframe for packet in container.demux()) < 12


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("odd.mkv", {"size": (97, 65), "pixels": "yuv444p"}),
        ("odd.webm", {"size": (97, 65), "codec": "libvpx"}),
        ("full_range.avi", {"codec": "mjpeg", "pixels": "yuvj420p"}),
        ("rgb.mov", {"codec": "png", "pixels": "rgb24"}),
        ("deep.mkv", {"codec": "ffv1", "pixels": "yuv422p10le"}),
        ("4k.mp4", {"size": (3840, 2160), "options": {"preset": "ultrafast"}}),
    ],
)
def test_any_size_and_pixel_format_keeps_its_place_and_colour(tmp_path, name, kind):
    width, height = kind.get("size", (96, 64))
    with av.open(copy(make_video(tmp_path / name, 2, **kind), tmp_path / "out.mp4", quality=90)) as container:
        rgb = next(container.decode(video=0)).to_ndarray(format="rgb24")
    assert rgb.shape == (height + height % 2, width + width % 2, 3)
    assert np.median(np.abs(rgb[:height, :width].astype(int) - numbered(0, width, height))[height * 5 // 8 :]) <= 4


def test_frames_of_a_new_size_are_painted_as_they_are_and_then_fitted(tmp_path):
    parts = [make_video(tmp_path / f"{n}.ts", 10, size=size) for n, size in enumerate([(96, 64), (192, 64), (48, 32)])]
    (tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    widths = []
    with open_source(copy(tmp_path / "joined.ts", tmp_path / "out.mp4", lambda c: widths.append(c.width))) as source:
        lumas = [frame.luma() for frame in source]
    assert widths == [96] * 10 + [192] * 10 + [48] * 10
    assert (number_in(lumas[15][16:48]), number_in(lumas[25])) == (5, 5)
    assert lumas[15][:14].max() < 30


@pytest.mark.parametrize("container", ["mp4", "webm"])
def test_higher_quality_takes_more_bytes(tmp_path, container):
    path = make_video(tmp_path / "in.mp4", 20)
    low, high = (copy(path, tmp_path / f"{q}.{container}", quality=q).stat().st_size for q in (20, 95))
    assert high > 1.5 * low


def test_an_image_is_changed_only_where_it_is_painted(tmp_path):
    original = np.random.default_rng(0).integers(0, 255, (65, 97, 3), np.uint8)
    cv2.imwrite(tmp_path / "in.png", original)
    copy(tmp_path / "in.png", tmp_path / "out.png", lambda canvas: canvas.fill(10, 20, 30, 40, (16, 128, 128)))
    original[20:40, 10:30] = 0
    assert np.array_equal(cv2.imread(tmp_path / "out.png"), original)


@pytest.mark.parametrize(("name", "cause"), [("out.xyz", "must end in"), ("out.png", "the source is a video")])
def test_an_extension_that_does_not_suit_is_refused(tmp_path, name, cause):
    with pytest.raises(StreamdetError, match=cause):
        copy(make_video(tmp_path / "in.mp4", 3), tmp_path / name)


def test_stopping_early_ends_sound_and_picture_together(tmp_path):
    path = make_video(tmp_path / "in.mp4", 100, sounds=[AAC])
    with pytest.raises(KeyboardInterrupt), open_source(path) as source, VideoWriter(tmp_path / "o.mp4", source) as out:
        for frame in source:
            if frame.index == 25:
                raise KeyboardInterrupt
            out.write(frame)
    assert len(frame_times(tmp_path / "o.mp4")) == 25
    assert len(samples(tmp_path / "o.mp4")[0]) / 8000 == pytest.approx(1, abs=0.05)


def run_writer(path, output, before="", paint="None"):
    code = f"import os, resource, sys; from tests.video.test_writer import *; {before}; copy(*sys.argv[1:], {paint})"
    return subprocess.run([sys.executable, "-c", code, path, output], cwd=ROOT, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("container", "sound_span"), [("mp4", None), ("mov", None), ("mkv", None), ("webm", None), ("mp4", (11, 12))]
)
def test_what_was_written_plays_after_a_kill(tmp_path, container, sound_span):
    path, output = (
        make_video(tmp_path / "in.mp4", 300, sounds=[AAC], sound_span=sound_span),
        tmp_path / f"o.{container}",
    )
    done = run_writer(path, output, "pass", "lambda canvas: number_in(canvas.y) == 250 and os.kill(os.getpid(), 9)")
    assert done.returncode == -signal.SIGKILL
    numbers = [number for *_, number in read(output)[0]]
    assert len(numbers) > 125
    assert numbers == list(range(len(numbers)))
    assert sound_span or beep_time(output) == pytest.approx(BEEP, abs=0.012)


@pytest.mark.parametrize("container", ["mp4", "mkv"])
def test_a_disk_that_fills_up_is_named_and_leaves_a_playable_start(tmp_path, container):
    path, output = make_video(tmp_path / "in.mp4", 300, sounds=[AAC]), tmp_path / f"out.{container}"
    limit = copy(path, output).stat().st_size // 2
    done = run_writer(path, output, f"resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))")
    assert done.stderr.splitlines()[-1].endswith(f"StreamdetError: cannot write {output}: File too large")
    assert len(read(output)[0]) > 75


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("name", ["out.mp4", "out.webm", "out.png"])
def test_a_disk_that_is_already_full_is_named(tmp_path, name):
    (tmp_path / name).symlink_to("/dev/full")
    with pytest.raises(StreamdetError, match="No space left on device"):
        copy(make_video(tmp_path / "in.mp4", 1), tmp_path / name)


@given(st.lists(st.sampled_from([0.01, 0.04, 0.04, 0.04, 0.3, 2]), min_size=1, max_size=40))
def test_reordering_loses_no_frame_and_no_time_at_any_pace(tmp_path_factory, steps):
    folder, times = tmp_path_factory.mktemp("pace"), np.cumsum([0, *steps]).round(3).tolist()
    path = make_video(folder / "in.mkv", times=times, size=(32, 16), draw=lambda _, *size: numbered(0, *size))
    output = copy(path, folder / "out.mp4")
    assert frame_times(output) == pytest.approx(times, abs=1e-4)
    with av.open(output) as container:
        assert 0 < container.duration / 1e6 - times[-1] < 0.1 + max(steps)


@pytest.mark.parametrize("container", ["mp4", "mov", "mkv"])
def test_the_output_has_b_frames_and_the_timecode_of_its_first_frame(tmp_path, container):
    def stamp(_, stream):
        stream.metadata["timecode"] = "10:00:59;20"

    options = {"rate": Fraction(30000, 1001), "draw": lambda _, *size: numbered(0, *size)}
    path = make_video(tmp_path / "in.mov", 60, prepare=stamp, **options)
    output = copy(path, tmp_path / f"out.{container}", choice={"start": 0.5})
    with av.open(output) as written:
        assert av.video.frame.PictureType.B in {frame.pict_type for frame in written.decode(video=0)}
    assert read(output)[1].timecode == "10:01:00;07"


@given(st.integers(0, 3_000_000), st.integers(0, 40_000), st.sampled_from([(":", 25), (";", 29.97), (";", 59.94)]))
def test_timecodes_add_up(first, more, kind):
    zero, fps = f"00:00:00{kind[0]}00", kind[1]
    assert advance(advance(zero, first, fps), more, fps) == advance(zero, first + more, fps)
    assert advance(zero, round(3600 * fps), fps) == f"01:00:00{kind[0]}00"


def test_a_matte_is_white_on_black_and_in_step_with_the_video(tmp_path):
    path = make_video(tmp_path / "in.mp4", times=[1, 1.04, 1.5], sounds=[AAC])
    matte = copy(path, tmp_path / "matte.mov", lambda canvas: canvas.fill(48, 0, 96, 64, WHITE), matte=True)
    assert (streams(matte), frame_times(matte)) == (["h264"], frame_times(copy(path, tmp_path / "out.mov")))
    with av.open(matte) as container:
        rgb = next(container.decode(video=0)).to_ndarray(format="rgb24")
    assert (rgb[:, :44].max() < 3, rgb[:, 52:].min() > 252) == (True, True)
