"""From packets to frames that know their position and their time.

Note [Counting frames]
A frame's index is its position in the whole source, whether or not the frames before it were decoded. With a variable
rate it cannot be had from the time, so packets are counted. Each packet's timestamp goes into a heap, and when a
frame comes out, those with earlier stamps are the frames that were passed over. That needs one packet for each frame
and true timestamps, which the first few frames put to the test. A stream that fails it, such as raw H.264 or one
that stores fields apart, is always decoded in full, and its frames are counted as they come out.
"""

import heapq
import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

import av

from streamdet.limits import MAX_PIXELS
from streamdet.source import bitstream
from streamdet.source.base import FALLBACK_RATE
from streamdet.source.demux import Demuxer
from streamdet.source.display import Displays, Presentation
from streamdet.source.frame import Frame
from streamdet.source.pages import why_not_whole

_MAX_RATE = 500
"""A stated rate above this is only the resolution of the container's clock."""
_MAX_STEP = 1e6
"""Seconds between two frames. A timestamp that leaps farther, or farther than the source lasts, is damaged."""
_CAN_SKIP_NONREF = ("h264", "mpeg1video", "mpeg2video")
"""Codecs in which no frame ever depends on one that the decoder calls unreferenced."""
_WITH_ALPHA = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
"""Decoders that read a WebM's transparency, which FFmpeg's own ignore."""


