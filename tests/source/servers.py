"""Live sources on 127.0.0.1: a small HTTP server, and mediamtx with a publisher. Pictures show their own number."""

import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av
import numpy as np

from tests.conftest import need_program
from tests.source.media import numbered

PASSWORD = "hunter2"


def broadcast(target, format, stop, *, size=(96, 64), frames=None, sound=None, hertz=8000, draw=numbered, options=None):
    """Send H.264 at 25 frames a second, in real time, until `stop` is set."""
    with av.open(target, "w", format=format, container_options={"flush_packets": "1", **(options or {})}) as output:
        video = output.add_stream("libx264", 25, {"preset": "ultrafast", "tune": "zerolatency", "g": "10"})
        video.codec_context.width, video.codec_context.height = size
        video.codec_context.time_base = Fraction(1, 25)
        track = sound and output.add_stream(sound, hertz, layout="mono")
        began, number = time.monotonic(), 0
        while number != frames and not stop.wait(began + number / 25 - time.monotonic()):
            picture = av.VideoFrame.from_ndarray(draw(number, *size), "rgb24")
            picture.pts = number
            output.mux(video.encode(picture))
            if track:
                tone = av.AudioFrame.from_ndarray(
                    np.int16(9000 * np.sin(np.arange(hertz // 25) * np.pi / 4))[None], "s16", "mono"
                )
                tone.sample_rate, tone.time_base, tone.pts = hertz, Fraction(1, hertz), hertz // 25 * number
                output.mux(track.encode(tone))
            number += 1


@contextmanager
def http_server(*answers):
    """Yields a URL. Request n gets `answers[n](handler, stop)`, and those after the last get status 503."""
    stop, waiting = threading.Event(), list(answers)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            with suppress(OSError, av.FFmpegError):
                waiting.pop(0)(self, stop) if waiting else self.send_error(503)

        def log_message(self, *message):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://viewer:{PASSWORD}@127.0.0.1:{server.server_port}/live"
        finally:
            stop.set()
            server.shutdown()


def stream(*, format="mpegts", then_silence=False, **options):
    """An answer: a live stream."""

    def answer(handler, stop):
        handler.send_response(200)
        handler.end_headers()
        broadcast(handler.wfile, format, stop, **options)
        if then_silence:
            stop.wait()

    return answer


def silence(handler, stop):
    stop.wait()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class MediaServer:
    """mediamtx, which lets anyone on this machine publish, and wants a password to read."""

    def __init__(self, folder, certificate=None):
        self.ports = ports = {name: free_port() for name in ("rtsp", "rtmp", "hls", "rtsps", "rtmps")}
        secure = "".join(
            f"{name}Encryption: optional\n{name}sAddress: 127.0.0.1:{ports[name + 's']}\n"
            f"{name}ServerKey: {certificate}.key\n{name}ServerCert: {certificate}.pem\n"
            for name in ("rtsp", "rtmp") * bool(certificate)
        )
        (folder / "mediamtx.yml").write_text(
            f"""
logLevel: error
authInternalUsers:
  - {{user: any, permissions: [{{action: publish}}]}}
  - {{user: viewer, pass: {PASSWORD}, permissions: [{{action: read}}]}}
rtspTransports: [tcp]
rtspAddress: 127.0.0.1:{ports["rtsp"]}
rtmpAddress: 127.0.0.1:{ports["rtmp"]}
hlsAddress: 127.0.0.1:{ports["hls"]}
hlsVariant: mpegts
hlsAlwaysRemux: yes
{secure}webrtc: no
srt: no
paths: {{all_others: }}
"""
        )
        self._process = subprocess.Popen([need_program("mediamtx"), "mediamtx.yml"], cwd=folder)
        for _ in range(400):
            with suppress(OSError), socket.create_connection(("127.0.0.1", ports["hls"])):
                return
            time.sleep(0.05)
        self.close()
        raise TimeoutError("mediamtx did not start")

    def close(self):
        self._process.terminate()
        self._process.wait()

    def url(self, protocol, path, password=PASSWORD):
        host = f"127.0.0.1:{self.ports[protocol]}"
        return {
            "rtsp": f"{protocol}://viewer:{password}@{host}/{path}",
            "rtmp": f"{protocol}://{host}/{path}?user=viewer&pass={password}",
            "hls": f"http://viewer:{password}@{host}/{path}/index.m3u8",
        }[protocol[:4]]

    @contextmanager
    def publishing(self, path, draw=numbered, **options):
        stop, sending = threading.Event(), threading.Event()

        def draw_and_tell(number, *size):
            if number == 3:
                sending.set()
            return draw(number, *size)

        options |= {"options": {"rtsp_transport": "tcp"}, "draw": draw_and_tell}
        target = f"rtsp://127.0.0.1:{self.ports['rtsp']}/{path}"
        thread = threading.Thread(target=broadcast, args=(target, "rtsp", stop), kwargs=options)
        thread.start()
        try:
            assert sending.wait(20)
            yield
        finally:
            stop.set()
            thread.join()
