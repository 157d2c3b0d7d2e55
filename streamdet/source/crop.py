"""The crop that a container asks for: MP4's clean aperture, or Matroska's PixelCrop.

FFmpeg reads it and leaves it to the player, but PyAV does not show it. So FFmpeg writes the stream's description as a
Matroska header in memory, and the crop is read from that.
"""

import io
from collections.abc import Iterator

import av
from av.video.stream import VideoStream

from streamdet.source.structure import ebml_element

_DOWN_TO_VIDEO = (0x18538067, 0x1654AE6B, 0xAE, 0xE0)
"""Segment, Tracks, TrackEntry, Video."""
_LEFT, _TOP, _RIGHT, _BOTTOM = 0x54CC, 0x54BB, 0x54DD, 0x54AA


def container_crop(video: VideoStream) -> tuple[int, int, int, int]:
    """Pixels to take off the left, top, right and bottom."""
    header = io.BytesIO()
    try:
        with av.open(header, "w", format="matroska", container_options={"allow_raw_vfw": "1"}) as container:
            container.add_stream_from_template(video, opaque=True)
            container.start_encoding()
    except (av.FFmpegError, ValueError):  # a codec that Matroska cannot hold
        return 0, 0, 0, 0
    values = dict(_values(header.getvalue()))
    return values.get(_LEFT, 0), values.get(_TOP, 0), values.get(_RIGHT, 0), values.get(_BOTTOM, 0)


def _values(header: bytes) -> Iterator[tuple[int, int]]:
    offset = 0
    while offset < len(header) and (element := ebml_element(header[offset : offset + 12])):
        name, header_bytes, length, _ = element
        offset += header_bytes
        if name not in _DOWN_TO_VIDEO:
            yield name, int.from_bytes(header[offset : offset + min(length, 8)])
            offset += length
