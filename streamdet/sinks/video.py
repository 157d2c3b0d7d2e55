"""Painted frames, and the video that they are written to."""

from abc import abstractmethod

from streamdet.destination import AnyPath
from streamdet.events import End, Event, FrameEvent, Start
from streamdet.sinks.base import Sink
from streamdet.source import Frame, Source
from streamdet.video import DEFAULT_QUALITY, Paint, VideoWriter
from streamdet.video.overlay import Tally, painter


class PictureSink(Sink):
    """Shows each frame with its detections, zones, lines and counts. It is closed before `end` is passed on."""

    needs_frames = True

    def write(self, event: Event, frame: Frame | None = None) -> None:
        if isinstance(event, Start):
            self._tally = Tally(event)
        self._tally.see(event)
        if frame and isinstance(event, FrameEvent):
            self.show(frame, painter(event.detections, frame.work_map, self._tally.guides()))
        elif isinstance(event, End):
            self.close()

    @abstractmethod
    def show(self, frame: Frame, paint: Paint) -> None: ...


class VideoSink(PictureSink):
    """The annotated video or image."""

    def __init__(self, path: AnyPath, source: Source, *, quality: int | None = None, mute: bool = False) -> None:
        self._writer = VideoWriter(path, source, quality=quality or DEFAULT_QUALITY, mute=mute)

    def show(self, frame: Frame, paint: Paint) -> None:
        self._writer.write(frame, paint)

    def close(self) -> None:
        self._writer.close()
