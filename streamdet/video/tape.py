"""Clips that are copied from a source's packets, or where they cannot be, from its frames as they are encoded."""

import io
import math
import threading
from collections import deque
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Self

import av
from av.video.frame import PictureType

from streamdet.destination import AnyPath
from streamdet.errors import StreamdetError
from streamdet.source import Frame, Source
from streamdet.source.packets import Connection, Timed, described
from streamdet.video.canvas import Canvas
from streamdet.video.encoder import TICKS, add_video
from streamdet.video.formats import FORMATS
from streamdet.video.output import Output
from streamdet.video.soundtrack import add_soundtrack

_CODECS = {"mp4": ("h264", "hevc", "av1", "vp9"), "mov": ("h264", "hevc"), "webm": ("vp9", "av1")}
_CODECS["matroska"] = _CODECS["mp4"]
_MAX_BYTES = 1 << 27
"""Of the past, where keyframes are very far apart, and again of what a live source has read ahead."""
_OVERHEAD = 1000
"""Bytes that a packet takes beside its content."""
_SOUND_LAG = 1.0
"""Seconds for which a clip stays open after its end, as sound may be stored after its picture."""


class Tape:
    """Keeps a source's packets for `before` seconds, and back to a keyframe. Make it before reading the frames.

    The source reads ahead of its frames, so call `advance` with each frame's time. All writing happens in the
    caller's thread.
    """

    def __init__(self, source: Source, before: float = 5.0) -> None:
        self._source, self._before = source, before
        self._coming: deque[Timed] = deque()
        self._gops: deque[list[Timed]] = deque()
        """Each begins with a keyframe, and has the sound that came with it."""
        self._bytes = self._coming_bytes = 0
        self._has_gap = False
        self._lock = threading.Lock()
        self._encoder: _PromptEncoder | None = None
        self._clips: list[Clip] = []
        source.listeners.append(self._receive)

    @property
    def needs_frames(self) -> bool:
        """Whether the source's packets cannot be copied, as a webcam's cannot, so that frames must be encoded."""
        return not (self._source.connection and _can_copy(self._source.connection))

    def advance(self, time: float, frame: Frame | None = None) -> None:
        """Move on to `time`. The frame at that time is used only if the tape `needs_frames`."""
        ready = []
        with self._lock:
            while self._coming and self._coming[0].time <= time + 0.001:
                ready.append(self._take())
        if frame and self.needs_frames:
            if not self._encoder or self._encoder.size != (frame.width, frame.height):
                self._encoder = _PromptEncoder(frame, self._source)
            ready += self._encoder.encode(frame)
        for timed in ready:
            if timed.track is None and self._has_gap and not timed.packet.is_keyframe:
                continue
            self._has_gap &= timed.track is not None
            if timed.track is None and timed.packet.is_keyframe:
                self._gops.append([])
            if self._gops:
                self._gops[-1].append(timed)
                self._bytes += timed.packet.size
            for clip in self._clips:
                clip.add(timed)
        while self._bytes > _MAX_BYTES or (len(self._gops) > 1 and self._gops[1][0].time <= time - self._before):
            self._bytes -= sum(timed.packet.size for timed in self._gops.popleft())
        for clip in self._clips:
            if time > clip.until + _SOUND_LAG:
                clip.close()
        self._clips = [clip for clip in self._clips if not clip.closed]

    def clip(self, path: AnyPath, start: float, *, mute: bool = False) -> "Clip | None":
        """Begin a clip at the keyframe at or before `start`, or the first one held.

        None if there is none, or the file cannot hold the source's codec.
        """
        if (format := FORMATS.get(Path(path).suffix.lower())) is None:
            raise StreamdetError(f"cannot write {path}: its name must end in one of {', '.join(FORMATS)}")
        gops = [gop for gop in self._gops if _same_video(gop[0], self._gops[-1][0])]
        if not gops or _codec(gops[0][0]) not in _CODECS[format.muxer]:
            return None
        first = max((number for number, gop in enumerate(gops) if gop[0].time <= start + 0.001), default=0)
        packets = [timed for gop in gops[first:] for timed in gop]
        clip = Clip(Path(path), packets[0], 0 if self.needs_frames else self._source.info.rotate, mute)
        for timed in packets:
            clip.add(timed)
        self._clips.append(clip)
        return clip

    def clear(self) -> None:
        """Finish the open clips and forget the past, as when the source is lost: no clip is to span the gap."""
        self._gops.clear()
        self._bytes, self._encoder = 0, None
        for clip in self._clips:
            clip.close()

    def close(self) -> None:
        """Finish the open clips."""
        with suppress(ValueError):
            self._source.listeners.remove(self._receive)
        self.advance(math.inf)
        self.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _receive(self, timed: Timed) -> None:
        if timed.track is None and not _can_copy(timed.connection):
            return
        with self._lock:
            self._coming.append(timed)
            self._coming_bytes += timed.packet.size + _OVERHEAD
            while self._coming_bytes > _MAX_BYTES and self._source.info.live:  # its reader has stalled
                self._take()
                self._has_gap = True

    def _take(self) -> Timed:
        timed = self._coming.popleft()
        self._coming_bytes -= timed.packet.size + _OVERHEAD
        return timed


