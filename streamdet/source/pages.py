"""Image files that hold several pictures, of which FFmpeg would give one or none without a word."""

import struct

_SUBFILE_TYPE, _THUMBNAIL_OR_MASK = 254, 0b101


def why_not_whole(content: memoryview, codec: str) -> str | None:
    """The reason to refuse an image file with this content, if there is one."""
    if codec == "tiff" and (pages := _tiff_pages(content)) > 1:
        return f"it has {pages} pages, and only one picture is read from a file; save the pages to a folder"
    if codec == "webp" and content[12:16] == b"VP8X" and len(content) > 20 and content[20] & 2:
        return "it is an animated WebP, which this FFmpeg cannot decode; convert it to a video, a GIF or a PNG"
    return None


def _tiff_pages(content: memoryview) -> int:
    order, pages, seen = "<" if content[:2] == b"II" else ">", 0, {0}
    try:
        (offset,) = struct.unpack_from(order + "I", content, 4)
        while offset not in seen:
            seen.add(offset)
            count, first_tag, _, _, value = struct.unpack_from(order + "HHHII", content, offset)  # tags are in order
            pages += not (first_tag == _SUBFILE_TYPE and value & _THUMBNAIL_OR_MASK)
            (offset,) = struct.unpack_from(order + "I", content, offset + 2 + 12 * count)
    except struct.error:  # it is damaged, which the decoder will say
        pass
    return pages
