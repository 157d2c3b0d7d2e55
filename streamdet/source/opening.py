"""Getting FFmpeg to open an address, and saying why it could not.

No message from here holds FFmpeg's own, which quotes the URL with its password.
"""

import errno
import math
import re
import socket
import ssl
import time
import warnings
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit

import av
from av.container import InputContainer

from streamdet.errors import StreamdetError
from streamdet.source import cameras, tls, web
from streamdet.source.address import IMAGE_SUFFIXES, STABLE_CAMERAS, Address
from streamdet.source.pipe import open_pipe
from streamdet.source.structure import length_without_broken_index
from streamdet.source.urls import has_password

_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
"""PyAV 18 raises on a tag that is not UTF-8, unless told otherwise. PyAV 19 neither raises nor has the option."""
_MP4_SUFFIXES = (".mp4", ".m4v", ".mov")
_FILE_SUFFIXES = {*_MP4_SUFFIXES, ".mkv", ".webm", ".avi", ".gif", *IMAGE_SUFFIXES}
_HTTP_STATUSES = {av.HTTPBadRequestError: 400, av.HTTPUnauthorizedError: 401, av.HTTPForbiddenError: 403}
_HTTP_STATUSES |= {av.HTTPNotFoundError: 404}
_NOT_VIDEO = "it is not a video or image, or it is damaged or cut short"

# Options are given before the format is known, so most go unused, and PyAV 19 warns of that.
warnings.filterwarnings("ignore", "The demuxer did not use", module=__name__)


class UnreadableError(StreamdetError):
    def __init__(self, name: str, reason: str, may_come: bool = False) -> None:
        super().__init__(f"cannot read {name}: {reason}")
        self.name, self.reason = name, reason
        self.may_come = may_come
        """Whether it seems to be a stream that is down, and so worth waiting for."""

    def __reduce__(self) -> tuple[type, tuple[str, str, bool]]:
        return type(self), (self.name, self.reason, self.may_come)


