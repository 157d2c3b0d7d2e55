"""Telling a source that ended from one that was cut short. FFmpeg reports both as the end."""

from pathlib import Path

from streamdet.source.demux import Demuxer
from streamdet.source.structure import ends_early

_STATES_ITS_DURATION = ("mov", "matroska", "avi", "flv", "asf", "mxf", "hls", "dash", "rm")
"""For other formats FFmpeg works the duration out from what is there, or guesses it."""


def is_cut_short(demuxer: Demuxer) -> bool:
    """Whether a source that has been read to its end promised more."""
    early = ends_early(Path(demuxer.address.target), demuxer.format) if demuxer.address.kind == "file" else None
    if early or demuxer.last_is_cut:
        return True
    size = demuxer.container.size or 0
    if early is False and (demuxer.format == "mov" or size - demuxer.reached_bytes < 2048 + size / 50):
        return False  # all of it was read, so a longer duration only means that the last frame lingers
    stated = (demuxer.container.duration or 0) / 1e6
    if demuxer.format in ("hls", "dash"):
        stated += (demuxer.container.start_time or 0) / 1e6
    return demuxer.format in _STATES_ITS_DURATION and demuxer.reached_seconds < stated - min(0.25 + stated / 100, 1.0)
