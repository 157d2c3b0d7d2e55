"""Where frames come from: files, images, pipes, streams and cameras, behind one interface.

Importing this package is cheap. PyAV, NumPy and OpenCV are loaded when a source is opened.
"""

import math
import os
from collections.abc import Sequence

from streamdet.source.address import hide_passwords, locate, public_name, source_files
from streamdet.source.base import Notice, Source, SourceInfo
from streamdet.source.frame import Frame
from streamdet.source.times import Window, format_time, parse_time

__all__ = [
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
    source: str | int | os.PathLike[str],
    *,
    start: float | None = None,
    end: float | None = None,
    every: float | None = None,
    at: Sequence[float] | None = None,
    timeout: float = TIMEOUT,
    reconnect: float = math.inf,
    threads: int = 0,
) -> Source:
    """Open a file, a folder or pattern of images, `-`, a URL or a camera, and decode its first frame.

    Only frames with `start` <= time < `end` are given, and of those the first in each `every` seconds, or the first
    at or after each of the times `at`. A lost live source is tried again for `reconnect` seconds.
    `threads` limits the decoder of a file; 0 uses all cores.
    """
    from streamdet.source.demux import Demuxer
    from streamdet.source.live import LiveSource
    from streamdet.source.recorded import RecordedSource
    from streamdet.source.sequence import SequenceSource

    window = Window(start, end, every, at)
    address = locate(source)
    if address.kind == "sequence":
        return SequenceSource(address, window)
    demuxer = Demuxer(address, timeout)
    try:
        return LiveSource(demuxer, window, reconnect) if demuxer.live else RecordedSource(demuxer, window, threads)
    except BaseException:
        demuxer.close()
        raise
