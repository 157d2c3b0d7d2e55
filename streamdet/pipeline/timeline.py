"""From what was found in each frame to a run's events, from `start` to `end`."""

import logging
import math
import time
from collections import deque
from collections.abc import Iterable, Iterator

from streamdet.events import SCHEMA, End, Enter, Event, FrameEvent, Lost, ModelUsed, Reconnected, Resize, Start
from streamdet.settings import Settings
from streamdet.source import Frame, Notice, Source
from streamdet.temporal.result import Result
from streamdet.temporal.targets import Target
from streamdet.tracks import too_far_apart

log = logging.getLogger(__name__)

Pairs = Iterator[tuple[Event, Frame | None]]


class Timeline:
    """Passes one stream's results through its tracker. `frame` and `enter` events come with any frame that was kept."""

    def __init__(
        self, source: Source, settings: Settings, targets: list[Target], command: str, name: str | None
    ) -> None:
        from streamdet.tracks import Tracker

        self._source, self._targets, self._command = source, targets, command
        self._name, self._prefix = name, f"{name}: " if name else ""
        info, thresholds = source.info, {target.label: target.threshold for target in targets}
        separate = info.still or info.photos or too_far_apart(source.window.every)
        self._tracker = Tracker(
            settings.tracks, thresholds, zones=settings.zones, lines=settings.lines, live=info.live, separate=separate
        )
        self._held: deque[Result] = deque()  # those whose `frame` event the tracker has yet to release
        self._size = info.width, info.height
        self._epoch: float | None = None  # of a live source: the wall-clock time at which its own clock read 0
        self._frames = self._warned = 0

    def events(self, items: Iterable[Result | Notice]) -> Pairs:
        """All the events of the run."""
        for event, frame in self._events(items):
            if self._name and isinstance(event, Start) and event.source != self._name:
                event.address = event.source
            if self._name:
                event.source = self._name
            yield event, frame

    def _events(self, items: Iterable[Result | Notice]) -> Pairs:
        source = self._source
        self._warn()
        yield self._now(self._start()), None
        for item in items:
            yield from self._notice(item) if isinstance(item, Notice) else self._frame(item)
            self._warn()
        yield from self._paired(self._tracker.flush())
        self._warn()
        end = End(frames=self._frames, dropped=source.dropped, damaged=source.damaged, complete=source.complete)
        yield self._now(end), None

    def _start(self) -> Start:
        info, window, targets = self._source.info, self._source.window, self._targets
        zones, lines = self._tracker.outlines(self._size)
        return Start(
            schema=SCHEMA,
            source=info.name,
            width=info.width,
            height=info.height,
            fps=round(info.fps, 6),
            model=",".join(each.name for each in targets),
            duration=info.duration and round(info.duration, 6),
            live=info.live,
            still=info.still,
            photos=info.photos,
            command=self._command,
            models=[ModelUsed(each.name, each.label, each.min_size, each.threshold) for each in targets],
            min_size=max(each.min_size for each in targets),  # with the next, the lightest of the searches
            threshold=max(each.threshold for each in targets),
            full_scan=all(each.scanned for each in targets),
            every=window.every,
            start=window.start or None,
            end=window.end if window.end < math.inf else None,
            rotate=info.rotate,
            zones=zones,
            lines=lines,
        )

    def _frame(self, result: Result) -> Pairs:
        if result.observation and result.observation.size != self._size:
            resize = Resize(result.number, round(result.time, 6), *result.observation.size)
            if not self._size[0]:
                resize.zones, resize.lines = self._tracker.outlines(result.observation.size)
            self._size = result.observation.size
            self._tracker.insert(resize)
        if result.wall_time is not None:
            self._epoch = result.wall_time - result.time
        self._held.append(result)
        return self._paired(self._tracker.step(result.number, result.time, result.observation))

    def _notice(self, notice: Notice) -> Pairs:
        yield from self._paired(self._tracker.flush())
        kind = Lost if notice.kind == "lost" else Reconnected
        if kind is Lost:
            state = "is lost" if self._size[0] else "is down, and is being waited for"
            log.warning("%sThe source %s: %s", self._prefix, state, notice.reason)
        else:
            log.warning("%sThe source is %s.", self._prefix, "back" if self._size[0] else "up")
        yield kind(round(notice.time, 6), notice.reason or None, wall_time=round(notice.wall_time, 3)), None

    def _paired(self, events: list[Event]) -> Pairs:
        for event in events:
            if self._epoch is not None:
                event.wall_time = round(self._epoch + getattr(event, "time", 0), 3)
            if isinstance(event, FrameEvent | Enter):  # which comes just before the event of its frame
                result = self._held[0] if isinstance(event, Enter) else self._held.popleft()
                self._frames += isinstance(event, FrameEvent)
                event.file = result.file
                yield event, result.frame
            else:
                yield event, None

    def _now(self, event: Start | End) -> Event:
        if self._source.info.live:
            event.wall_time = round(time.time(), 3)
        return event

    def _warn(self) -> None:
        for warning in self._source.warnings[self._warned :]:
            log.warning("%sWarning: %s", self._prefix, warning)
            self._warned += 1
