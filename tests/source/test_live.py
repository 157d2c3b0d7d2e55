"""Streams, from real servers on this machine."""

import socket
import threading
import time
import traceback
from contextlib import closing, suppress
from itertools import islice, pairwise

import av
import cv2
import pytest

from streamdet.errors import StreamdetError
from streamdet.source import Frame, Notice, live, open_source
from streamdet.source.decode import Decoder
from streamdet.video import VideoWriter
from tests.source.media import frame_times, make_video, number_in, numbered, read, samples
from tests.source.servers import PASSWORD, MediaServer, http_server, silence, stream

SEGMENTS = {"hls_time": "1", "hls_list_size": "0"}


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(live, "FIRST_PAUSE", 0.05)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with closing(MediaServer(tmp_path_factory.mktemp("mediamtx"))) as server, server.publishing("steady"):
        yield server


@pytest.mark.parametrize("protocol", ["rtsp", "rtmp", "hls"])
def test_each_protocol_gives_live_frames_with_both_clocks(server, protocol, capfd):
    began = time.time()
    with open_source(server.url(protocol, "steady")) as source:
        frames = list(islice(source, 20))
    assert (source.info.live, source.info.width, source.info.duration, source.damaged) == (True, 96, None, 0)
    assert source.info.fps == pytest.approx(25, abs=0.5)
    first = number_in(frames[0].luma()) - frames[0].index
    assert [frame.index for frame in frames] == [number_in(frame.luma()) - first for frame in frames]
    assert [frame.time for frame in frames] == pytest.approx([frame.index / 25 for frame in frames], abs=0.002)
    assert all(began < a.wall_time <= b.wall_time < time.time() for a, b in pairwise(frames))
    assert frames[-1].index - frames[5].index < 40  # a segment of HLS comes all at once, and is not dropped for that
    assert PASSWORD not in repr(source.info) + "".join(capfd.readouterr())


def test_a_wrong_password_is_named_as_the_cause_and_not_repeated(server, capfd):
    url = server.url("rtsp", "steady", "wrong" + PASSWORD)
    with pytest.raises(StreamdetError, match=r"rtsp://viewer:\*\*\*@.*401") as refusal:
        open_source(url)
    assert PASSWORD not in "".join([*traceback.format_exception(refusal.value), *capfd.readouterr()])
    assert refusal.value.__context__ is None


def test_a_camera_that_restarts_is_recorded_on_with_its_sound(server, tmp_path):
    def record(width):
        while not isinstance(item := next(items), Frame) or item.width != width:
            notices.extend([item.kind] if isinstance(item, Notice) else [])
        for frame in [item, *islice(items, 10)]:
            writer.write(frame)

    notices = []
    with server.publishing("door", sound="pcm_alaw"):
        source = open_source(server.url("rtsp", "door"))
        writer, items = VideoWriter(tmp_path / "out.mp4", source), iter(source)
        record(96)
    with server.publishing("door", sound="pcm_alaw", size=(192, 128)), source, writer:
        record(192)
    assert notices == ["lost", "reconnected"]
    frames, _ = read(tmp_path / "out.mp4")
    wave, first = samples(tmp_path / "out.mp4")
    assert (len(frames), first + len(wave) / 8000) == pytest.approx((22, frames[-1][1]), abs=0.25)
    assert abs(wave[-2000:]).max() > 0.2
    assert PASSWORD.encode() not in (tmp_path / "out.mp4").read_bytes()


def test_a_slow_reader_gets_the_newest_frame_and_the_rest_are_counted():
    taken = []
    with http_server(stream(frames=60)) as url, open_source(url, reconnect=0) as source:
        for frame in source.frames():
            taken.append(frame.index)
            time.sleep(0.3)
    assert (taken[-1], len(taken) + source.dropped) == (59, 60)
    assert len(taken) < 15
    assert not source.complete
    assert "did not come back" in source.problem


