"""The annotated pictures in a browser.

Frames are painted and compressed by the threads that serve them, so a run that nobody watches pays nothing, and a
slow browser sees fewer frames without holding anything back. The page asks for one picture at a time, since a browser
opens only six connections to a server, and more cameras than that could not each have a stream.
"""

import json
import secrets
import socket
import socketserver
import threading
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qsl

from streamdet.errors import StreamdetError
from streamdet.events import End, Event, FrameEvent, Lost
from streamdet.sinks.video import PictureSink
from streamdet.source import Frame
from streamdet.video.canvas import Canvas, Paint
from streamdet.video.crops import encode_image

_LONGEST_SIDE = 1920
_POLL, _MAX_SILENCE = 0.02, 10.0  # seconds, of a stream of JPEGs
_POLICY = (
    "default-src 'none'; connect-src 'self'; img-src blob: data:; script-src 'unsafe-inline'; style-src 'unsafe-inline'"
)


class Panel(PictureSink):
    """One source's newest frame, and what there is to say about it."""

    def __init__(self, name: str) -> None:
        self.name, self.serial = name, 0
        self._newest: tuple[Frame, Paint | None] | None = None
        self._trouble: str | None = "Connecting"
        self._counts: list[str] = []

    def write(self, event: Event, frame: Frame | None = None) -> None:
        if isinstance(event, End):
            self._trouble = f"Ended: {event.problem}" if event.problem else "Ended"
            return
        super().write(event, frame)
        if isinstance(event, FrameEvent):
            in_view = [f"{label}: {count}" for label, count in Counter(one.label for one in event.detections).items()]
            self._counts = [guide.text for guide in self._tally.guides() if not guide.ignored] + sorted(in_view)
        elif isinstance(event, Lost):
            self._trouble, self._counts = f"Waiting: {event.reason}", []

    def show(self, frame: Frame, paint: Paint | None = None) -> None:
        """Offer a frame, and return at once. `paint` may be called later, from other threads."""
        self._newest, self._trouble = (frame, paint), None
        self.serial += 1

    def state(self) -> dict[str, Any]:
        return {"name": self.name, "serial": self.serial, "trouble": self._trouble, "counts": self._counts}

    def jpeg(self, width: int) -> bytes | None:
        """The painted picture, at most `width` pixels wide."""
        if not (newest := self._newest):
            return None
        frame, paint = newest
        canvas = Canvas.of(frame)
        if paint:
            paint(canvas)
        scale = min(width / frame.width, _LONGEST_SIDE / max(frame.width, frame.height), 1)
        canvas = canvas.fitted(max(round(scale * frame.width), 1), max(round(scale * frame.height), 1))
        return encode_image(canvas.rgb(), ".jpg", 80)


class Preview:
    """Serves a panel for each name, from the moment it is made until it is closed. Port 0 takes any free port.

    The `url` holds a key, by default a random one, so neither another user nor a web page can look in.
    """

    def __init__(self, names: Sequence[str], *, host: str = "127.0.0.1", port: int = 0, key: str | None = None) -> None:
        self.panels = [Panel(name) for name in names]
        self.key, self.closed = key or secrets.token_urlsafe(9), threading.Event()
        host = host.strip("[]")
        try:
            self._server = _Server(host, port, self)
        except (OSError, UnicodeError, TypeError) as error:
            reason = getattr(error, "strerror", None) or "that is not an address"
            raise StreamdetError(f"cannot serve the preview on {host}, port {port}: {reason}") from None
        shown = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        self.origin = f"http://{shown}:{self._server.server_address[1]}"
        self.url = f"{self.origin}/{self.key}/"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), name="preview", daemon=True).start()

    def close(self) -> None:
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def __init__(self, host: str, port: int, preview: Preview) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.preview = preview
        super().__init__((host, port), _Handler)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version, timeout, disable_nagle_algorithm = "HTTP/1.1", 30, True

    def handle(self) -> None:
        with suppress(OSError):  # the tab was closed
            super().handle()

    def do_GET(self) -> None:
        preview, (path, _, query) = self.server.preview, self.path.partition("?")
        key, slash, page = path[1:].partition("/")
        asked = dict(parse_qsl(query))
        panel = next((each for each in preview.panels if each.name == asked.get("source", each.name)), None)
        width = max(int(text), 1) if (text := asked.get("width", "")[:5]).isdecimal() else _LONGEST_SIDE
        if preview.closed.is_set() or not secrets.compare_digest(key.encode(), preview.key.encode()):
            self.send_error(HTTPStatus.NOT_FOUND, explain="Use the whole address, with its key")
        elif not slash:
            self._send("text/plain", b"", HTTPStatus.FOUND, Location=f"/{key}/")
        elif not page:
            self._send("text/html; charset=utf-8", Path(__file__).with_name("preview.html").read_bytes())
        elif page == "state":
            self._send("application/json", json.dumps([each.state() for each in preview.panels]).encode())
        elif page == "picture" and panel and (jpeg := panel.jpeg(width)):
            self._send("image/jpeg", jpeg)
        elif page == "stream" and panel:
            self._stream(panel, width)
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def _stream(self, panel: Panel, width: int) -> None:
        self._send("multipart/x-mixed-replace; boundary=frame", None, Connection="close")
        part, sent, idle = b"--frame\r\nContent-Type: image/jpeg\r\n\r\n", 0, 0.0
        self.wfile.write(part)
        while not self.server.preview.closed.wait(_POLL):
            idle += _POLL
            if panel.serial != sent or idle > _MAX_SILENCE:  # only writing shows that the reader has left
                sent, idle = panel.serial, 0.0
                self.wfile.write((panel.jpeg(width) or b"") + b"\r\n" + part)  # it is shown once the next has begun

    def _send(self, content_type: str, body: bytes | None, status: int = HTTPStatus.OK, **headers: str) -> None:
        self.send_response(status)
        headers |= {"Content-Type": content_type, "Cache-Control": "no-store", "Content-Security-Policy": _POLICY}
        for name, value in (headers if body is None else headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body or b"")

    def log_message(self, format: str, *args: object) -> None:
        pass
