"""The one loop under every command that searches: a source goes in, and events come out in order."""

import logging
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.events import SCHEMA, Event
from streamdet.pipeline.feeder import Feeder, Stamp, Submitted
from streamdet.pipeline.jobs import Result
from streamdet.pipeline.pool import Pool
from streamdet.pipeline.targets import Target, targets_of
from streamdet.pipeline.waiting import items_of, wait_for
from streamdet.settings import Settings
from streamdet.source import Frame, Notice, Source, SourceInfo
from streamdet.tracks import Tracker, too_far_apart

log = logging.getLogger(__name__)

PIXELS_A_START = 4e8
"""It takes about as long to search so many as to start a worker."""


def run(
    source: Source,
    settings: Settings,
    *,
    keep_frames: bool = False,
    command: str = "detect",
    stop: threading.Event | None = None,
    pool: Pool | None = None,
    work_maps: dict[int, np.ndarray | None] | None = None,
) -> Generator[tuple[Event, Frame | None], None, None]:
    """Search an open source. With `keep_frames`, each `frame` event comes with its frame.

    Once there has been a `start` event there is an `end`, also when `stop` is set, and before a StreamdetError is
    raised. Closing the generator ends the workers. `pool` is one that was started early, for these settings.
    If `settings.work_map` is set, `work_maps` gets each frame's map by its index, for the caller to remove.
    """
    info, stop, targets = source.info, stop or threading.Event(), targets_of(settings)
    following = any(target.followed for target in targets)
    order = _Order(info, settings, targets, work_maps)
    error, read_all, warned = None, False, _warn(source, 0)
    with ExitStack() as stack:
        pool = pool or stack.enter_context(Pool(settings))
        if pool.wait(stop):
            pool.widen(following=following, most=1 + int(pixels_in(info, settings) / PIXELS_A_START))
        yield _start_event(info, settings, targets, command), None
        feeder = Feeder(source, pool, following=following, singly=bool(settings.every), keep_frames=keep_frames)
        stack.enter_context(closing(feeder))
        try:
            for item in _items(feeder, stop):
                if isinstance(item, Submitted):
                    feeder.release(item.slot)
                    yield from order.frames(item.stamps, item.result.result())
                elif item:
                    yield from order.notice(item)
                else:
                    read_all = True
                warned = _warn(source, warned)
        except StreamdetError as raised:
            error = raised
    yield from order.finish()
    end = {"type": "end", "frames": order.count, "dropped": source.dropped, "damaged": source.damaged}
    yield end | {"complete": read_all and source.complete} | _now(info), None
    if error:
        raise error


def pixels_in(info: SourceInfo, settings: Settings) -> float:
    """About how many pixels a run will look at; a great many, if there is no telling."""
    if info.still:
        return info.width * info.height
    seconds = min(info.duration or 1e9, settings.end or 1e9) - (settings.start or 0)
    return max(seconds, 0) * (1 / settings.every if settings.every else info.fps) * info.width * info.height


def _items(feeder: Feeder, stop: threading.Event) -> Iterator[Submitted | Notice | None]:
    """What the feeder gives, each job once it is done, until `stop`. None comes after the source's last frame."""
    for item in items_of(feeder.out, stop):
        if isinstance(item, Exception):
            raise item
        if isinstance(item, Submitted) and not wait_for(item.result, stop):
            return
        yield item
        if item is None:
            return


def _warn(source: Source, warned: int) -> int:
    fresh = source.warnings[warned:]
    for warning in fresh:
        log.warning("Warning: %s", warning)
    return warned + len(fresh)


def _now(info: SourceInfo) -> Event:
    return {"wall_time": round(time.time(), 3)} if info.live else {}


def _start_event(info: SourceInfo, settings: Settings, targets: list[Target], command: str) -> Event:
    models = [
        {"model": each.name, "label": each.label, "min_size": each.min_size, "threshold": each.threshold}
        for each in targets
    ]
    return {
        "type": "start",
        "schema": SCHEMA,
        "source": info.name,
        "width": info.width,
        "height": info.height,
        "fps": round(info.fps, 6),
        "model": ",".join(each.name for each in targets),
        "duration": info.duration and round(info.duration, 6),
        "live": info.live,
        "still": info.still,
        "command": command,
        "models": models,
        "min_size": max(each.min_size for each in targets),  # with the next, the lightest of the searches
        "threshold": max(each.threshold for each in targets),
        "full_scan": not any(each.followed for each in targets),
        "every": settings.every,
        "start": settings.start,
        "end": settings.end,
    } | _now(info)


class _Order:
    """Passes results through the tracker, and pairs the frame events that it releases with their frames."""

    def __init__(
        self, info: SourceInfo, settings: Settings, targets: list[Target], maps: dict[int, np.ndarray | None] | None
    ) -> None:
        thresholds = {target.label: target.threshold for target in targets}
        separate = info.still or too_far_apart(settings.every)
        self._tracker = Tracker(settings.tracks, thresholds, zones=settings.zones, live=info.live, separate=separate)
        self.count = 0
        self._held: deque[Frame | None] = deque()
        self._size = info.width, info.height
        self._epoch: float | None = None  # of a live source: the wall-clock time at which its own clock read 0
        self._maps = maps
        self._map: np.ndarray | None = None

    def frames(self, stamps: list[Stamp], result: Result) -> Iterator[tuple[Event, Frame | None]]:
        for stamp, observation, work in zip(stamps, result.observations, result.work, strict=True):
            if observation.size != self._size:
                self._size, self._map = observation.size, None
                place = {"type": "resize", "frame": stamp.number, "time": round(stamp.time, 6)}
                self._tracker.insert(place | {"width": self._size[0], "height": self._size[1]})
            if self._maps is not None:  # between searches the last map stays, or the picture would flicker
                self._maps[stamp.number] = self._map = self._map if work is None else work
            if stamp.wall_time is not None:
                self._epoch = stamp.wall_time - stamp.time
            self._held.append(stamp.frame)
            yield from self._paired(self._tracker.update(stamp.number, stamp.time, observation))

    def notice(self, notice: Notice) -> Iterator[tuple[Event, Frame | None]]:
        yield from self.finish()
        event: Event = {"type": notice.kind, "time": round(notice.time, 6), "wall_time": round(notice.wall_time, 3)}
        if notice.reason:
            event["reason"] = notice.reason
        log.info("The source is back." if notice.kind == "reconnected" else f"The source is lost: {notice.reason}")
        yield event, None

    def finish(self) -> Iterator[tuple[Event, Frame | None]]:
        return self._paired(self._tracker.finish())

    def _paired(self, events: list[Event]) -> Iterator[tuple[Event, Frame | None]]:
        for event in events:
            if self._epoch is not None:
                event["wall_time"] = round(self._epoch + event["time"], 3)
            is_frame = event["type"] == "frame"
            self.count += is_frame
            yield event, self._held.popleft() if is_frame else None