def test_silence_times_out_and_the_stream_comes_back_at_a_new_size_after_growing_pauses():
    attempts = []

    def refuse(handler, stop):
        attempts.append(time.monotonic())
        handler.send_error(503)

    answers = stream(frames=25, then_silence=True), *[refuse] * 4, stream(frames=25, size=(192, 48))
    with http_server(*answers) as url, open_source(url, timeout=1.5, reconnect=20) as source:
        items = []
        for item in source:
            items.append(item)
            if isinstance(item, Frame) and item.width == 192:
                break
    lost, back = [item for item in items if isinstance(item, Notice)][:2]
    assert (lost.kind, lost.reason, back.kind) == ("lost", "nothing came for 1.5 s", "reconnected")
    assert all(b - a >= least for (a, b), least in zip(pairwise(attempts), (0.1, 0.2, 0.4), strict=True))
    assert (items[-1].width, items[-1].luma().shape) == (192, (48, 192))
    assert all(a.time <= b.time for a, b in pairwise(items))
    assert items[-1].time > 1.5 + 1.5  # the silence and the pauses
    assert items[-1].index >= 20


def test_what_piled_up_while_connecting_is_passed_over(monkeypatch):
    decoded, feed = [], Decoder.feed
    monkeypatch.setattr(Decoder, "feed", lambda self, packet: decoded.append(packet) or feed(self, packet))
    with http_server(stream(format="flv", frames=70)) as url, open_source(url, reconnect=0) as source:
        frames = list(source.frames())  # FFmpeg waits two seconds for an FLV's sound
    assert all(frame.index == number_in(frame.luma()) for frame in frames)
    assert (frames[-1].index, len(frames) + source.dropped) == (69, 70)
    assert len(decoded) <= 40


def test_a_server_that_never_answers_is_given_up_without_its_password():
    with http_server(silence) as url, pytest.raises(StreamdetError, match=r"nothing came for 0\.3 s") as refusal:
        open_source(url, timeout=0.3)
    assert PASSWORD not in str(refusal.value)


def test_waiting_can_be_interrupted():
    with http_server(stream(frames=25, then_silence=True)) as url, open_source(url, timeout=600) as source:
        threading.Timer(0.8, source.interrupt).start()
        assert all(isinstance(item, Frame) for item in source)
    assert source.problem is None


def test_a_live_source_can_be_sampled_and_given_an_end():
    with http_server(stream()) as url:
        frames, source = read(url, every=0.4, end=2)
    assert frames[-2:] == [(30, 1.2, 30), (40, 1.6, 40)]
    assert source.complete


def test_a_decoder_that_cannot_keep_up_skips_to_keyframes(monkeypatch):
    decode = Decoder._decode
    monkeypatch.setattr(Decoder, "_decode", lambda self, packet: time.sleep(0.1) or decode(self, packet))
    monkeypatch.setattr(live, "MAX_LAG", 0.3)
    with http_server(stream(frames=75)) as url, open_source(url, reconnect=0) as source:
        frames = list(source.frames())
    assert all(frame.index == number_in(frame.luma()) for frame in frames)
    assert frames[-1].index >= 65
    assert len(frames) < 55
    assert len(frames) + source.dropped == frames[-1].index + 1


def test_motion_jpeg_over_http_is_timed_by_its_arrival():
    def camera(handler, stop):
        handler.send_response(200)
        handler.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        handler.end_headers()
        for number in range(12):
            jpeg = cv2.imencode(".jpg", numbered(number))[1].tobytes()
            header = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
            handler.wfile.write(header.encode() + jpeg + b"\r\n")
            stop.wait(0.15)

    with http_server(camera) as url, open_source(url, reconnect=0) as source:
        frames = list(source.frames())
    assert source.info.live
    assert number_in(frames[-1].luma()) == 11
    assert frames[-1].time - frames[1].time == pytest.approx(frames[-1].wall_time - frames[1].wall_time, abs=0.1)
    assert frames[-1].time > 1


def files(folder, share=1.0):
    """Answers that serve a folder, with ranges. The connection always breaks after `share` of a file."""

    def answer(handler, stop):
        with suppress(FileNotFoundError):
            content = (folder / handler.path.rpartition("/")[2]).read_bytes()
            first = int(handler.headers.get("Range", "bytes=0-")[6:].partition("-")[0])
            handler.send_response(206)
            handler.send_header("Content-Range", f"bytes {first}-{len(content) - 1}/{len(content)}")
            handler.send_header("Content-Length", str(len(content) - first))
            handler.end_headers()
            return handler.wfile.write(content[first : int(share * len(content))])
        return handler.send_error(404)

    return [answer] * 50


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.m3u8"])
def test_a_recording_on_a_server_is_read_whole_like_a_file(tmp_path, name):
    make_video(tmp_path / name, 100, container=SEGMENTS if name == "a.m3u8" else None)
    with http_server(*files(tmp_path)) as url:
        frames, source = read(f"{url}/{name}")
    assert frames == [(number, number / 25, number) for number in range(100)]
    assert (source.info.live, source.complete, source.dropped) == (False, True, 0)


