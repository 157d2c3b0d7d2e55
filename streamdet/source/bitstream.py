"""What a packet's container does not say about it, and the first bytes of its content do."""

import re
from collections.abc import Iterator

import av

_HEAD = 1 << 14  # bytes of a packet in which its first slice begins
_DISPLAY_ORIENTATION = 47  # a type of SEI message
_SEI_MESSAGE = re.compile(rb"(\xff*.)(\xff*.)", re.DOTALL)  # its type and its size


def is_shown(packet: av.Packet, codec: str) -> bool:
    """Whether the packet stands for a frame. An edit list hides some, and VP8 and VP9 have hidden references."""
    if packet.is_discard:
        return False
    if codec not in ("vp8", "vp9"):
        return True
    content = memoryview(packet)
    if codec == "vp8":
        return bool(content[0] & 0x10)
    flags = content[0] << (content[0] & 0x30 == 0x30)  # profile 3 has one more bit
    return bool(flags & 0x0A) or content[-1] & 0xE0 == 0xC0  # shown, shown again, or bundled with one that is


def stands_alone(packet: av.Packet, context: av.CodecContext) -> bool:
    """Whether decoding can begin here. H.264 also calls it a keyframe where a gradual refresh of the picture begins."""
    if not packet.is_keyframe or context.name != "h264":
        return packet.is_keyframe
    for header, first, *_ in (unit[:2] for unit in _units(memoryview(packet), _length_bytes(context))):
        if header & 0x1F in (1, 5):  # a slice, or one of an IDR picture
            return header & 0x1F == 5 or first >> 4 == 0b1011 or first == 0b10001000  # the two codes for type I
    return False


def is_recovery_point(packet: av.Packet, context: av.CodecContext) -> bool:
    """Whether a keyframe is H.264's but no IDR picture, so that later frames may still mention those before it."""
    units = _units(memoryview(packet), _length_bytes(context))
    return context.name == "h264" and all(unit[0] & 0x1F != 5 for unit in units)


class Headers:
    """Reads what comes before the picture in each of a stream's packets, in order."""

    def __init__(self, context: av.CodecContext) -> None:
        self._codec, self._extradata, self._length_bytes = (
            context.name,
            context.extradata or b"",
            _length_bytes(context),
        )
        self._in_band = False  # whether there have been parameter sets that the stream's header lacks
        self.top_layer = 0
        """The highest temporal layer so far."""
        self.have_state = False
        """Whether there has been something that holds past keyframes, which a new decoder would not know."""

    def layer(self, packet: av.Packet, reordered: bool) -> int | None:
        """The packet's temporal layer, if no frame of that layer or a lower one needs it."""
        self.have_state |= packet.has_sidedata("new_extradata")
        if self._codec not in ("h264", "hevc"):
            return 0 if reordered and self._codec.startswith("mpeg") else None
        hevc, only_picture = self._codec == "hevc", True
        for unit in _units(memoryview(packet), self._length_bytes):
            kind = unit[0] >> 1 & 0x3F if hevc else unit[0] & 0x1F
            if kind < 32 if hevc else 1 <= kind <= 5:  # a slice
                layer = (unit[1] & 7) - 1 if hevc else 0
                self.top_layer = max(self.top_layer, layer)
                unreferenced = kind < 16 and not kind % 2 if hevc else not unit[0] & 0x60
                return layer if unreferenced and only_picture else None
            if kind in ((32, 33, 34) if hevc else (7, 8)):
                only_picture = False
                self._in_band |= bytes(unit).rstrip(b"\0") not in self._extradata
            elif kind == (39 if hevc else 6):
                self.have_state |= _DISPLAY_ORIENTATION in _sei_types(bytes(unit[1 + hevc :]))
        return None

    def are_complete(self, keyframe: av.Packet) -> bool:
        """Whether a new decoder would have the right parameter sets for the next packet."""
        units = _units(memoryview(keyframe), self._length_bytes)
        is_sps = ((unit[0] >> 1 & 0x3F == 33 if self._codec == "hevc" else unit[0] & 0x1F == 7) for unit in units)
        return not self._in_band or any(is_sps)


def _sei_types(unit: bytes) -> Iterator[int]:
    unit, offset = unit.replace(b"\0\0\3", b"\0\0"), 0
    while message := _SEI_MESSAGE.match(unit, offset):
        yield sum(message[1])
        offset = message.end() + sum(message[2])


def _length_bytes(context: av.CodecContext) -> int:
    """The size of the length before each NAL unit in MP4 and MKV, or 0 where start codes are used."""
    extradata, place = context.extradata or b"", 21 if context.name == "hevc" else 4
    return (extradata[place] & 3) + 1 if len(extradata) > place and extradata[0] == 1 else 0


def _units(content: memoryview, length_bytes: int) -> Iterator[bytes | memoryview]:
    """A packet's NAL units, as far as the start of its first slice at least."""
    if not length_bytes:
        yield from (unit for unit in bytes(content[:_HEAD]).split(b"\0\0\1")[1:] if len(unit) > 1)
        return
    offset = 0
    while (start := offset + length_bytes) < len(content):
        offset = start + int.from_bytes(content[offset:start])
        if len(unit := content[start:offset]) > 1:
            yield unit
