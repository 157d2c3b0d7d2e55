"""The annotated picture in a browser on this machine, as a stream of JPEGs.

Frames are painted and compressed by the threads that serve them, so a run that nobody watches pays nothing, and a
slow browser sees fewer frames without holding anything back.
"""

import secrets
import socketserver
import threading
from collections.abc import Iterator
from contextlib import suppress
from html import escape
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler

from streamdet.errors import StreamdetError
from streamdet.sinks.video import PictureSink
from streamdet.source import Frame
from streamdet.video.canvas import Canvas, Paint
from streamdet.video.crops import encode_image

HOST = "127.0.0.1"
_LONGEST_SIDE = 1920
_FASTEST = 1 / 30
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{name} · streamdet</title>
<style>body {{ margin: 0; background: #111 }} img {{ display: block; width: 100vw; height: 100vh; object-fit: contain }}
</style><img src="stream" alt="The annotated picture of {name}"></html>"""


class Preview(PictureSink):
    """Serves from the moment it is made until it is closed. Port 0 takes any free port.

    The `url` holds a random key, so neither another user of the machine nor a web page can look in.
    """

    def __init__(self, name: str = "preview", *, port: int = 0) -> None:
        self._page = _PAGE.format(name=escape(name)).encode()
        self._key = secrets.token_urlsafe(9)
        self._newest: tuple[Frame, Paint | None] | None = None
        self._changed = threading.Condition()
        self._closed = threading.Event()
        try:
            self._server = _Server((HOST, port), _Handler)
        except OSError as error:
            raise StreamdetError(f"cannot serve the preview on port {port}: {error.strerror}") from None
        self._server.preview = self
        self.url = f"http://{HOST}:{self._server.server_address[1]}/{self._key}/"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), name="preview", daemon=True).start()

    def show(self, frame: Frame, paint: Paint | None = None) -> None:
        """Offer a frame, and return at once. `paint` may be called later, from other threads."""
        with self._changed:
            self._newest = frame, paint
            self._changed.notify_all()

    def close(self) -> None:
        self._closed.set()
        with self._changed:
            self._changed.notify_all()
        self._server.shutdown()
        self._server.server_close()

    def _jpegs(self) -> Iterator[bytes]:
        sent = None
        while True:
            with self._changed:
                while self._newest is sent and not self._closed.is_set():
                    self._changed.wait()
                if self._newest is sent or self._newest is None:
                    return
                frame, paint = sent = self._newest
            canvas = Canvas.of(frame)
            if paint:
                paint(canvas)
            scale = min(_LONGEST_SIDE / max(frame.width, frame.height), 1)
            canvas = canvas.fitted(max(round(scale * frame.width), 1), max(round(scale * frame.height), 1))
            yield encode_image(canvas.rgb(), ".jpg", 80)
            self._closed.wait(_FASTEST / 2)


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    preview: Preview


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 30

    def handle(self) -> None:
        with suppress(OSError):  # the tab was closed
            super().handle()

    def do_GET(self) -> None:
        preview = self.server.preview
        if self.path == f"/{preview._key}/":
            self._begin("text/html; charset=utf-8")
            self.wfile.write(preview._page)
        elif self.path == f"/{preview._key}/stream":
            self._begin("multipart/x-mixed-replace; boundary=frame")
            part = b"--frame\r\nContent-Type: image/jpeg\r\n\r\n"
            self.wfile.write(part)
            for jpeg in preview._jpegs():  # a browser shows a picture only once the next part has begun
                self.wfile.write(jpeg + b"\r\n" + part)
        else:
            self.send_error(HTTPStatus.NOT_FOUND, explain="Use the whole address that streamdet printed")

    def _begin(self, content_type: str) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", content_type)
        self.send_header("Cache-Control", "no-store")
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass
