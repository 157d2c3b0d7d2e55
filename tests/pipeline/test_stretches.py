"""Files that are searched in stretches, with B-frames skipped."""

import pickle
import zlib

import av
import numpy as np
import pytest

import streamdet
from streamdet.source import open_source
from streamdet.source.frame import MAX_STEP
from streamdet.source.stretch import Stretch, StretchDecoder
from tests.pipeline.scenes import busy, counts, ground, of_type, own_workers, scene
from tests.source.media import frame_times, packet_spans

X264 = "keyint={}:bframes=3:b-adapt=0:scenecut=0"
KINDS = {
    "closed.mp4": ("libx264", {"x264-params": X264.format(50)}),
    "open.ts": ("libx264", {"x264-params": X264.format(54) + ":open-gop=1"}),
    "many.mkv": ("libx264", {"x264-params": X264.format(50) + ":bframes=12:b-pyramid=none"}),
    "open.mkv": ("libx265", {"x265-params": "keyint=54:b-adapt=0:scenecut=0:log-level=0:pools=none"}),
    "mpeg2.ts": ("mpeg2video", {"bf": "2", "g": "12", "b": "2M"}),
    "one keyframe.mp4": ("libx264", {"x264-params": X264.format(999)}),
}


def encoded(path, pictures, kind="closed.mp4"):
    codec, options = KINDS[kind]
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 25, options | ({"preset": "superfast"} if "x26" in codec else {}))
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, "gray")
            frame.pts = number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder, pictures = tmp_path_factory.mktemp("stretches"), [busy(number + 7) for number in range(130)]
    return {kind: encoded(folder / kind, pictures, kind) for kind in KINDS}


def summary(frame):
    return frame.index, frame.time, zlib.crc32(frame.luma().tobytes())


def through_parts(path, **span):
    """Each frame, fetched as the search would: only once the next that is not skippable is there."""
    frames, waiting, kinds = [], [], []
    with open_source(path, **span) as source:
        for part in filter(None, source.parts()):
            kinds.append(type(part))
            for frame in StretchDecoder(pickle.loads(pickle.dumps(part))) if isinstance(part, Stretch) else [part]:
                waiting.append(frame)
                while waiting and not frame.skippable:
                    frames.append(summary(waiting.pop(0)))
        assert source.complete
    return frames, kinds


def plainly(path, **span):
    with open_source(path, **span) as source:
        return [summary(frame) for frame in source]


@pytest.mark.parametrize("span", [{}, {"start": 2.1, "end": 4.5}])
@pytest.mark.parametrize("kind", KINDS)
def test_stretches_hold_exactly_the_frames_of_a_plain_decode(videos, kind, span):
    frames, kinds = through_parts(videos[kind], **span)
    assert frames == plainly(videos[kind], **span)
    assert set(kinds) == {Stretch} and (len(kinds) > 1) == (kind != "one keyframe.mp4")


@pytest.mark.parametrize("kind", KINDS)
def test_b_frames_are_skipped_but_never_for_long_and_change_no_other_frame(videos, kind):
    with open_source(videos[kind]) as source:
        parts = list(filter(None, source.parts()))
    seen = [summary(frame) for part in parts for frame in StretchDecoder(part) if not frame.skippable]
    assert set(seen) < set(plainly(videos[kind])) and len(seen) < 90
    assert np.diff([time for _, time, _ in seen]).max() <= MAX_STEP


