"""Writing painted frames as a video that a browser plays, with the source's timing and sound, or as an image."""

import math
from pathlib import Path
from typing import Self

import av
from av.container import OutputContainer

from streamdet.destination import AnyPath, write_bytes
from streamdet.source import Frame, Source
from streamdet.video.canvas import Canvas, Paint
from streamdet.video.crops import encode_image, save_image
from streamdet.video.encoder import Encoder
from streamdet.video.formats import DEFAULT_QUALITY, FORMATS, Format, check_quality, check_video_path
from streamdet.video.output import Output
from streamdet.video.soundtrack import MAX_PAUSE, Soundtrack, add_soundtrack
from streamdet.video.timecode import advance

_WAIT_FOR_SOUND = 2.0


class VideoWriter:
    """Make it before reading the source's frames, so that the sound is kept, and close it to finish the file.

    The file is created with the first frame, which fixes its size. Nothing but picture, sound and timecode is carried
    over: no tags, cover art, subtitles or data. A `matte` is silent, and is painted on black instead of on the frames.
    See `destination.check_outputs` for what may be replaced.
    """

    def __init__(
        self, path: AnyPath, source: Source, *, quality: int = DEFAULT_QUALITY, mute: bool = False, matte: bool = False
    ) -> None:
        check_video_path(path, still=source.info.still)
        check_quality(quality)
        self.path = Path(path)
        self._source, self._quality, self._matte = source, quality, matte
        self._format = FORMATS.get(self.path.suffix.lower())
        self._sound = source.sound if self._format and not mute and not matte else None
        if self._sound:
            self._sound.wanted = True
            if self._sound.unreadable:
                source.warnings.append(f"{self._sound.unreadable} sound track(s) in an unknown format will be left out")
        self._output: Output | None = None
        self._tracks: list[Soundtrack] | None = None
        self._encoded: list[av.Packet] = []
        self._origin = self._end = 0.0

    def write(self, frame: Frame, paint: Paint | None = None) -> None:
        """Add a frame, after `paint` has drawn on a copy of it. One of another size is scaled to fit."""
        if not self._format and not self._matte:
            save_image(self.path, frame, paint, self._quality)
        else:
            canvas = Canvas.black(frame.width, frame.height, frame.display.matrix) if self._matte else Canvas.of(frame)
            if paint:
                paint(canvas)
            if self._format:
                self._add(frame, canvas, self._format)
            else:
                write_bytes(self.path, encode_image(canvas.rgb(), self.path.suffix.lower(), 100))

    def _add(self, frame: Frame, canvas: Canvas, format: Format) -> None:
        is_first = self._output is None
        self._output = self._output or Output(self.path, format)
        with self._output.faults():
            if is_first:
                self._begin(self._output.container, format, frame)
            elif (surplus := frame.time - self._end - MAX_PAUSE) > 0:
                self._mux(self._end)
                self._origin += surplus
            self._last_index, self._end = frame.index, frame.time + frame.duration
            self._encoded += self._encoder.encode(canvas.fitted(*self._size).picture(), frame.time - self._origin)
            self._mux(frame.time)

    def close(self) -> None:
        if self._output and not self._output.failed:
            with self._output.faults():
                self._encoded += self._encoder.finish(self._end - self._origin)
                has_all_frames = self._sound and self._sound.last_frame == self._last_index
                self._mux(math.inf if has_all_frames else self._end, last=True)
                for track in self._tracks or ():
                    track.finish()
                self._output.container.close()
        self._output = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _begin(self, container: OutputContainer, format: Format, first: Frame) -> None:
        source = self._source
        self._size, self._began = (first.width, first.height), first.time
        self._origin = first.time
        if first.index == 0 and not source.info.live:  # sound may begin before the picture
            self._origin = min(max(source.window.start, first.time - MAX_PAUSE), first.time)
        self._encoder = Encoder(container, format, self._quality, source.info.fps, first.display)
        if timecode := source.timecode and advance(source.timecode, first.index, source.info.fps):
            self._encoder.stream.metadata["timecode"] = timecode

    def _mux(self, time: float, last: bool = False) -> None:
        """Write the encoded frames, and the sound before `time`."""
        assert self._output and self._format
        container = self._output.container
        sound, tracks = self._sound, self._sound.tracks if self._sound else []
        if self._tracks is None:
            # An MP4 holds everything back until each track has begun, so one that stays away opens with silence.
            begun = [bool(sound and sound.reaches(number, self._origin)) for number in range(len(tracks))]
            if not (all(begun) or last or time - self._began > _WAIT_FOR_SOUND):
                return
            self._tracks = [
                add_soundtrack(container, track, self._format, has_begun=has_begun, live=self._source.info.live)
                for track, has_begun in zip(tracks, begun, strict=True)
            ]
            container.start_encoding()
            for track, has_begun in zip(self._tracks, begun, strict=True):
                if not has_begun:
                    track.keep_silent_until(min(0.1, self._end - self._origin))
        for number, track in enumerate(self._tracks):
            for timed in sound.take(number, time) if sound else ():
                track.write(timed.time - self._origin, timed)
        container.mux(self._encoded)
        self._encoded.clear()
