"""Whether a file stops in the middle of something, by the lengths that its own structure states."""

from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

_SEGMENT, _CLUSTER = 0x18538067, 0x1F43B675
_TRANSPORT_PACKETS = ((188, 188), (188, 192), (204, 204))
"""How far from the end the last packet's mark lies, and how far apart the marks are."""
_ASF_DATA = bytes.fromhex("3626b275")


def ends_early(path: Path, format: str) -> bool | None:
    """None if FFmpeg's `format` is not one whose structure is known here."""
    if format not in _CHECKS or not path.is_file():
        return None
    with path.open("rb") as file:
        return _CHECKS[format](file, path.stat().st_size)


def length_without_broken_index(path: Path) -> int | None:
    """Where to cut a fragmented MP4 that stops inside an index, which makes FFmpeg refuse all of it."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        if _read(file, 4, 4) != b"ftyp":
            return None
        kind, start, end = _last_box(file, size := path.stat().st_size)
    return start if kind in (b"moof", b"moov") and end > size else None


def ebml_element(header: bytes) -> tuple[int, int, int, bool] | None:
    """From a Matroska element's first 12 bytes: its id, its header's size, its length, and whether that is known."""
    header = header.ljust(12, b"\x80")
    name_bytes = 9 - header[0].bit_length()
    if name_bytes > 4 or not header[name_bytes]:
        return None
    length_bytes = 9 - header[name_bytes].bit_length()
    unknown = (1 << 7 * length_bytes) - 1
    length = int.from_bytes(header[name_bytes : name_bytes + length_bytes]) & unknown
    return int.from_bytes(header[:name_bytes]), name_bytes + length_bytes, length, length != unknown


def _read(file: BinaryIO, offset: int, size: int) -> bytes:
    file.seek(max(offset, 0))
    return file.read(size)


def _last_box(file: BinaryIO, size: int) -> tuple[bytes, int, int]:
    kind, start, end = b"", 0, 0
    while end + 8 <= size:
        header = _read(file, end, 16)
        length = int.from_bytes(header[:4])
        length = int.from_bytes(header[8:]) if length == 1 else length
        kind, start, end = header[4:8], end, end + length if length >= 8 else size
    return kind, start, end


def _mp4(file: BinaryIO, size: int) -> bool:
    kind, _, end = _last_box(file, size)
    return kind == b"moof" or (end > size and kind in (b"mdat", b"moov"))


def _matroska(file: BinaryIO, size: int) -> bool:
    """A finished file states its length. One that was streamed is walked, down to its blocks if need be."""
    offset = 0
    while offset < size:
        if not (element := ebml_element(_read(file, offset, 12))):
            return False
        name, header_bytes, length, is_known = element
        offset += header_bytes
        if is_known or name not in (_SEGMENT, _CLUSTER):
            offset += length
            if name == _SEGMENT:
                break
    return offset > size


def _avi(file: BinaryIO, size: int) -> bool:
    offset = 0
    while (header := _read(file, offset, 8))[:4] == b"RIFF" and header[4:] != b"\xff" * 4:
        offset += 8 + int.from_bytes(header[4:], "little")
    return offset > size + 8  # some writers count the header too


def _asf(file: BinaryIO, size: int) -> bool:
    start = min(int.from_bytes(_read(file, 16, 8), "little"), size)
    header = _read(file, start, 24)
    return header.startswith(_ASF_DATA) and start + int.from_bytes(header[16:], "little") > size


def _transport_stream(file: BinaryIO, size: int) -> bool:
    marks = (_read(file, size - back, 1) + _read(file, size - back - step, 1) for back, step in _TRANSPORT_PACKETS)
    return b"GG" not in marks


def _program_stream(file: BinaryIO, size: int) -> bool:
    """Follow the packets of the last pack."""
    tail = _read(file, size - (1 << 18), 1 << 18)
    offset = tail.rfind(b"\0\0\1\xba")
    if offset < 0 or offset + 14 > len(tail):
        return offset >= 0
    offset += 14 + (tail[offset + 13] & 7) if tail[offset + 4] >> 6 == 1 else 12  # MPEG-2's header, or MPEG-1's
    while tail[offset : offset + 3] == b"\0\0\1" and tail[offset + 3 : offset + 4] != b"\xb9":
        offset += 6 + int.from_bytes(tail[offset + 4 : offset + 6])
    return offset > len(tail)


def _gif(file: BinaryIO, size: int) -> bool:
    tail = _read(file, size - 64, 64)
    return b"\0;" not in tail and not tail.endswith(b"\0")


def _jpeg(file: BinaryIO, size: int) -> bool:
    """Its end mark must follow the start of the picture itself; a thumbnail before that has its own."""
    offset = 2
    if _read(file, 0, 2) != b"\xff\xd8":
        return False
    while (header := _read(file, offset, 4))[:1] == b"\xff" and header[1:2] != b"\xda":
        offset += 2 + int.from_bytes(header[2:])
    return header[:2] == b"\xff\xda" and b"\xff\xd9" not in file.read()


_CHECKS: dict[str, Callable[[BinaryIO, int], bool]] = {
    "mov": _mp4,
    "matroska": _matroska,
    "avi": _avi,
    "asf": _asf,
    "mpegts": _transport_stream,
    "mpeg": _program_stream,
    "gif": _gif,
    "image2": _jpeg,
}
