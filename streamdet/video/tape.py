"""Clips that are copied from a source's packets, with nothing decoded or encoded but sound that does not fit."""

import math
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Self

from streamdet.destination import AnyPath
from streamdet.errors import StreamdetError
from streamdet.source import Source
from streamdet.source.packets import Timed
from streamdet.video.formats import FORMATS
from streamdet.video.output import Output
from streamdet.video.soundtrack import add_soundtrack

_CODECS = {"mp4": ("h264", "hevc", "av1", "vp9"), "mov": ("h264", "hevc"), "webm": ("vp8", "vp9", "av1")}
_CODECS["matroska"] = (*_CODECS["mp4"], "vp8")
_MAX_BYTES = 1 << 27
"""Of the past, where keyframes are very far apart."""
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
        self._bytes = 0
        self._clips: list[Clip] = []
        source.listeners.append(self._receive)

    def advance(self, time: float) -> None:
        while self._coming and self._coming[0].time <= time + 0.001:
            timed = self._coming.popleft()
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

        None if there is none, or the file cannot hold the source's codec, as with a webcam. Then encode the frames.
        """
        if (format := FORMATS.get(Path(path).suffix.lower())) is None:
            raise StreamdetError(f"cannot write {path}: its name must end in one of {', '.join(FORMATS)}")
        gops = [gop for gop in self._gops if _same_video(gop[0], self._gops[-1][0])]
        if not gops or _codec(gops[0][0]) not in _CODECS[format.muxer]:
            return None
        first = max((number for number, gop in enumerate(gops) if gop[0].time <= start + 0.001), default=0)
        packets = [timed for gop in gops[first:] for timed in gop]
        clip = Clip(Path(path), packets[0], self._source.info.rotate, mute)
        for timed in packets:
            clip.add(timed)
        self._clips.append(clip)
        return clip

    def close(self) -> None:
        """Finish the open clips."""
        with suppress(ValueError):
            self._source.listeners.remove(self._receive)
        self.advance(math.inf)
        for clip in self._clips:
            clip.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _receive(self, timed: Timed) -> None:
        if timed.track is not None or any(_codec(timed) in codecs for codecs in _CODECS.values()):
            self._coming.append(timed)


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


def _codec(timed: Timed) -> str:
    return timed.connection.video.codec_context.codec.canonical_name


def _same_video(first: Timed, second: Timed) -> bool:
    if first.connection is second.connection:
        return True
    a, b = (timed.connection.video.codec_context for timed in (first, second))
    return (a.name, a.width, a.height, a.extradata) == (b.name, b.width, b.height, b.extradata)
