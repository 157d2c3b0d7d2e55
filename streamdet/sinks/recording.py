"""Annotated video or images in a folder."""

from collections.abc import Callable
from pathlib import Path

from streamdet.events import Event, Lost, Resize
from streamdet.sinks.archive import MAX_LENGTH, LiveNames
from streamdet.sinks.video import PictureSink
from streamdet.source import Frame
from streamdet.video import FolderWriter, Paint, VideoWriter


class Recording(PictureSink):
    """A live source, in parts. One ends after MAX_LENGTH, and when the source is lost or changes its size."""

    def __init__(self, names: LiveNames, open_writer: Callable[[Path], VideoWriter]) -> None:
        self._names, self._open_writer = names, open_writer
        self._writer: VideoWriter | None = None
        self._began = 0.0

    def write(self, event: Event, frame: Frame | None = None) -> None:
        if isinstance(event, Lost | Resize):
            self.close()
        super().write(event, frame)

    def show(self, frame: Frame, paint: Paint) -> None:
        if frame.time - self._began >= MAX_LENGTH:
            self.close()
        if not self._writer:
            self._writer, self._began = self._open_writer(self._names.claim("recording", ".mp4")), frame.time
        self._writer.write(frame, paint)

    def close(self) -> None:
        if writer := self._writer:
            self._writer = None
            writer.close()
            self._names.release(writer.path)


class Images(PictureSink):
    """A source of images, each under its own name."""

    def __init__(self, writer: FolderWriter) -> None:
        self._writer = writer

    def show(self, frame: Frame, paint: Paint) -> None:
        self._writer.write(frame, paint)

    def close(self) -> None:
        self._writer.close()