class _PromptEncoder:
    """H.264 that takes little time, comes out at once, and has a keyframe each second."""

    def __init__(self, first: Frame, source: Source) -> None:
        self.size, self._keyframe_time, self._last_pts = (first.width, first.height), -math.inf, -1
        holder = av.open(io.BytesIO(), "w", format="matroska")
        options = {"preset": "ultrafast", "tune": "zerolatency", "crf": "25", "forced-idr": "1"}
        self._stream = add_video(holder, "libx264", options, source.info.fps, first.display)
        self._stream.codec_context.thread_count = 1
        holder.start_encoding()
        self._connection = Connection(described(self._stream), source.sound.tracks if source.sound else [])

    def encode(self, frame: Frame) -> list[Timed]:
        picture = Canvas.of(frame).picture()
        picture.pts = self._last_pts = max(round(frame.time * TICKS), self._last_pts + 1)
        picture.time_base = Fraction(1, TICKS)
        if frame.time >= self._keyframe_time + 1:
            picture.pict_type, self._keyframe_time = PictureType.I, frame.time
        packets = self._stream.encode(picture)
        for packet in packets:
            packet.duration = round(frame.duration * TICKS)
        return [Timed(frame.time, packet, self._connection, None) for packet in packets]


class Clip:
    """A file that its tape is writing. It closes by itself after its `end`, or if the picture's format changes."""

    def __init__(self, path: Path, first: Timed, rotate: int, mute: bool) -> None:
        self.path, self.start, self.until, self._closed = path, first.time, math.inf, False
        self._first, self._connection = first, first.connection
        self._last_dts, self._latest, self._is_whole = -math.inf, -math.inf, False
        format = FORMATS[path.suffix.lower()]
        self._output = output = Output(path, format)
        with output.faults():
            self._video = output.container.add_stream_from_template(first.connection.video, opaque=True)
            self._reorders = bool(first.connection.video.codec_context.reorder_depth)
            if _codec(first) == "hevc" and format.muxer in ("mp4", "mov"):
                self._video.codec_context.codec_tag = "hvc1"  # the only one that Apple's players take
            if rotate:
                self._video.set_display_rotation(-rotate)
            tracks = [] if mute else first.connection.audio
            self._tracks = [add_soundtrack(output.container, track, format, live=True) for track in tracks]

    @property
    def closed(self) -> bool:
        return self._closed or self._output.failed

    def end(self, time: float) -> None:
        """It may be put off again, until the tape has advanced to it."""
        self.until = time

    def add(self, timed: Timed) -> None:
        if self.closed:
            return
        if timed.track is None and not _same_video(timed, self._first):
            self.close()
            return
        with self._output.faults():
            if timed.track is None:
                self._add_video(timed)
            elif timed.track < len(self._tracks) and timed.time < self.until:
                self._tracks[timed.track].write(timed.time - self.start, timed)

    def close(self) -> None:
        if not self.closed:
            self._closed = True
            with self._output.faults():
                for track in self._tracks:
                    track.finish()
                self._output.container.close()

    def _add_video(self, timed: Timed) -> None:
        self._is_whole |= timed.time > self._latest >= self.until  # not before the B-frames of the last mini-GOP
        is_decodable = timed.connection is self._connection or timed.packet.is_keyframe
        if self._is_whole or not is_decodable or timed.time < self.start:  # the last leans on an earlier GOP
            return
        self._connection, self._latest = timed.connection, max(self._latest, timed.time)
        given, packet = timed.packet, timed.copy()
        tick = float(packet.time_base)
        pts = round((timed.time - self.start) / tick)
        known = given.pts is not None and given.dts is not None
        lag = 0 if not self._reorders else (given.pts or 0) - (given.dts or 0) if known else round(0.5 / tick)
        packet.dts = dts = int(max(pts - lag, self._last_dts + 1))
        packet.pts, packet.stream, self._last_dts = max(pts, dts), self._video, dts
        self._output.container.mux(packet)


def _can_copy(connection: Connection) -> bool:
    return connection.is_timed and connection.video.codec_context.codec.canonical_name in _CODECS["mp4"]


def _codec(timed: Timed) -> str:
    return timed.connection.video.codec_context.codec.canonical_name


def _same_video(first: Timed, second: Timed) -> bool:
    if first.connection is second.connection:
        return True
    a, b = (timed.connection.video.codec_context for timed in (first, second))
    return (a.name, a.width, a.height, a.extradata) == (b.name, b.width, b.height, b.extradata)