def test_a_download_that_breaks_off_is_incomplete(tmp_path):
    make_video(tmp_path / "a.mkv", 100)
    with http_server(*files(tmp_path, 0.6)) as url:
        frames, source = read(f"{url}/a.mkv")
    assert (len(frames) > 30, source.complete) == (True, False)
    assert PASSWORD not in source.problem


@pytest.mark.parametrize("segment", [1, 3])
def test_a_missing_segment_does_not_pass_unnoticed(tmp_path, segment):
    make_video(tmp_path / "a.m3u8", 100, container=SEGMENTS)
    (tmp_path / f"a{segment}.ts").unlink()
    with http_server(*files(tmp_path)) as url:
        _, source = read(f"{url}/a.m3u8")
    assert source.damaged or not source.complete


def test_a_stream_that_is_down_at_the_start_is_waited_for_and_recorded_with_its_sound(server, tmp_path):
    with (
        open_source(server.url("rtsp", "late"), wait=True) as source,
        VideoWriter(tmp_path / "a.mp4", source) as writer,
    ):
        items = iter(source)
        assert (source.info.live, source.info.width, (lost := next(items)).kind) == (True, 0, "lost")
        assert "404" in lost.reason
        with server.publishing("late", sound="pcm_alaw"):
            assert (next(items).kind, source.info.width) == ("reconnected", 96)
            for frame in islice(items, 15):
                writer.write(frame)
    assert abs(samples(tmp_path / "a.mp4")[0]).max() > 0.2


def test_a_wrong_password_is_an_error_even_if_it_shows_only_after_a_wait(server):
    for protocol, cause in (("rtsp", "401"), ("rtmp", "password or key is wrong")):
        with pytest.raises(StreamdetError, match=cause):
            open_source(server.url(protocol, "steady", "wrong"), wait=True)
    answers = [lambda handler, stop, status=status: handler.send_error(status) for status in (503, 503, 401)]
    with (
        http_server(*answers) as url,
        open_source(url, wait=True) as source,
        pytest.raises(StreamdetError, match="401"),
    ):
        list(source)


@pytest.mark.parametrize(
    ("path", "waits"), [("rtsp://{}/a", True), ("http://{}/a.m3u8", True), ("http://{}/a.mp4", False)]
)
def test_only_what_may_be_a_stream_is_waited_for(path, waits):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = path.format("{}:{}".format(*deaf.getsockname()))
        with pytest.raises(StreamdetError, match="connection refused"):
            open_source(url, wait=True, reconnect=0 if waits else 9)
        if waits:
            with open_source(url, wait=True, reconnect=0.1) as source:
                assert [(item.kind, item.reason) for item in source] == [("lost", "connection refused")]
            assert source.problem.endswith("did not come: connection refused")


@pytest.mark.parametrize("then", [("aac", 22050), ("pcm_alaw", 8000)])
def test_sound_goes_on_when_a_camera_comes_back_with_another_kind(server, tmp_path, then):
    with server.publishing("hall", sound="aac"):
        source = open_source(server.url("rtsp", "hall"))
        writer, items = VideoWriter(tmp_path / "out.mp4", source), iter(source)
        for frame in islice(items, 20):
            writer.write(frame)
    with server.publishing("hall", sound=then[0], hertz=then[1], size=(192, 128)), source, writer:
        for frame in islice((item for item in items if isinstance(item, Frame) and item.width == 192), 25):
            writer.write(frame)
    with av.open(tmp_path / "out.mp4") as container:
        loud = [sound.time for sound in container.decode(audio=0) if abs(sound.to_ndarray()).max() > 0.15]
    assert loud[-1] == pytest.approx(frame_times(tmp_path / "out.mp4")[-1], abs=0.5)


def test_a_short_burst_of_frames_is_not_dropped(monkeypatch):
    monkeypatch.setattr(live, "MAX_WAIT", 60)
    with http_server(stream(frames=4)) as url, open_source(url, reconnect=0) as source:
        source._thread.join()
        assert ([frame.index for frame in source.frames()], source.dropped) == ([0, 1, 2, 3], 0)
