"""What FFmpeg's own HTTP client cannot be left to fetch.

It does not pass the certificates to trust on to the segments of an HLS playlist, so that they go unchecked or all
fail. And it cannot read an MP4 from a server that does not send ranges.
"""

import io
import re
import shutil
import ssl
import tempfile
import urllib.request
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from typing import IO
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote, urljoin, urlsplit

import av

from streamdet.destination import temporary_file, writing
from streamdet.source import tls

FAULTS = (OSError, HTTPException, ValueError)
PLAYLIST = b"#EXTM3U"
_HEAD = 1 << 16
_IN_MEMORY = 1 << 25
_REFERENCE = re.compile(r'^(?!#)[ \t]*(\S.*?)[ \t\r]*$|(?<=URI=")[^"]+', re.MULTILINE)


class Client:
    """Fetches for one source, with its login, cookies and trusted certificates."""

    def __init__(self, url: str, trusted: str | tls.Pin, timeout: float) -> None:
        parts, self._timeout = urlsplit(url), timeout
        self.url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        logins = urllib.request.HTTPPasswordMgrWithDefaultRealm()
        if parts.username is not None:
            logins.add_password(None, urljoin(self.url, "/"), unquote(parts.username), unquote(parts.password or ""))
        self._opener = urllib.request.build_opener(
            urllib.request.HTTPSHandler(context=tls.context(trusted)),
            urllib.request.HTTPBasicAuthHandler(logins),
            urllib.request.HTTPDigestAuthHandler(logins),
            urllib.request.HTTPCookieProcessor(),
        )
        self._opener.addheaders = [("User-Agent", "streamdet")]
        self._playlists: set[str] = set()
        self.fault: Exception | None = None
        """Why a playlist, or else the latest segment, could not be had."""
        self.is_lost = False
        self.missing = 0
        """Segments."""

    def look(self) -> IO[bytes] | bytes:
        """A copy of the source if it is an MP4 that the server sends only whole, and otherwise its first bytes."""
        with self._get(self.url, "bytes=0-") as response:
            head = response.read(8)
            if response.status == 206 or head[4:] != b"ftyp":
                return head
            head += response.read(_HEAD)
            return head if b"mvex" in head else _copy(head, response)  # fragments need no seeking, and may never end

    def fetch(self, url: str, flags: int, options: dict[str, str]) -> IO[bytes]:
        """PyAV's `io_open`, for a playlist and all that it names. It cannot raise, so what fails is empty."""
        address = re.sub(r"^crypto[+:]", "", url)
        span = f"bytes={options.get('offset', 0)}-{int(options['end_offset']) - 1}" if "end_offset" in options else None
        try:
            with self._get(address, span) as response:
                head = response.read(len(PLAYLIST))
                if head == PLAYLIST:
                    self._playlists.add(url)
                    return _with_whole_urls(head + response.read(_IN_MEMORY), response.url)
                file = _copy(head, response)
                if span and response.status != 206:
                    file.seek(first := int(options.get("offset", 0)))
                    file = io.BytesIO(file.read(int(options["end_offset"]) - first))
                self.missing += bool(getattr(response, "length", 0))
            return file if address == url else _decrypted(file, options)
        except (*FAULTS, av.FFmpegError) as error:
            is_playlist = url == self.url or url in self._playlists
            self.fault, self.is_lost = error, self.is_lost or is_playlist or is_untrusted(error)
            self.missing += not is_playlist
            return io.BytesIO()

    def _get(self, url: str, span: str | None) -> HTTPResponse:
        if not url.startswith(("http://", "https://", "data:")):
            raise URLError("its playlist names something that is not on the web")
        request = urllib.request.Request(quote(url, "%/:?#[]@!$&'()*+,;="), headers={"Range": span} if span else {})
        return self._opener.open(request, timeout=self._timeout)


def cause(error: BaseException) -> BaseException:
    is_wrapper = isinstance(error, URLError) and not isinstance(error, HTTPError)
    return error.reason if is_wrapper and isinstance(error.reason, BaseException) else error  # type: ignore[attr-defined]


def is_untrusted(error: BaseException) -> bool:
    return isinstance(cause(error), ssl.SSLCertVerificationError)


def _copy(head: bytes, rest: IO[bytes]) -> IO[bytes]:
    head += rest.read(_IN_MEMORY)
    if len(head) < _IN_MEMORY:
        return io.BytesIO(head)
    file = temporary_file()
    file.write(head)
    shutil.copyfileobj(rest, file)
    file.seek(0)
    return file


def _with_whole_urls(playlist: bytes, base: str) -> IO[bytes]:
    """FFmpeg does not learn of a redirection, after which relative names mean something else."""
    text = _REFERENCE.sub(lambda name: urljoin(base, name[1] or name[0]), playlist.decode(errors="replace"))
    return io.BytesIO(text.encode())


def _decrypted(segment: IO[bytes], options: dict[str, str]) -> IO[bytes]:
    with tempfile.TemporaryDirectory() as folder:
        with writing(path := Path(folder, "segment")), path.open("wb") as file:
            shutil.copyfileobj(segment, file)
        secret = {"key": options["key"], "iv": options["iv"]}
        with av.open(f"crypto:file:{path}", "r", format="data", container_options=secret) as container:
            return io.BytesIO(b"".join(map(bytes, container.demux())))
