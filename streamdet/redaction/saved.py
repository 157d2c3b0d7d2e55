"""An event file of `redact`: whether it is safe to cover a video from, and the covers that it gives."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from streamdet.destination import AnyPath
from streamdet.errors import StreamdetError
from streamdet.events import Cover as AddedBox
from streamdet.events import End, Enter, Event, FrameEvent, Resize, Start, read_run
from streamdet.events.covers import check_cover
from streamdet.events.structs import Covering
from streamdet.redaction.judge import Judge
from streamdet.redaction.path import MAX_GAP
from streamdet.redaction.plan import Planned, Planner


def digest(files: Iterable[Path]) -> str:
    """The SHA-256 of a video's file, or of its images one after another."""
    total = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: total)
    return total.hexdigest()


class Saved:
    """The events of a whole search, checked. If `sha256` is given, they must be of a video with that digest.

    `video` is where that video now is, which only a schema 1 file needs.
    """

    def __init__(self, path: AnyPath | BinaryIO, *, video: AnyPath | None = None, sha256: str | None = None) -> None:
        self.path, self._video = path, video
        if isinstance(path, str | Path) and Path(path).exists() and not Path(path).is_file():
            raise StreamdetError(f"{path}: the events of a redaction must be in an ordinary file")
        self.start, events = self._read()
        if self.start.command != "redact":
            raise StreamdetError(
                f"{path} was made by detect, whose lighter search misses faces; "
                "make it with `streamdet redact --events`"
            )
        if sha256 and self.start.sha256 != sha256:
            raise StreamdetError(
                f"{path} was made from another video ({self.start.source}), or this one has changed since"
            )
        self.covering = self.start.covering or Covering()
        self.judge = Judge(self.covering.threshold)
        self.added: list[AddedBox] = []
        self.times: dict[int, tuple[float, float]] = {}
        """Of each track's first and last detection."""
        self.follows: dict[int, int] = {}
        """For a track that began when another's id came into doubt, that other."""
        self.size = self.start.width, self.start.height
        """The largest width and height."""
        self.span = self._survey(events)
        """From the first frame's time to the end of the last."""
        self.verdicts = self.judge.verdicts()
        for added in self.added:
            check_cover(added, f"{path}: the cover with the box {list(added.box)}", self.size, self.span)

    def covers(self, covering: Covering | None = None, boxes: Iterable[AddedBox] = ()) -> Iterator[Planned]:
        """Each frame with the covers of every track, covered or not, and of `added` and `boxes`."""
        planner = Planner(covering or self.covering, [*self.added, *boxes], self.judge)
        start, events = self._read()
        planner.add(start)
        for event in events:
            planner.add(event)
            while planner.ahead > MAX_GAP:
                yield planner.pop()
        while planner.ahead >= 0:
            yield planner.pop()

    def _read(self) -> tuple[Start, Iterator[Event]]:
        return read_run(self.path, strict=True, video=self._video)

    def _survey(self, events: Iterator[Event]) -> tuple[float, float]:
        frames, first, last, step, end = 0, 0.0, 0.0, 1 / (self.start.fps or 1), None
        self.judge.see(self.start)
        for event in events:
            self.judge.see(event)
            match event:
                case FrameEvent(time=time):
                    if frames and time < last:
                        raise StreamdetError(f"{self.path}: the time goes backwards at frame {event.frame}")
                    frames, first, last = frames + 1, first if frames else time, time
                    for one in (one for one in event.detections if one.track):
                        self.times[one.track] = self.times.get(one.track, (time,))[0], time
                case Enter(follows=int(earlier)):
                    self.follows[event.track] = earlier
                case AddedBox():
                    self.added.append(event)
                case Resize():
                    self.size = max(self.size[0], event.width), max(self.size[1], event.height)
                case End():
                    end = event
        if end is None or end.stopped or not frames:
            raise StreamdetError(
                f"{self.path} stops before the video does, so the rest would be uncovered; search again"
            )
        if frames != end.frames:
            raise StreamdetError(
                f"{self.path} has {frames} frame lines, but {end.frames} frames were searched; "
                "to drop a detection, take it out of its line and keep the line"
            )
        return first, last + step