class Opened:
    """A container, and what it reads from if that is ours: a `file`, or for HLS a `client`."""

    def __init__(self, address: Address, timeout: float) -> None:
        self._address, self._timeout, self._began = address, timeout, time.monotonic()
        self.file: Any = None
        self.client: web.Client | None = None
        try:
            self.container = self._open()
            return
        except (av.FFmpegError, *web.FAULTS) as error:
            refusal = self._refusal(self.client.fault or error if self.client else error)
        if self.file:
            self.file.close()
        raise refusal  # outside the handler, so that no traceback holds the original

    def close(self) -> None:
        self.container.close()
        if self.file:
            self.file.close()

    def explain(self, error: BaseException, began: float) -> str:
        """In words that follow "cannot read NAME:", about a fault in a wait that `began` on the monotonic clock."""
        error = web.cause(error)
        if isinstance(error, ssl.SSLCertVerificationError):
            return tls.refusal(error)
        if isinstance(error, HTTPError):
            return f"server returned {error.code} {error.reason}"
        if isinstance(error, av.ExitError | TimeoutError) or time.monotonic() - began >= self._timeout:
            return f"nothing came for {self._timeout:g} s"
        if isinstance(error, socket.gaierror):
            return "its host's name is not known"
        if isinstance(error, av.InvalidDataError | av.EOFError):
            return _NOT_VIDEO
        if isinstance(error, ssl.SSLError):
            return "no secure connection could be made"
        words = error.reason if isinstance(error, URLError) else getattr(error, "strerror", None)
        return re.sub(r"^[A-Z](?=[a-z])", lambda first: first[0].lower(), str(words or "the connection failed"))

    def _open(self) -> InputContainer:
        address = self._address
        target, options = address.target, dict(address.options)
        if address.kind == "url":
            return self._open_url(options | {"tls_verify": "1", "ca_file": tls.authorities(address.ca_file)})
        if address.kind == "camera":
            return self._open_camera()
        if address.kind == "pipe":
            self.file = open_pipe(target)
        elif length := length_without_broken_index(Path(target)):
            target, options["end"] = f"subfile:file:{target}", str(length)
        return self._av_open(self.file or target, options, address.format)

    def _av_open(self, target: Any, options: dict[str, str], format: str | None = None, **more: Any) -> InputContainer:
        timeout = self._timeout if self._timeout < math.inf else None
        return av.open(target, "r", format=format, container_options=options, timeout=timeout, **_ANY_TAGS, **more)

    def _open_url(self, options: dict[str, str]) -> InputContainer:
        url = self._address.target
        try:
            return self._connect(options)
        except (av.FFmpegError, *web.FAULTS) as error:
            fault = self.client.fault or error if self.client else error
            if not web.is_untrusted(fault) and getattr(fault, "errno", None) != errno.EIO:
                raise
            # FFmpeg says only "input/output error" of an unknown host or a bad certificate.
            if urlsplit(url).scheme not in tls.PORTS:
                socket.getaddrinfo(urlsplit(url).hostname, None)
                raise
            self.client, kept = None, self.client
            if not (pin := tls.find_pin(url, options["ca_file"], min(self._timeout, 10))):
                self.client = kept
                raise
        return self._connect(options | {"verifyhost": pin.name}, pin)

    def _connect(self, options: dict[str, str], pin: tls.Pin | None = None) -> InputContainer:
        """FFmpeg goes first unless the name shows a playlist or an MP4, as some cameras serve only one request."""
        url, suffix = self._address.target, _suffix(self._address)
        if not url.startswith("http"):
            return self._av_open(url, options)
        client = web.Client(url, pin or options["ca_file"], min(self._timeout, 3600))
        content: Any = web.PLAYLIST if suffix == ".m3u8" else client.look() if suffix in _MP4_SUFFIXES else None
        if content is None:
            try:
                container = self._av_open(url, options)
            except av.InvalidDataError:
                if time.monotonic() - self._began >= self._timeout:
                    raise
            else:
                is_plain_mp4 = container.format.name.startswith("mov") and any(s.frames for s in container.streams)
                if container.format.name != "hls" and not is_plain_mp4:
                    return container
                container.close()
            content = client.look()
        if not isinstance(content, bytes):
            self.file = content
            return self._av_open(content, {})
        if not content.startswith(web.PLAYLIST):
            return self._av_open(url, options)
        self.client = client
        # FFmpeg is strict about segments' names so that a playlist cannot read local files, as the client never does.
        options |= {"extension_picky": "0", "http_multiple": "0"}
        return self._av_open(client.url, options, "hls", io_open=client.fetch)

    def _open_camera(self) -> InputContainer:
        """In the first of its modes that works."""
        address = self._address
        *preferred, plainest = cameras.mode_options(address.target, address.format or "", address.mode)
        for mode in preferred:
            try:
                container = self._av_open(address.target, address.options | mode, address.format)
            except av.FFmpegError:
                continue
            if container.streams.video[0].codec_context.format:  # which only a frame that decodes can tell
                break
            container.close()
        else:
            container = self._av_open(address.target, address.options | plainest, address.format)
        context = container.streams.video[0].codec_context
        if (size := (context.width, context.height)) != (address.mode.size or size):
            container.close()
            raise UnreadableError(address.name, "it does not have that size; the nearest is {}x{}".format(*size))
        return container

    def _refusal(self, error: BaseException) -> UnreadableError:
        address, reason = self._address, self.explain(error, self._began)
        if address.kind == "file" and reason == _NOT_VIDEO and (segment := _nameless_segment(Path(address.target))):
            reason = f"FFmpeg reads a playlist's files only if they have a video's extension, and {segment} has none"
        status = error.code if isinstance(error, HTTPError) else _HTTP_STATUSES.get(type(error))  # type: ignore[arg-type]
        is_refused = status in (401, 403) or web.is_untrusted(error) or isinstance(error, av.ProtocolNotFoundError)
        if address.target.startswith(("http", "ftp")):
            is_absent = status is not None and status < 500 and _suffix(address) != ".m3u8"
            is_refused |= is_absent or reason == _NOT_VIDEO or _suffix(address) in _FILE_SUFFIXES
        if address.target.startswith("rtmp") and getattr(error, "errno", None) == errno.EIO:
            reason = "the server hung up: nothing is published there, or the password or key is wrong"
            is_refused = has_password(address.target)
        is_mistyped = isinstance(error, ValueError) and not isinstance(error, av.InvalidDataError)
        is_unplugged = address.target.startswith(STABLE_CAMERAS) and isinstance(error, FileNotFoundError)
        is_down = address.kind == "url" and not is_refused and not is_mistyped
        return UnreadableError(address.name, reason, is_down or is_unplugged)


def _suffix(address: Address) -> str:
    return PurePosixPath(address.target.partition("?")[0].partition("//")[2].partition("/")[2]).suffix.lower()


def _nameless_segment(path: Path) -> str | None:
    with path.open("rb") as file:
        if file.read(len(web.PLAYLIST)) != web.PLAYLIST:
            return None
        names = (line.strip().decode(errors="replace") for line in islice(file, 1000))
        return next((name for name in names if name and name[0] != "#" and not Path(name).suffix), None)
