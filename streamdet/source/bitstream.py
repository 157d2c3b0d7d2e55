"""Two things about a packet that its container does not say, and the first bytes of its content do."""

import re
from collections.abc import Iterator

import av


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
    for header, first, *_ in (unit for unit in _units(memoryview(packet), context.extradata) if len(unit) > 1):
        if header & 0x1F in (1, 5):  # a slice, or one of an IDR picture
            return header & 0x1F == 5 or first >> 4 == 0b1011 or first == 0b10001000  # the two codes for type I
    return False


def _units(content: memoryview, extradata: bytes | None) -> Iterator[bytes]:
    """The first two bytes of each H.264 unit, which follows its length in MP4 and MKV, and a start code elsewhere."""
    if extradata and len(extradata) > 4 and extradata[0] == 1:
        offset, width = 0, (extradata[4] & 3) + 1
        while offset < len(content):
            yield bytes(content[offset + width : offset + width + 2])
            offset += width + int.from_bytes(content[offset : offset + width])
    else:
        yield from (code[1] for code in re.finditer(rb"\x00\x00\x01(..)", content, re.DOTALL))
