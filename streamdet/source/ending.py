"""Telling a file that ended from one that was cut short. FFmpeg reports both as the end."""

from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from streamdet.source.demux import Demuxer

_STATES_ITS_DURATION = ("mov", "matroska", "avi", "flv", "asf", "mxf", "hls", "dash", "rm")
"""For other formats FFmpeg works the duration out from what is there, or guesses it."""
_SEGMENT, _CLUSTER = 0x18538067, 0x1F43B675


def is_cut_short(demuxer: Demuxer) -> bool:
    """Whether a source that has been read to its end promised more."""
    if demuxer.last_is_cut:
        return True
    if demuxer.address.kind == "file" and (ends_early := _STRUCTURES.get(demuxer.format)):
        path = Path(demuxer.address.target)
        size = demuxer.container.size or 0
        if path.is_file():
            with path.open("rb") as file:
                if ends_early(file, size):
                    return True
        if size - demuxer.reached_bytes < 2048 + size / 50 or demuxer.format == "mov":
            return False  # all of it was read, so a longer duration only means that the last frame lingers
    stated = (demuxer.container.duration or 0) / 1e6
    if demuxer.format in ("hls", "dash"):
        stated += (demuxer.container.start_time or 0) / 1e6
    return demuxer.format in _STATES_ITS_DURATION and demuxer.reached_seconds < stated - min(0.25 + stated / 100, 1.0)


def _read(file: BinaryIO, offset: int, size: int) -> bytes:
    file.seek(max(offset, 0))
    return file.read(size)


def _boxes_end_early(file: BinaryIO, size: int) -> bool:
    offset, kind = 0, b""
    while offset + 8 <= size:
        header = _read(file, offset, 16)
        length, kind = int.from_bytes(header[:4]), header[4:8]
        length = int.from_bytes(header[8:]) if length == 1 else length
        if length < 8:  # it runs to the end, whatever that is
            return False
        offset += length
    return kind == b"moof" or (offset > size and kind in (b"mdat", b"moov"))


def _elements_end_early(file: BinaryIO, size: int) -> bool:
    """A finished Matroska file states its length. One that was streamed is walked, down to its blocks if need be."""
    offset = 0
    while offset < size:
        header = _read(file, offset, 12).ljust(12, b"\x80")
        name_bytes = 9 - header[0].bit_length()
        if name_bytes > 4 or not header[name_bytes]:
            return False
        length_bytes = 9 - header[name_bytes].bit_length()
        name, unknown = int.from_bytes(header[:name_bytes]), (1 << 7 * length_bytes) - 1
        length = int.from_bytes(header[name_bytes : name_bytes + length_bytes]) & unknown
        offset += name_bytes + length_bytes
        if length != unknown or name not in (_SEGMENT, _CLUSTER):
            offset += length
            if name == _SEGMENT:
                break
    return offset > size


def _chunks_end_early(file: BinaryIO, size: int) -> bool:
    offset = 0
    while (header := _read(file, offset, 8))[:4] == b"RIFF" and header[4:] != b"\xff" * 4:
        offset += 8 + int.from_bytes(header[4:], "little")
    return offset > size + 8  # some writers count the header too


def _transport_ends_early(file: BinaryIO, size: int) -> bool:
    """Its packets have one of three fixed lengths, and begin with a G."""
    return not any(_read(file, size - back, 1) == _read(file, size - back - step, 1) == b"G" for back, step in _PACKETS)


def _gif_ends_early(file: BinaryIO, size: int) -> bool:
    return not _read(file, size - 64, 64).rstrip(b"\0\r\n").endswith(b";") and _read(file, size - 1, 1) != b"\0"


_PACKETS = ((188, 188), (188, 192), (204, 204))
_STRUCTURES: dict[str, Callable[[BinaryIO, int], bool]] = {
    "mov": _boxes_end_early,
    "matroska": _elements_end_early,
    "avi": _chunks_end_early,
    "mpegts": _transport_ends_early,
    "gif": _gif_ends_early,
}
