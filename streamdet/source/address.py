"""What a source's name refers to, and how to say that name without giving away a password."""

import glob
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, TypeGuard

from streamdet.errors import StreamdetError
from streamdet.source.modes import Mode
from streamdet.source.urls import hidden, with_quoted_password

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".pnm", ".avif", ".jp2"}
IMAGE_SUFFIXES |= {".jfif", ".heic", ".heif"}
"""What counts as an image in a folder."""
STABLE_CAMERAS = "/dev/v4l/"
"""Where Linux has a name for each camera that stays the same when it is plugged in again."""
ARRAYS = "<frames>"
"""The name of a source that is the caller's own arrays."""

Named = str | int | os.PathLike[str]
AnySource = Named | Iterable[Any]
"""A name, a camera's index, or arrays."""

_URL = re.compile(r"([a-z][a-z0-9+]+)://", re.IGNORECASE)
_NUMBERED = re.compile(r"%\d*d")


@dataclass(frozen=True)
class Address:
    """A source, in the terms in which FFmpeg opens it."""

    kind: Literal["file", "pipe", "sequence", "url", "camera"]
    name: str
    """Safe to show."""
    target: str = field(repr=False)
    format: str | None = None
    options: dict[str, str] = field(default_factory=dict)
    images: tuple[Path, ...] = ()
    is_numbered: bool = False
    """Whether the images were named by a pattern such as %04d, as the frames of a video are."""
    rotate: int = 0
    """Degrees clockwise by which the user wants the picture turned."""
    ca_file: str | None = None
    mode: Mode = field(default_factory=Mode)
    """What the user wants of a camera."""


def is_named(source: AnySource) -> TypeGuard[Named]:
    return isinstance(source, str | int | os.PathLike)


def public_name(source: AnySource) -> str:
    """The source's name with `***` for any password or token. A mistyped URL is treated as one too."""
    if not is_named(source):
        return ARRAYS
    name = str(source) if isinstance(source, int) else os.fspath(source)
    if not os.path.lexists(name) and not os.path.splitdrive(name)[0]:
        name = hidden(name.strip())
    return os.fsencode(name).decode(errors="replace")


def source_files(source: AnySource) -> list[Path]:
    """The files that reading this source reads, which no output may replace."""
    if not is_named(source):
        return []
    if source == "-":
        return [Path("/dev/stdin")]
    address = locate(source)
    return [Path(address.target)] if address.kind == "file" else list(address.images)


def locate(source: Named) -> Address:
    """A file that exists wins over any other reading of the name."""
    if isinstance(source, int):
        return _camera(str(source))
    text, name = os.fspath(source), public_name(source)
    if text == "-":
        return Address("pipe", "-", "-")
    if not text.strip():
        raise StreamdetError("the source's name is empty")
    if scheme := _URL.match(text.strip()):
        return _url(text.strip(), scheme[1], name.strip())
    path = Path(os.path.expanduser(text))  # noqa: PTH111 - Path.expanduser raises on a name such as ~draft.mp4
    try:
        if path.is_dir():
            return _sequence(name, [each for each in path.iterdir() if each.suffix.lower() in IMAGE_SUFFIXES])
        if path.is_fifo() or text == "/dev/stdin":
            return Address("pipe", name, str(path))
        if path.is_char_device() and re.match(r"video\d", path.resolve().name):
            return _camera(text)
        if path.exists():
            return file_address(path, name)
        if _NUMBERED.search(path.name) and path.parent.is_dir():
            pattern = re.compile(r"\d+".join(map(re.escape, _NUMBERED.split(path.name))))
            frames = [each for each in path.parent.iterdir() if pattern.fullmatch(each.name)]
            return replace(_sequence(name, frames), is_numbered=True)
        if "*" in text and path.suffix.lower() in IMAGE_SUFFIXES:
            return _sequence(name, [Path(each) for each in glob.glob(str(path).replace("[", "[[]"))])  # noqa: PTH207
    except OSError as error:
        raise StreamdetError(f"cannot read {name}: {error.strerror}") from None
    if text.isdecimal() or text.startswith(("camera:", "video=", "/dev/video", STABLE_CAMERAS)):
        return _camera(text.removeprefix("camera:").removeprefix("video="))
    if not path.suffix and len(path.parts) == 1:
        from streamdet.source.cameras import list_cameras

        if any(text.casefold() == camera.name.casefold() for camera in list_cameras()):
            return _camera(text)
    raise StreamdetError(f"cannot read {name}: no such file")


def file_address(path: Path, name: str) -> Address:
    """Its target is absolute, or `cam-12:30.mp4` would be taken for a protocol."""
    forced = None
    if path.suffix.lower() in (".jpg", ".jpeg"):  # one picture, whatever a phone has appended to it
        with suppress(OSError), path.open("rb") as file:
            forced = "image2" if file.read(2) == b"\xff\xd8" else None
    return Address("file", name, str(path.absolute()), forced, {"pattern_type": "none"})


def _url(url: str, scheme: str, name: str) -> Address:
    url = scheme.lower() + url[len(scheme) :]
    if url.startswith("file://"):
        from urllib.request import url2pathname

        return locate(url2pathname(url.removeprefix("file://")))
    options = {
        "rtsp_flags": "prefer_tcp",  # UDP loses packets whenever the machine is busy
        "allowed_media_types": "video+audio",
        "reconnect": "1",  # a server may hang up on a slow reader of a file
        "reconnect_max_retries": "2",
        "overrun_nonfatal": "1",
        "analyzeduration": "2000000",  # microseconds that FLV waits for a sound track that may not exist
        "http_persistent": "0",  # with it, a playlist's missing segment trips an assertion in PyAV 19's FFmpeg
    }
    if url.startswith(("rtsp", "rtmp")):  # their headers describe the streams, so a long look only adds delay
        options |= {"fpsprobesize": "3"}
    return Address("url", name, with_quoted_password(url), options=options)


def _camera(wanted: str) -> Address:
    from streamdet.source.cameras import OPTIONS, find_camera

    target, interface = find_camera(wanted)
    return Address("camera", f"camera:{wanted}", target, interface, OPTIONS)


def _sequence(name: str, paths: list[Path]) -> Address:
    images = sorted((path for path in paths if not path.name.startswith(".")), key=_natural_order)
    if not images:
        raise StreamdetError(f"cannot read {name}: there are no images there")
    return Address("sequence", name, name, images=tuple(images))


def _natural_order(path: Path) -> list[str | int]:
    """frame2 comes before frame10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", str(path)))]