@pytest.mark.parametrize("kind", ["closed.mp4", "open.ts"])
def test_a_gop_too_long_to_hold_is_decoded_as_it_comes(tmp_path, monkeypatch, kind):
    monkeypatch.setattr("streamdet.source.splitting._MAX_PACKETS", 70)
    pictures = [ground(number // 7, (64, 48)) for number in range(330)]
    with av.open(path := tmp_path / kind, "w") as container:
        stream = container.add_stream("libx264", 25, {"x264-params": KINDS[kind][1]["x264-params"] + ":keyint=999"})
        stream.codec_context.width, stream.codec_context.height = 64, 48
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, "gray").reformat(format="yuv420p")
            frame.pts, frame.pict_type = number, int(number in (0, 55, 200, 260))
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    frames, kinds = through_parts(path)
    assert frames == plainly(path) and kinds[0] is Stretch and len(set(kinds)) == 2
    assert kind != "closed.mp4" or kinds[-1] is Stretch


@pytest.mark.parametrize("kind", ["closed.mp4", "open.mkv"])
def test_events_are_the_same_for_any_workers_and_with_a_video(videos, tmp_path, kind):
    events = list(streamdet.detect(videos[kind], workers=0))
    assert list(streamdet.detect(videos[kind], workers=3)) == events
    assert list(streamdet.detect(videos[kind], output=tmp_path / "out.mp4")) == events
    assert [event["frame"] for event in of_type(events, "frame")] == list(range(130))
    boxes = [one for event in of_type(events, "frame") for one in event["detections"]]
    assert 0.25 < np.mean([one.get("filled", False) for one in boxes]) < 0.8


@pytest.mark.parametrize("kind", ["closed.mp4", "mpeg2.ts"])
def test_events_of_a_damaged_file_are_the_same_with_a_video(videos, tmp_path, kind):
    content, random = bytearray(videos[kind].read_bytes()), np.random.default_rng(1)
    for position, size in packet_spans(videos[kind])[60:110:3]:
        content[position + size // 2 + 8 : position + size // 2 + 12] = random.bytes(4)
    (path := tmp_path / kind).write_bytes(content)
    events = list(streamdet.detect(path, workers=0))
    assert events[1:] != list(streamdet.detect(videos[kind]))[1:]
    assert list(streamdet.detect(path, output=tmp_path / "out.mp4")) == events
    assert frame_times(tmp_path / "out.mp4") == pytest.approx([event["time"] for event in of_type(events, "frame")])


def test_processes_give_the_same_events_though_one_is_killed(videos, monkeypatch, caplog):
    expected, events = list(streamdet.detect(videos["open.ts"], workers=0)), []
    monkeypatch.setattr("streamdet.pipeline.searching.MAX_THREADS", 0)
    monkeypatch.setattr("streamdet.pipeline.searching.PIXELS_A_START", 0)
    for event in streamdet.detect(videos["open.ts"], workers=1):
        events.append(event)
        if len(events) == 2:
            own_workers()[0].kill()
    assert events == expected and not own_workers()


@pytest.mark.parametrize("large", [2.5, 1e9], ids=["foreseen", "by decoding anew"])
def test_cuts_fall_on_the_frames_of_a_full_scan(tmp_path, monkeypatch, large):
    monkeypatch.setattr("streamdet.source.splitting._LARGE", large)
    path = encoded(tmp_path / "in.mp4", [scene((40, 40), seed=number // 13) for number in range(100)])
    for full_scan in (True, False):
        events = list(streamdet.detect(path, full_scan=full_scan))
        assert [event["frame"] for event in of_type(events, "cut")] == list(range(13, 100, 13))
        assert counts(events) == [1] * 100


@pytest.mark.parametrize("kind", ["closed.mp4", "many.mkv"])
def test_a_face_that_shows_for_a_quarter_of_a_second_is_found(tmp_path, kind):
    pictures = [scene((20 + 100 * (n // 43 % 3), 50)) if n % 43 >= 30 and n % 43 < 36 else ground() for n in range(258)]
    found = np.reshape(counts(streamdet.detect(encoded(tmp_path / kind, pictures, kind))), (6, 43))
    assert found.tolist() == [[0] * 30 + [1] * 6 + [0] * 7] * 6


def test_a_run_that_is_stopped_is_not_complete_though_all_packets_were_read(videos):
    from streamdet.pipeline import run
    from streamdet.settings import load_settings

    with open_source(videos["closed.mp4"]) as source:
        for event, _ in run(source, load_settings(workers=2)):
            if event["type"] == "frame":
                source.interrupt()
    assert not event["complete"] and event["frames"] < 130
