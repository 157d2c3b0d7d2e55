"""One clock, the player's, through late starts, stray timestamps and joins."""

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdet.errors import StreamdetError
from streamdet.source import open_source
from tests.source.media import BEEP, beep_time, beep_times, frame_times, make_video, read, samples
from tests.video.test_writer import AAC, copy

LATE = [1.6 + number / 25 for number in range(25)]


@pytest.mark.parametrize(("name", "offset"), [("a.mp4", 0), ("a.mov", 0), ("a.mkv", 0), ("a.ts", 700), ("a.flv", 3)])
def test_a_picture_that_starts_after_its_sound_does_so_in_times_and_in_the_output(tmp_path, name, offset):
    path = make_video(tmp_path / name, times=LATE, sounds=[AAC], offset=offset)
    frames, source = read(path)
    assert [time for _, time, _ in frames] == pytest.approx(LATE, abs=0.025)
    assert source.info.first_time + source.info.origin == pytest.approx(frame_times(path)[0])
    assert read(path, start=frames[5][1], end=frames[8][1])[0] == frames[5:8]
    for output in (copy(path, tmp_path / f"out.{suffix}") for suffix in ("mp4", "mkv")):
        assert frame_times(output) == pytest.approx([time for _, time, _ in frames], abs=0.002)
        assert beep_time(output) == pytest.approx(BEEP - 1.6, abs=0.01)
    with pytest.raises(StreamdetError, match=r"its picture begins at 0:01\.6"):
        open_source(path, end=1)


def restamped(path, output, seconds, kind="video"):
    """A copy in which packet n of one stream is `seconds[n]` late. Matroska's own bytes are changed, as by damage."""
    content = bytearray(path.read_bytes())
    with av.open(path) as container:
        packets = [packet for packet in container.demux(**{kind: 0}) if packet.size]
    for number, late in seconds.items():
        place = packets[number].pos + 1
        stamp = int.from_bytes(content[place : place + 2], signed=True) + round(1000 * late)
        content[place : place + 2] = stamp.to_bytes(2, signed=True)
    output.write_bytes(content)
    return output


