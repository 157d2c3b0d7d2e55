"""Writing painted frames as a video that a browser plays, with the source's timing and sound, or as an image."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Self

import av

from streamdet.destination import AnyPath, write_bytes
from streamdet.errors import StreamdetError
from streamdet.source import Frame, Source
from streamdet.source.pixels import LIMITED
from streamdet.source.structure import length_without_broken_index
from streamdet.video.canvas import Canvas, Paint
from streamdet.video.crops import encode_image, painted_rgb
from streamdet.video.formats import DEFAULT_QUALITY, FORMATS, Format, check_video_path
from streamdet.video.soundtrack import LONGEST_PAUSE, Soundtrack, add_soundtrack

TICKS = 120_000
"""The output's clock, in ticks a second. A frame at any common rate, NTSC's included, is a whole number of them."""
_WAIT_FOR_SOUND = 2.0


class VideoWriter:
    """Make it before reading the source's frames, so that the sound is kept, and close it to finish the file.

    The file is created with the first frame, which fixes its size and its time 0. Nothing but picture and sound is
    carried over: no tags, cover art, subtitles or data. See `destination.check_outputs` for what may be replaced.
    """

    def __init__(self, path: AnyPath, source: Source, *, quality: int = DEFAULT_QUALITY, mute: bool = False) -> None:
        check_video_path(path, still=source.info.still)
        if not 1 <= quality <= 100:
            raise StreamdetError(f"the quality must be from 1 to 100, not {quality}")
        self.path = Path(path)
        self._source, self._quality = source, quality
        self._format = FORMATS.get(self.path.suffix.lower())
        self._sound = source.sound if self._format and not mute else None
        if self._sound:
            self._sound.wanted = True
            if self._sound.unreadable:
                source.warnings.append(f"{self._sound.unreadable} sound track(s) in an unknown format will be left out")
        self._container: av.container.OutputContainer | None = None
        self._tracks: list[Soundtrack] | None = None
        self._encoded: list[av.Packet] = []
        self._last_pts = -1
        self._origin = self._end = 0.0
        self._durations: dict[int, int] = {}

    def write(self, frame: Frame, paint: Paint | None = None) -> None:
        """Add a frame, after `paint` has drawn on a copy of it. One of another size is scaled to fit."""
        if not self._format:
            rgb = painted_rgb(frame, paint)
            write_bytes(self.path, encode_image(rgb, self.path.suffix.lower(), 75 + self._quality // 4))
            return
        canvas = Canvas.of(frame)
        if paint:
            paint(canvas)
        with self._faults():
            if not self._container:
                self._open(self._format, frame)
            elif (surplus := frame.time - self._end - LONGEST_PAUSE) > 0:
                self._mux(self._end)
                self._origin += surplus
            picture = canvas.fitted(*self._size).picture()
            picture.pts = self._last_pts = max(round((frame.time - self._origin) * TICKS), self._last_pts + 1)
            picture.time_base = self._time_base
            self._durations[self._last_pts] = max(round(frame.duration * TICKS), 1)
            self._last_index, self._end = frame.index, frame.time + frame.duration
            self._encode(picture)
            self._mux(frame.time)

    def close(self) -> None:
        if self._container:
            with self._faults():
                self._encode(None)
                has_all_frames = self._sound and self._sound.last_frame == self._last_index
                self._mux(math.inf if has_all_frames else self._end, last=True)
                for track in self._tracks or ():
                    track.finish()
                self._container.close()
            self._container = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _open(self, format: Format, first: Frame) -> None:
        self._size, self._origin, self._time_base = (first.width, first.height), first.time, Fraction(1, TICKS)
        self._container = container = av.open(
            f"file:{self.path.absolute()}", "w", format=format.muxer, container_options=format.options
        )
        rate = Fraction(self._source.info.fps).limit_denominator(1001) or 1
        stream = container.add_stream(format.video_codec, rate, format.video_options(self._quality))
        assert isinstance(stream, av.VideoStream)
        self._video, encoder = stream, stream.codec_context
        encoder.width, encoder.height = (side + side % 2 for side in self._size)
        encoder.time_base = self._video.time_base = self._time_base
        encoder.sample_aspect_ratio = Fraction(1)
        encoder.thread_type, encoder.thread_count = "FRAME", 0
        display = first.display
        encoder.color_range, encoder.colorspace = LIMITED, display.matrix
        encoder.color_primaries, encoder.color_trc = display.primaries, display.transfer

    def _encode(self, picture: av.VideoFrame | None) -> None:
        for packet in self._video.encode(picture):
            packet.duration = self._durations.pop(packet.pts or 0, 0)
            self._encoded.append(packet)

    def _mux(self, time: float, last: bool = False) -> None:
        """Write the encoded frames, and the sound before `time`."""
        assert self._container and self._format
        sound, tracks = self._sound, self._sound.tracks if self._sound else []
        if self._tracks is None:
            # An MP4 holds everything back until each track has begun, so one that stays away opens with silence.
            begun = [bool(sound and sound.reaches(number, self._origin)) for number in range(len(tracks))]
            if not (all(begun) or last or time - self._origin > _WAIT_FOR_SOUND):
                return
            self._tracks = [
                add_soundtrack(self._container, track, self._format, has_begun=has_begun)
                for track, has_begun in zip(tracks, begun, strict=True)
            ]
            self._container.start_encoding()
            for track, has_begun in zip(self._tracks, begun, strict=True):
                if not has_begun:
                    track.keep_silent_until(min(0.1, self._end - self._origin))
        for number, track in enumerate(self._tracks):
            for when, packet in sound.take(number, time) if sound else ():
                track.write(when - self._origin, packet)
        self._container.mux(self._encoded)
        self._encoded.clear()

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            container, self._container = self._container, None
            if container:
                with suppress(av.FFmpegError):
                    container.close()
                if length := length_without_broken_index(self.path):
                    os.truncate(self.path, length)
            raise StreamdetError(f"cannot write {self.path}: {error.strerror}") from None
