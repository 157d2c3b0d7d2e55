"""Choosing a container's streams, and reading their packets through faults."""

import errno
import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, cast

import av
from av.audio.stream import AudioStream
from av.format import Flags
from av.stream import Discard, Disposition
from av.video.stream import VideoStream

from streamdet.errors import StreamdetError
from streamdet.limits import check_frame_size
from streamdet.source.address import Address
from streamdet.source.clock import Joiner, without_strays
from streamdet.source.crop import container_crop
from streamdet.source.opening import Opened, UnreadableError
from streamdet.source.pipe import Pipe

_TEXT_ART = ("tty", "bin", "xbin", "adf", "idf")
"""FFmpeg offers to show text files as video."""
_MAX_GAP = 10.0
"""In formats whose clock may jump, a longer silence is taken for a jump, as FFmpeg takes it."""
_MAX_LEAD = 60.0
"""In such formats, sound that starts longer before the picture is on another clock."""
_PRIMING = 0.03
"""Sound that starts no longer before the picture is only its encoder's warm-up, and does not move time 0."""
_MAX_FAULTS_IN_A_ROW = 1000
_MIN_FRAMES = 10
"""A track with fewer, beside a longer one, holds stills, as in a phone's motion photo."""


class Demuxer:
    """One connection to a source."""

    def __init__(self, address: Address, timeout: float = math.inf) -> None:
        self.address = address
        is_playlist = ".m3u8" in address.target.lower()  # which is silent for a whole segment at a time
        self.timeout = math.inf if address.kind not in ("url", "camera") else 3 * timeout if is_playlist else timeout
        self.video_packets = self.damaged = 0
        self.failure: str | None = None
        """Why reading ended before the end, if it did."""
        self.last_is_cut = False
        """Whether the latest packet, of any stream, was short."""
        self.reached_seconds = -math.inf
        self.reached_bytes = 0
        self.early: deque[tuple[float, av.Packet]] = deque(maxlen=10_000)
        self.on_packet: Callable[[float, av.Packet], None] = lambda *timed: self.early.append(timed)
        """Takes each packet of picture and sound, after its time on the container's clock."""
        self.guessed: set[int] = set()
        """Timestamps of video that belong to the packets that have them, but perhaps in another order."""
        self.alpha_packets: list[av.Packet] = []
        self._demuxing: Any = None
        self.opened = time.monotonic()
        self._input = Opened(address, self.timeout)
        self.container = self._input.container
        try:
            self.format = self.container.format.name.partition(",")[0]
            self.video = self._choose_video()
            titles = {stream.metadata.get("title"): stream for stream in self.container.streams.video}
            self.alpha = titles.get("Alpha") if "Color" in titles and self.format == "mov" else None
            """An AVIF image's transparency, which is a picture of its own."""
            self.audio, self.unreadable_audio = self._choose_audio()
        except BaseException:
            self.close()
            raise
        self.live = self._is_live()
        if self.live and self._input.client:
            self._input.client.missing = 0  # a broadcast's playlist may begin with gaps
        self.crop = container_crop(self.video) if self.format in ("mov", "matroska") else (0, 0, 0, 0)
        self.is_capture = address.kind == "camera" or self.format == "avi"
        self._ticks = {stream.index: float(stream.time_base or 0) for stream in (self.video, *self.audio)}
        self._joiner = None
        if self.live or self.format == "flv" or self.has(Flags.ts_discont):
            max_gap = max(self.timeout if self.live else math.inf if self.format == "flv" else 0, _MAX_GAP)
            self._joiner = Joiner(self._ticks, self.video.index, max_gap, self.live)

    def packets(self) -> Iterator[av.Packet]:
        """The video packets from here on, with their timestamps repaired. They and the sound also go to `on_packet`."""
        video, packets, seen = self.video.index, self._account(self._read()), time.monotonic()
        heard: dict[int, float] = {}  # the last stated time of each sound track
        if not self.live and self.format != "avi":  # which has no timestamps
            depths = dict.fromkeys(self._ticks, 0) | {video: self.video.codec_context.reorder_depth}
            packets = without_strays(packets, depths, self.guessed)
        for packet in self._joiner.join(packets) if self._joiner else packets:
            index = packet.stream_index
            pts = packet.pts if packet.pts is not None else packet.dts
            if pts is not None:
                tick = self._ticks.get(index) or float(packet.time_base or 0)
                self.reached_seconds = max(self.reached_seconds, (pts + (packet.duration or 0)) * tick)
                if index in self._ticks:
                    self.on_packet(pts * tick, packet)
                    if index != video:
                        heard[index] = pts * tick
            elif index in heard:  # after a change of codec, FFmpeg may not know how long each packet is
                self.on_packet(heard[index], packet)
            if index == video:
                self.damaged += packet.is_corrupt
                self.video_packets += 1
                yield packet
                seen = time.monotonic()
            elif self.alpha and index == self.alpha.index:
                self.alpha_packets.append(packet)
            elif self.live and time.monotonic() - seen > self.timeout:
                self.failure = f"only sound came for {self.timeout:g} s"
                return

    def lead(self, first_frame: float) -> float:
        """What a player's clock reads at the first frame, which is at `first_frame` on the container's."""
        if self.live or self.format == "avi":
            return 0.0
        streams = (self.video, *self.audio)
        starts = [each.start_time * self._ticks[each.index] for each in streams if each.start_time is not None]
        zero = min([first_frame, *(start for start in starts if not self._joiner or first_frame - start < _MAX_LEAD)])
        if self.format in ("mov", "matroska") and (zero < 0 or (self.audio and zero < 1)):
            zero = 0.0
        return first_frame - zero if first_frame - zero > _PRIMING else 0.0

    @property
    def timecode(self) -> str | None:
        """The first frame's, if the source states one."""
        tags = chain(self.video.metadata.items(), self.container.metadata.items())
        tags = chain(tags, *(stream.metadata.items() for stream in self.container.streams))
        return next((value for key, value in tags if key.lower() == "timecode"), None)

    def has(self, flag: Flags) -> bool:
        """Whether the format has this property."""
        return bool(self.container.format.flags & cast(int, flag.value))

    def ignore_sound(self) -> None:
        if self.format == "mov" and self.address.kind == "file":  # elsewhere it helps to follow the clock or the end
            for stream in self.audio:
                stream.discard = Discard.all

    def interrupt(self) -> None:
        if isinstance(self._input.file, Pipe):
            self._input.file.stopped = True

    def close(self) -> None:
        if self._demuxing:
            self._demuxing.close()  # it holds a packet, which may lie in a camera's buffer
        self._input.close()

    def refusal(self, reason: str) -> UnreadableError:
        return UnreadableError(self.address.name, reason, may_come=bool(self.failure) and self.live)

    def _choose_video(self) -> VideoStream:
        streams = self.container.streams
        extras = Disposition.attached_pic | Disposition.timed_thumbnails
        videos = [stream for stream in streams.video if not stream.disposition & extras]
        if not videos or self.format in _TEXT_ART:
            raise self.refusal("there is no video in it")
        if self.format == "mov" and sum(bool(stream.disposition & Disposition.dependent) for stream in videos) > 1:
            raise self.refusal("it is an image stored in tiles, which is not supported; convert it to JPEG")
        videos = [stream for stream in videos if stream.codec_context]
        if not videos:
            raise self.refusal("there is no decoder for its video")
        most = max(stream.frames for stream in videos)
        moving = [stream for stream in videos if not 0 < stream.frames < min(most, _MIN_FRAMES)]
        video = max(moving, key=lambda s: (s.frames != 1, bool(s.disposition & Disposition.default), _area(s)))
        try:
            check_frame_size(video.codec_context.width, video.codec_context.height)
        except StreamdetError as error:
            raise self.refusal(str(error)) from None
        return video

    def _choose_audio(self) -> tuple[list[AudioStream], int]:
        streams = list(self.container.streams.audio)
        if self.format in ("hls", "dash"):  # the same programme comes at several qualities; fetch only one
            variant = self.video.metadata.get("variant_bitrate")
            streams = [s for s in streams if s.metadata.get("variant_bitrate") == variant] or streams[:1]
            for stream in self.container.streams:
                if stream is not self.video and stream not in streams:
                    stream.discard = Discard.all
        known = [s for s in streams if s.codec_context and s.codec_context.sample_rate and s.codec_context.channels]
        return known, len(streams) - len(known)

    def _is_live(self) -> bool:
        if self.address.kind != "url":
            return self.address.kind == "camera"
        has_end = bool(self.container.duration and self.container.duration > 0)
        if self.format in ("hls", "dash", "rtsp"):
            return not has_end
        is_image = self.format == "image2" or self.format.endswith("_pipe")
        return not (self.address.target.startswith(("http", "ftp")) and (has_end or self._has_size() or is_image))

    def _has_size(self) -> bool:
        return 0 < (self.container.size or 0) < 2**62

    def _account(self, packets: Iterator[av.Packet]) -> Iterator[av.Packet]:
        for packet in packets:
            self.last_is_cut = packet.is_corrupt
            if (position := packet.pos) is not None:
                if self.format in ("matroska", "flv") and not self.live and 0 < self.reached_bytes < position - 1024:
                    self.damaged += 1  # these pass over what they cannot parse without a word
                self.reached_bytes = max(self.reached_bytes, position + packet.size)
            yield packet

    def _read(self) -> Iterator[av.Packet]:
        faults, heard = 0, time.monotonic()
        while True:
            try:
                self._demuxing = self.container.demux()
                for packet in map(_detached, self._demuxing) if self.format == "v4l2" else self._demuxing:
                    if self._input.client and self._is_client_lost():
                        return
                    if packet.size:
                        yield packet
                        faults, heard = 0, time.monotonic()
                    elif packet.dts is None and packet.pts is None:
                        break
                if not self._is_client_lost() and time.monotonic() - heard >= self.timeout:
                    self.failure = f"nothing came for {self.timeout:g} s"
                return
            except av.FFmpegError as error:
                if isinstance(error, av.BlockingIOError) and time.monotonic() - heard < self.timeout:
                    time.sleep(0.002)  # a camera that has no frame yet
                    continue
                if self._is_client_lost():
                    return
                if error.errno == errno.EIO and self.address.kind == "url" and not self.live and not self._has_size():
                    return  # a server that states no length ends a file by hanging up
                faults += 1
                hopeless = faults > _MAX_FAULTS_IN_A_ROW or time.monotonic() - heard >= self.timeout
                if hopeless or not isinstance(error, av.InvalidDataError):
                    self.failure = self._input.explain(error, heard)
                    return
                self.damaged += faults == 1
                self.last_is_cut = True

    def _is_client_lost(self) -> bool:
        """Take note of what an HLS playlist's client could not fetch."""
        if client := self._input.client:
            self.damaged, client.missing = self.damaged + client.missing, 0
            if client.is_lost and client.fault:
                self.failure = self._input.explain(client.fault, time.monotonic())
                return True
        return False


def _detached(packet: av.Packet) -> av.Packet:
    """A copy. A camera's packets, and the raw frames made of them, lie in buffers that are unmapped when it closes."""
    copy = av.Packet(packet.size)
    if packet.size:
        copy.update(packet)  # type: ignore[arg-type]
    copy.stream, copy.time_base = packet.stream, packet.time_base
    copy.pts, copy.dts, copy.duration = packet.pts, packet.dts, packet.duration
    copy.is_keyframe, copy.is_corrupt = packet.is_keyframe, packet.is_corrupt
    return copy


def _area(stream: VideoStream) -> int:
    return stream.codec_context.width * stream.codec_context.height
