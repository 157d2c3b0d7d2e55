"""What a page knows of its video: where it is, how to tell it from another, and what a browser needs to play it."""

import logging
import os
import zlib
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import av
import msgspec
from tqdm import tqdm

from streamdet.destination import AnyPath
from streamdet.errors import StreamdetError
from streamdet.report.contents import Contents
from streamdet.source import open_source, source_files
from streamdet.source.address import locate
from streamdet.source.demux import Demuxer
from streamdet.video import VideoWriter
from streamdet.video.replay import open_video

log = logging.getLogger(__name__)

SAMPLES, SAMPLE_BYTES = 64, 1 << 14
"""A file is known by so many pieces, evenly spread, since a browser cannot hash gigabytes in good time."""

_CONTAINERS = {"mov": "video/mp4", "matroska": "video/webm", "ogg": "video/ogg"}
_CODECS = {"h264": "avc1.640028", "hevc": "hvc1.1.6.L120.90", "vp8": "vp8", "vp9": "vp09.00.10.08"}
_CODECS |= {"av1": "av01.0.08M.08", "theora": "theora"}
_PROXY_QUALITY = 60


class Media(msgspec.Struct):
    """One video file, or a picture for each frame. Links are relative to the page."""

    link: str | None = None
    name: str = ""  # the same, as a path
    pictures: list[str] = []
    origin: float = 0.0  # a browser's time, less that of the events
    first: float = 0.0  # the time of its first frame, on the events' clock
    rotate: int = 0  # degrees that the page has yet to turn it
    durations: list[float] = []  # that a browser may give it
    size: int = 0  # bytes
    checksum: int = 1  # Adler-32
    format: str = ""  # in words
    type: str = ""  # for canPlayType; empty if no browser plays it


def describe(contents: Contents, video: AnyPath | None, page: Path) -> Media:
    """Of the source itself, or with no `video`, of what the events say about it."""
    start = contents.start
    if video is None or not (files := source_files(video)):
        first = 0.0 if start.start else contents.first_time
        return Media(first=first, rotate=start.rotate, durations=[start.duration] if start.duration else [])
    if start.still or contents.files:
        root = Path(os.path.commonpath([path.absolute().parent for path in files]))
        by_name = {path.name: path for path in files}
        paths = [by_name.get(name, root / name) for name in contents.files] or files
        return Media(pictures=[_link(path, page) for path in paths], rotate=start.rotate)
    media = _of_file(Path(video), page)
    media.rotate = start.rotate
    if not media.type:
        log.warning("Browsers do not play %s. Add --proxy FILE.mp4 to write a copy that they do.", media.format)
    return media


def write_proxy(contents: Contents, video: AnyPath, proxy: Path, page: Path, progress: bool) -> Media:
    """Write the searched span as a video that browsers play, upright and with the same frames."""
    start, first = contents.start, None
    if start.still or start.photos:
        raise StreamdetError("--proxy is for video, and these events are of photos")
    with (
        open_video(start, video, start=start.start, end=start.end) as source,
        VideoWriter(proxy, source, quality=_PROXY_QUALITY) as writer,
    ):
        for frame in tqdm(source.frames(), "Proxy", leave=False, disable=None if progress else True):
            first = frame.time if first is None else first
            writer.write(frame, None)
    media = _of_file(proxy, page)
    media.origin, media.first = media.origin + media.first - (first or 0.0), first or 0.0
    return media


def relative(path: AnyPath, page: Path) -> str:
    """From the page's folder, so that they can be moved together, and the page does not tell where they were."""
    path = Path(path).parent.resolve() / Path(path).name
    try:
        return Path(os.path.relpath(path, page.parent.resolve())).as_posix()
    except ValueError:  # on another drive
        return path.as_posix()


def _link(path: Path, page: Path) -> str:
    place = Path(relative(path, page))
    return place.as_uri() if place.is_absolute() else quote(os.fsencode(place.as_posix()))


def _of_file(path: Path, page: Path) -> Media:
    media = Media(link=_link(path, page), name=relative(path, page), size=path.stat().st_size)
    with path.open("rb") as file:
        for number in range(SAMPLES):
            file.seek(max(media.size - SAMPLE_BYTES, 0) * number // (SAMPLES - 1))
            media.checksum = zlib.adler32(file.read(SAMPLE_BYTES), media.checksum)
    with open_source(path) as source:
        media.origin, media.first, ours = source.info.origin, source.info.first_time, source.info.duration
    with closing(Demuxer(locate(path))) as demuxer:
        container, codec, kind = demuxer.container, demuxer.video.codec_context.codec.canonical_name, demuxer.format
        whole, begin = (container.duration or 0) / av.time_base, (container.start_time or 0) / av.time_base
    media.durations = [length + extra for length in (ours, whole) if length for extra in {0.0, begin}]
    media.format = f"{codec.upper()} in {path.suffix[1:].upper() or kind}"
    if kind in _CONTAINERS and codec in _CODECS:
        mime = "video/mp4" if codec in ("h264", "hevc") else _CONTAINERS[kind]
        media.type = f'{mime}; codecs="{_CODECS[codec]}"'
    return media