@pytest.fixture(scope="module", params=["0", "3"])
def steady(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("steady") / "a.mkv"
    return make_video(
        path, 100, size=(48, 16), options={"bf": request.param, "x264-params": "b-adapt=0", "g": "50"}, offset=20
    )


@given(st.dictionaries(st.integers(6, 75), st.sampled_from([5, -5, 1.3, -1.3, 19.99]), min_size=1, max_size=3))
def test_stray_timestamps_move_no_other_frame(steady, strays):
    path = restamped(steady, steady.with_name("strays.mkv"), strays)
    frames, source = read(path)
    assert frames == [(number, number / 25, number) for number in range(100)]
    assert read(path, start=3.58)[0] == frames[90:]
    assert source.complete


@pytest.mark.parametrize("strays", [{0: 5}, {1: 5}, {2: -5}, {40: 0.3}, {40: -0.3}, {92: 5}, {97: 5}], ids=str)
def test_strays_that_are_small_or_near_either_end_leave_the_rest_alone(steady, strays):
    frames, _ = read(restamped(steady, steady.with_name("stray.mkv"), strays))
    assert len(frames) == 100
    assert sum(abs(time - number / 25) > 0.0015 for _, time, number in frames) <= 1


def test_a_stray_in_the_sound_loses_none_of_it(tmp_path):
    path = restamped(make_video(tmp_path / "a.mkv", 100, sounds=[AAC]), tmp_path / "b.mkv", {10: 5, 60: -1}, "audio")
    assert beep_times(copy(path, tmp_path / "out.mp4")) == pytest.approx([BEEP, 2 + BEEP], abs=0.01)


@pytest.mark.parametrize("lag", [-1.5, 0, 1.5])
@pytest.mark.parametrize(("offsets", "sound_until"), [((9, 9, 9), 2), ((50, 3, 900), 2), ((9, 9, 9), 3)])
def test_joined_recordings_stay_in_step_however_sound_and_picture_interleave(tmp_path, offsets, sound_until, lag):
    options = {"sounds": [("mp2", 48000, "stereo")], "sound_span": (0, sound_until), "sound_lag": lag}
    parts = [make_video(tmp_path / "part.ts", 50, offset=offset, **options).read_bytes() for offset in offsets]
    (path := tmp_path / "joined.ts").write_bytes(b"".join(parts))
    times = [time for _, time, _ in read(path)[0]]
    starts = times[::50]
    assert starts == pytest.approx([0, sound_until, 2 * sound_until], abs=0.001 if sound_until == 2 else 0.05)
    assert times == pytest.approx([start + n / 25 for start in starts for n in range(50)], abs=0.001)
    expected = [start + beep for start in starts for beep in (BEEP, 2 + BEEP) if beep < sound_until]
    assert beep_times(copy(path, tmp_path / "out.mp4")) == pytest.approx(expected, abs=0.04)


def test_sound_that_drops_out_for_long_is_no_join(tmp_path):
    def part(name, first, count, **options):
        times = [number / 5 for number in range(first, first + count)]
        return make_video(tmp_path / name, times=times, rate=5, offset=1, options={"bf": "0"}, **options).read_bytes()

    (path := tmp_path / "a.ts").write_bytes(
        part("1.ts", 0, 70, sounds=[AAC], sound_span=(0, 1)) + part("2.ts", 70, 5, sounds=[AAC], sound_span=(14, 15))
    )
    assert read(path)[0][-1][1] == pytest.approx(14.8, abs=0.001)


@pytest.mark.parametrize("then", [("aac", 44100, "5.1"), ("aac", 16000, "mono"), ("mp2", 48000, "stereo")])
@pytest.mark.parametrize(("suffix", "start"), [("mp4", 0), ("mkv", 0), ("webm", 0), ("mp4", 2.2)])
def test_sound_that_changes_its_form_is_all_kept(tmp_path, suffix, then, start):
    parts = [make_video(tmp_path / "a.ts", 50, sounds=[sound], offset=9).read_bytes() for sound in (AAC, then, AAC)]
    (path := tmp_path / "joined.ts").write_bytes(b"".join(parts))
    output = copy(path, tmp_path / f"out.{suffix}", choice={"start": start})
    assert beep_times(output) == pytest.approx([t - start for t in (0.5, 2.5, 4.5) if t > start], abs=0.08)
    assert len(samples(output)[0]) / 8000 == pytest.approx(6 - start, abs=0.15)


@pytest.mark.parametrize("case", ["ac3 mp2 mp4", "ac3 aac mp4", "ac3 eac3 mkv", "mp2 ac3 mkv", "mp3 aac mp4"])
def test_copied_sound_that_changes_its_codec_is_all_kept(tmp_path, case):
    *codecs, suffix = case.split()
    options = {"offset": 9, "container": {"max_delay": "700000"}}  # several packets then share one timestamp
    sounds = [(codec, 48000, "stereo") for codec in codecs]
    parts = [make_video(tmp_path / "a.ts", 50, sounds=[sound], **options).read_bytes() for sound in sounds]
    (path := tmp_path / "joined.ts").write_bytes(b"".join(parts))
    output = copy(path, tmp_path / f"out.{suffix}")
    assert beep_times(output) == pytest.approx([0.5, 2.5], abs=0.08)
    assert len(samples(output)[0]) / 8000 == pytest.approx(4, abs=0.15)


@pytest.mark.parametrize(
    ("name", "first", "last", "sound"),
    [
        ("picture_starts_late.mp4", 1.7, 3.617, 3.7),
        ("stray_timestamp.mkv", 0, 3.967, None),
        ("joined_twice.ts", 0, 15.96, 16),
        ("sound_changes.ts", 0, 7.96, 8),
    ],
)
def test_real_files(shared, tmp_path, name, first, last, sound):
    times = frame_times(output := copy(shared.parent / "faults" / name, tmp_path / "out.mp4", quality=1))
    assert (times[0], times[-1]) == pytest.approx((first, last), abs=0.001)
    assert sound is None or len(samples(output)[0]) / 8000 == pytest.approx(sound, abs=0.05)
