"""Where frames come from: files, images, pipes, streams and cameras, behind one interface.

Importing this package is cheap. PyAV, NumPy and OpenCV are loaded when a source is opened.
"""

import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Real

from streamdet.errors import StreamdetError
from streamdet.source.address import AnySource, is_named, locate, public_name, source_files
from streamdet.source.base import FALLBACK_RATE, Notice, Source, SourceInfo
from streamdet.source.frame import Frame
from streamdet.source.modes import Mode
from streamdet.source.times import Window, format_time, parse_time
from streamdet.source.urls import hide_passwords

__all__ = [
    "AnySource",
    "Frame",
    "Notice",
    "Source",
    "SourceInfo",
    "format_time",
    "hide_passwords",
    "open_source",
    "parse_time",
    "public_name",
    "source_files",
]

TIMEOUT = 10.0
"""Seconds of silence after which a stream or camera counts as lost."""


def open_source(
    source: AnySource,
    *,
    start: float | None = None,
    end: float | None = None,
    every: float | None = None,
    at: Sequence[float] | None = None,
    timeout: float = TIMEOUT,
    reconnect: float = math.inf,
    threads: int = 0,
    rotate: int | None = None,
    fps: float | None = None,
    bgr: bool = False,
    wait: bool = False,
    ca_file: str | None = None,
    camera_size: str | None = None,
    camera_rate: float | None = None,
    camera_format: str | None = None,
) -> Source:
    """Open a file, a folder or pattern of images, `-`, a URL, a camera or arrays, and decode its first frame.

    Only frames with `start` <= time < `end` are given, and of those the first in each `every` seconds, or the first
    at or after each of the times `at`. A lost live source is tried again for `reconnect` seconds.
    `threads` limits the decoding of files; 0 uses all cores. `rotate` turns the picture clockwise, in degrees.
    `fps` is the rate of arrays or of numbered images, and `bgr` says that arrays are in OpenCV's order.
    With `wait`, a stream that is down is no error: its size is 0 until a `reconnected` notice follows the `lost` one.
    `ca_file` holds the certificates to trust, in place of the system's. The rest choose a camera's mode.
    """
    from streamdet.source.arrays import ArraySource
    from streamdet.source.demux import Demuxer
    from streamdet.source.live import LiveSource
    from streamdet.source.opening import UnreadableError
    from streamdet.source.recorded import RecordedSource
    from streamdet.source.sequence import SequenceSource

    window = Window(start, end, every, at)
    if (rotate := rotate or 0) not in (0, 90, 180, 270):
        raise StreamdetError(f"rotate must be 90, 180 or 270, not {rotate!r}")
    if fps is not None and not (isinstance(fps, Real) and 0 < fps < math.inf):
        raise StreamdetError(f"fps must be a number above 0, not {fps!r}")
    if not is_named(source):
        if not isinstance(source, Iterable) or isinstance(source, bytes):
            raise StreamdetError(f"the source must be a name or an iterable of arrays, not {type(source).__name__}")
        return ArraySource(source, window, float(fps or FALLBACK_RATE), bgr, int(rotate))
    mode = Mode.parse(camera_size, camera_rate, camera_format)
    address = replace(locate(source), rotate=int(rotate), ca_file=ca_file and os.fspath(ca_file), mode=mode)
    if address.kind == "sequence":
        return SequenceSource(address, window, fps and float(fps), threads)
    try:
        demuxer = Demuxer(address, timeout)
    except UnreadableError as error:
        if not (wait and reconnect and error.may_come):
            raise
        return LiveSource(address, timeout, window, reconnect, error.reason)
    try:
        if demuxer.live:
            return LiveSource(address, timeout, window, reconnect, demuxer, wait=wait)
        return RecordedSource(demuxer, window, threads)
    except BaseException:
        demuxer.close()
        raise