class Decoder:
    """Decodes one connection's video. `begin` comes first, and settles how frames are timed and counted."""

    def __init__(self, demuxer: Demuxer, threads: int = 0) -> None:
        self._demuxer = demuxer
        self.context = context = demuxer.video.codec_context
        self._codec = context.name
        if self._codec in _WITH_ALPHA and ("alpha_mode", "1") in (
            (k.lower(), v) for k, v in demuxer.video.metadata.items()
        ):
            self.context = context = av.CodecContext.create(_WITH_ALPHA[self._codec], "r")  # type: ignore[assignment]
        context.thread_type = "SLICE" if demuxer.live else "AUTO"  # threads by frame each hold one frame back
        context.thread_count = threads
        self.options = {"max_pixels": str(2 * MAX_PIXELS)}
        context.options = dict(self.options)
        if demuxer.live and context.name == "libdav1d":
            context.options["max_frame_delay"] = "1"
        self.tick = float(demuxer.video.time_base or 0)
        self.faults = 0
        self.next_index = 0
        self.warning: str | None = None
        self.countable = True
        """See Note [Counting frames]."""
        self._waiting: list[int] = []
        self._skips_nonref = False
        self.guessed = demuxer.guessed
        self.last_time = -math.inf
        self._shift = 0.0
        self._stuck = False
        self._last_stamp: int | None = None
        whole = 0 if demuxer.live else (demuxer.container.duration or 0) / 1e6
        self.max_step = min(whole + 60 if whole > 0 else math.inf, _MAX_STEP)

    def begin(self, packets: Iterator[av.Packet], count: int) -> list[Frame]:
        """Decode the first `count` frames, or fewer if there are no more."""
        pictures: list[av.VideoFrame] = []
        starts_whole = None
        for packet in packets:
            if starts_whole is None:
                starts_whole = packet.is_keyframe
                if reason := why_not_whole(memoryview(packet), self._codec):
                    raise self._demuxer.refusal(reason)
            self._expect(packet)
            started = bool(pictures)
            pictures += self._decode(packet)
            if not started and not starts_whole:
                self.faults = 0  # a recording may begin anywhere
            if len(pictures) >= count:
                break
        else:
            pictures += self._drain()
        if not pictures:
            raise self._demuxer.refusal(self._demuxer.failure or "no frame of its video can be decoded")
        self._study(pictures)
        if alpha := self._demuxer.alpha:
            if len(pictures) > 1:
                raise self._demuxer.refusal("it is an animated AVIF with transparency, which is not supported")
            self.displays.mask = self._mask(alpha)
        return [self._frame(picture) for picture in pictures]

    def feed(self, packet: av.Packet, *, wanted: bool = True) -> list[Frame]:
        """The frames that are ready after this packet. One that is not `wanted` is decoded only if others need it."""
        if self.countable:
            self._expect(packet)
        if self._skips_nonref == wanted and self._codec in _CAN_SKIP_NONREF:
            self._skips_nonref = not wanted
            self.context.skip_frame = "DEFAULT" if wanted else "NONREF"
        return [self._frame(picture) for picture in self._decode(packet)]

    def skip(self, packet: av.Packet) -> None:
        """Count a packet without decoding it."""
        self._expect(packet)

    def drain(self) -> list[Frame]:
        """The frames that are still held. Decoding can go on from any keyframe."""
        frames = [self._frame(picture) for picture in self._drain()]
        self.next_index += len(self._waiting)
        self._waiting.clear()
        return frames

    def is_shown(self, packet: av.Packet) -> bool:
        return bitstream.is_shown(packet, self._codec)

    def can_begin_at(self, packet: av.Packet) -> bool:
        return bitstream.stands_alone(packet, self.context)

    def time_of(self, stamp: int) -> float:
        return (stamp - self.first_stamp) * self.tick + self._shift

    def _expect(self, packet: av.Packet) -> None:
        if packet.pts is not None and self.is_shown(packet):
            heapq.heappush(self._waiting, packet.pts)

    def _decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        try:
            return self.context.decode(packet)
        except av.FFmpegError as error:
            self.faults += 1
            if isinstance(error, av.BlockingIOError):  # after faults in a row it can neither take nor give
                self.context.flush_buffers()
            return []

    def _mask(self, alpha: av.VideoStream) -> av.VideoFrame:
        with suppress(av.FFmpegError):
            for packet in [*self._demuxer.alpha_packets, None]:
                if masks := alpha.codec_context.decode(packet):
                    return masks[0]
        raise self._demuxer.refusal("its transparency cannot be decoded")

    def _drain(self) -> list[av.VideoFrame]:
        pictures = self._decode(None)
        self.context.flush_buffers()
        return pictures

    def _study(self, pictures: list[av.VideoFrame]) -> None:
        demuxer, first = self._demuxer, pictures[0]
        stamps = [picture.pts for picture in pictures if picture.pts is not None]
        in_order = len(stamps) == len(pictures) and all(a < b for a, b in pairwise(stamps))
        # AVI stores only the times of decoding, and what FFmpeg makes of them is wrong where frames are reordered.
        self._by_dts = demuxer.format == "avi" and self.context.has_b_frames and first.dts is not None
        self._timed = bool(stamps) and (len(stamps) == 1 or min(stamps) < max(stamps))
        self.first_stamp = (first.dts if self._by_dts else first.best_effort_timestamp) or 0
        self.first_time = demuxer.lead(stamps[0] * self.tick) if stamps and self._timed else 0.0
        self.origin = (stamps[0] if stamps else 0) * self.tick - self.first_time
        """What the container's clock reads at time 0."""
        self._shift = self.first_time

        self._waiting = sorted(stamp for stamp in self._waiting if stamps and stamp >= stamps[0])
        sent = self._waiting[: len(stamps)]
        self.countable = in_order and not self._by_dts and (sent == stamps or self.faults > 0)
        if not self.countable:
            self._waiting.clear()

        stream = demuxer.video
        average, nominal = float(stream.average_rate or 0), float(stream.guessed_rate or 0)
        if not self._timed:
            rates = [float(self.context.framerate or 0), average if stamps else 0]
        else:
            measured = (len(stamps) - 1) / ((max(stamps) - min(stamps)) * self.tick or 1)
            rates = [nominal if abs(nominal - average) < 0.05 * average else average, nominal, measured]
        self.rate = next((rate for rate in rates if 0 < rate <= _MAX_RATE), 0) or FALLBACK_RATE
        if not self._timed and self.rate not in rates and len(pictures) > 1:
            self.warning = f"{demuxer.address.name} has no usable timestamps or frame rate; assuming {self.rate:g} fps"
        stated = Presentation(demuxer.crop, float(stream.sample_aspect_ratio or 0), rotate=demuxer.address.rotate)
        self.displays = Displays(self.context, stated._replace(unused_alpha=demuxer.is_capture))

    def _frame(self, picture: av.VideoFrame) -> Frame:
        self.faults += picture.is_corrupt
        waiting, pts = self._waiting, picture.pts
        if pts in self.guessed:
            pts = picture.pts = min((stamp for stamp in waiting if stamp in self.guessed), default=pts)
        while waiting and pts is not None and waiting[0] <= pts and heapq.heappop(waiting) < pts:
            self.next_index += 1
        display = self.displays.of(picture, self.context)
        duration = (picture.duration * self.tick if self._timed else 0) or 1 / self.rate
        self.next_index += 1
        return Frame(self.next_index - 1, self._time(picture), duration, picture, display)

    def _time(self, picture: av.VideoFrame) -> float:
        """The frame's own time if it has one that moves forward, and otherwise the best that does."""
        if not self._timed:
            return (self.next_index - 1) / self.rate
        stamp, last = picture.dts if self._by_dts else picture.best_effort_timestamp, self.last_time
        if self.countable and picture.pts is not None:
            stamp = picture.pts
        time = math.inf if stamp is None else self.time_of(stamp)
        if time > max(last, self.first_time) + self.max_step:  # absent, or damaged
            time = max(last + 1 / self.rate, self.first_time)
        stuck = time <= last
        has_stopped = self._stuck and stamp == self._last_stamp
        if stuck and (has_stopped or time < last - 1):  # or it has started anew
            self._shift += last + 1 / self.rate - time
            time = last + 1 / self.rate
        elif stuck:
            time = last + 0.001
        self._stuck, self.last_time, self._last_stamp = stuck, time, stamp
        return time
