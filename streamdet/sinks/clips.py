"""A clip of each visit."""

import math
from dataclasses import dataclass
from pathlib import Path

from streamdet.events import End, Enter, Event, Exit, FrameEvent, Lost
from streamdet.sinks.archive import MAX_LENGTH, Names
from streamdet.sinks.base import Sink
from streamdet.source import Frame, Source
from streamdet.video import Clip, Tape

PATTERN = r"visit\d+\.mp4"


@dataclass(slots=True)
class _Visit:
    path: Path
    start: float
    clip: Clip | None = None  # until the tape has a keyframe


class Clips(Sink):
    """A visit lasts while anything is tracked, and `after` seconds more, so those who come together share a clip.

    `enter` and `exit` get the name of the `clip` that is being written. Make it before the frames are read.
    """

    def __init__(self, names: Names, source: Source, *, before: float, after: float, mute: bool = False) -> None:
        self._names, self._before, self._after, self._mute = names, before, after, mute
        self._max_length = MAX_LENGTH if source.info.live else math.inf
        self._tape = Tape(source, before)
        self.needs_frames = self._tape.needs_frames or source.info.live  # which may come back with another codec
        self._tracks: set[int] = set()
        self._visit: _Visit | None = None
        self._ending: list[tuple[Path, Clip]] = []  # which the tape has yet to close
        self._visits = 0
        self._last_seen = -math.inf

    def write(self, event: Event, frame: Frame | None = None) -> None:
        if isinstance(event, Enter):
            self._tracks.add(event.track)
            self._visit = self._visit or self._begin(event.time - self._before)
            event.clip = str(self._visit.path)
        elif isinstance(event, Exit):
            self._tracks.discard(event.track)
            event.clip = str(self._visit.path) if self._visit else None
        elif isinstance(event, FrameEvent):
            self._last_seen = event.time if event.detections else self._last_seen
            self._advance(event.time, frame)
        elif isinstance(event, Lost):
            self._end(event.time)
            self._tape.clear()
            self._release()
        elif isinstance(event, End):
            self.close()

    def close(self) -> None:
        self._end(self._last_seen + self._after)
        self._tape.close()
        self._release()

    def _advance(self, time: float, frame: Frame | None) -> None:
        if not self._tracks and time > self._last_seen + self._after:
            self._end(self._last_seen + self._after)
        self._tape.advance(time, frame)
        visit = self._visit
        if visit and visit.clip and (visit.clip.closed or time - visit.start > self._max_length):
            self._end(time)  # the picture has changed its format, or the visit is a long one
            visit = self._visit = self._begin(time)
        if visit and not visit.clip:
            visit.clip = self._tape.clip(visit.path, visit.start, mute=self._mute)
        self._release()

    def _begin(self, start: float) -> _Visit:
        self._visits += 1
        return _Visit(self._names.claim(f"visit{self._visits}", ".mp4"), start)

    def _end(self, time: float) -> None:
        visit, self._visit = self._visit, None
        if visit and visit.clip:
            visit.clip.end(time)
            self._ending.append((visit.path, visit.clip))
        elif visit:
            self._names.release(visit.path)

    def _release(self) -> None:
        for path, clip in self._ending:
            if clip.closed:
                self._names.release(path)
        self._ending = [each for each in self._ending if not each[1].closed]
