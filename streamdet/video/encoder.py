"""The picture's encoder, and timestamps for its packets that MP4 can hold at any frame rate, however uneven.

MP4 stores the steps between times of decoding, and takes a track's length from them. Those that x264 gives lag by two
frames, so a pause near either end would make the track too long, or cut off its last frames. Here they lag by a fixed
time instead. That holds because no frames are reordered across a pause. Nor are they at the very end, as the muxer
takes the length from its last fragment alone.
"""

from collections import deque
from fractions import Fraction

import av
from av.container import OutputContainer
from av.video.frame import PictureType

from streamdet.source.display import Display
from streamdet.source.pixels import LIMITED
from streamdet.video.formats import Format

TICKS = 120_000
"""The output's clock, in ticks a second. A frame at any common rate, NTSC's included, is a whole number of them."""
_REORDER_DEPTH = 2


def add_video(
    container: OutputContainer, codec: str, options: dict[str, str], fps: float, first: Display
) -> av.VideoStream:
    """A stream for pictures that are shown like the first."""
    stream = container.add_stream(codec, Fraction(fps).limit_denominator(1001) or 1, options)
    assert isinstance(stream, av.VideoStream)
    context = stream.codec_context
    context.width, context.height = (side + side % 2 for side in (first.width, first.height))
    context.time_base = stream.time_base = Fraction(1, TICKS)
    context.sample_aspect_ratio = Fraction(1)
    context.thread_type, context.thread_count = "FRAME", 0
    context.color_range, context.colorspace = LIMITED, first.matrix
    context.color_primaries, context.color_trc = first.primaries, first.transfer
    return stream


class Encoder:
    def __init__(self, container: OutputContainer, format: Format, quality: int, fps: float, first: Display) -> None:
        self.stream = add_video(container, format.video_codec, format.video_options(quality), fps, first)
        self._max_step = round(1.5 * TICKS / max(fps, 1)) if format.video_codec == "libx264" else 0
        """A longer step from one frame to the next is a pause."""
        self._held: deque[av.VideoFrame] = deque()
        self._spans: deque[tuple[int, int]] = deque()
        """The time and duration of each frame in the encoder, in the order in which they are shown."""

    def encode(self, picture: av.VideoFrame, time: float) -> list[av.Packet]:
        """The packets that are ready. Two pictures are held back, to see whether a pause or the end follows."""
        picture.pts = max(round(time * TICKS), (self._held[-1].pts or 0) + 1 if self._held else 0)
        picture.time_base = Fraction(1, TICKS)
        self._held.append(picture)
        return self._send() if len(self._held) > 2 else []

    def finish(self, end: float) -> list[av.Packet]:
        packets = []
        while self._held:
            self._held[0].pict_type = PictureType.P if self._max_step else PictureType.NONE
            packets += self._send(round(end * TICKS))
        return packets + self._stamp(self.stream.encode(None))

    def _send(self, end: int = 0) -> list[av.Packet]:
        picture = self._held.popleft()
        pts = picture.pts or 0
        step = ((self._held[0].pts or 0) if self._held else end) - pts
        self._spans.append((pts, max(step, 1)))
        if 0 < self._max_step < step:
            picture.pict_type = PictureType.P
        return self._stamp(self.stream.encode(picture))

    def _stamp(self, packets: list[av.Packet]) -> list[av.Packet]:
        for packet in packets:
            time, packet.duration = self._spans.popleft()
            packet.dts = time - _REORDER_DEPTH * self._max_step
        return packets
