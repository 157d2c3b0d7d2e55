"""Sharing out the search of a source among the workers. See Note [Stretches].

Workers are threads, which start at once and share the engine. Python code runs in one thread at a time, though, so on
many cores each thread passes the stretches of a long file to a process of its own.
"""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from itertools import groupby, islice
from typing import Any

from streamdet.errors import StreamdetError
from streamdet.runtime.merging import merged
from streamdet.runtime.pool import Pool
from streamdet.runtime.workers import Workers
from streamdet.settings import Settings
from streamdet.source import Frame, Notice, Source
from streamdet.source.stretch import Damage, DamagedError, Stretch, StretchDecoder
from streamdet.temporal.models import load_models
from streamdet.temporal.result import Result
from streamdet.temporal.search import StreamSearch

MAX_THREADS = 4
"""More workers than this are processes, if the file is long enough."""
PIXELS_A_START = 3e8
"""Pixels searched in the time that a process takes to start."""

_MAX_AHEAD_BYTES = 256 << 20  # of the stretches that are under way
_BATCH = 24  # results that a thread passes on at a time
_KEPT_AHEAD = 8  # frames

_Batches = Generator[list[Result] | Damage, None, None]


class StretchSearcher:
    """Searches any stretch, with no regard to the others. A worker process holds one."""

    def __init__(self, settings: Settings, keep_frames: bool = False, separate: bool = False) -> None:
        self.models = load_models(settings, separate=separate)
        self.scans = any(target.scanned for target, _ in self.models)
        self._keep_frames, self._work_map = keep_frames, settings.work_map

    def new_search(self) -> StreamSearch:
        """One that has seen no frame."""
        return StreamSearch(self.models, keep_frames=self._keep_frames, work_map=self._work_map)

    def batches(self, stretch: Stretch, spread: Callable[..., Any] = map) -> _Batches:
        """The stretch's results, a few at a time, and lastly its damage."""
        threads, given = stretch.codec.threads if self._keep_frames else stretch.threads, -1
        if self._keep_frames or threads > 1:  # see Note [Damaged stretches]
            decoder = StretchDecoder(stretch, every_frame=self.scans or self._keep_frames, threads=threads, strict=True)
            with suppress(DamagedError):
                for batch in self._batched(self.new_search().recorded(decoder, spread)):
                    given = batch[-1].number
                    yield batch
                yield decoder.damage
                return
        decoder = StretchDecoder(stretch, every_frame=self.scans)
        search = StreamSearch(self.models, work_map=self._work_map)
        results = (result for result in search.recorded(decoder) if result.number > given)
        yield from self._batched(_with_frames(results, stretch) if self._keep_frames else results)
        yield decoder.damage

    def search(self, stretch: Stretch) -> list[list[Result] | Damage]:
        """`batches`, all at once."""
        return list(self.batches(stretch))

    def _batched(self, results: Iterator[Result]) -> Iterator[list[Result]]:
        while batch := list(islice(results, 1 if self._keep_frames or self.scans else _BATCH)):
            yield batch


def _with_frames(results: Iterator[Result], stretch: Stretch) -> Iterator[Result]:
    """Give them frames from a decoder of their own. Where that lacks one, a neighbour stands in."""
    frames, frame = iter(StretchDecoder(stretch, every_frame=True)), None
    for result in results:
        while (not frame or frame.index < result.number) and (following := next(frames, None)):
            frame = following
        shown = frame and Frame(result.number, result.time, frame.duration, frame.picture, frame.display)
        if shown:
            shown.work_map = result.work_map
        yield result._replace(frame=shown)


class Searching:
    """Iterate over it once for a source's results and notices, in order. A fault of the source ends them."""

    def __init__(self, source: Source, settings: Settings, pool: Pool, *, keep_frames: bool) -> None:
        self._source, self._pool, self._keep_frames = source, pool, keep_frames
        self._searcher = StretchSearcher(settings, keep_frames, source.info.photos)
        self.targets = [target for target, _ in self._searcher.models]
        self.faults: list[StreamdetError] = []
        self._processes = Workers(f"{__name__}:StretchSearcher", settings)
        self._ahead: deque[tuple[int, _Batches]] = deque()  # each stretch's size, and its results
        self._over = threading.Event()

    def __iter__(self) -> Generator[Result | Notice, None, None]:
        try:
            if self._source.info.live:  # it is asked for a frame only now, so that the frame is the newest
                search = self._searcher.new_search()
                for item in self._parts():
                    yield item if isinstance(item, Notice) else self._pool.call(search.live, item)
            else:
                yield from self._recorded()
        except StreamdetError as error:
            self.faults.append(error)
        finally:
            self._over.set()
            self._processes.close()

    def _recorded(self) -> Iterator[Result]:
        for kind, parts in groupby(self._parts(), type):
            if kind is Stretch:
                for stretch in parts:
                    yield from self._start(stretch)
                yield from self._collect(0)
            elif kind is Frame:
                yield from self._searcher.new_search().recorded(parts, self._pool.map)

    def _parts(self) -> Iterator[Any]:
        try:
            yield from self._source.parts()
        except StreamdetError as error:  # the frames before it are still wanted
            self.faults.append(error)

    def _start(self, stretch: Stretch) -> Iterator[Result]:
        """Have a stretch searched, and give the results of those before it that must not wait any longer."""
        searcher, pool = self._searcher, self._pool
        if self._keep_frames or (searcher.scans and stretch.threads > 1):  # the workers share its frames
            batches, done = searcher.batches(stretch, pool.map), threading.Event()
            # A thread of its own keeps it a little ahead of the sinks, so that an encoder never waits.
            self._ahead.append((0, merged([[_until(done, batches)]], done, _KEPT_AHEAD) if pool.size else batches))
            return self._collect(0)
        batches = self._in_process(stretch) if self._wants_processes() else searcher.batches(stretch)
        self._ahead.append((stretch.size, pool.start(_until(self._over, batches))))
        return self._collect(2 * pool.size)

    def _collect(self, leave: int) -> Iterator[Result]:
        ahead, source = self._ahead, self._source
        while len(ahead) > leave or (len(ahead) > 2 and sum(size for size, _ in ahead) > _MAX_AHEAD_BYTES):
            with closing(ahead.popleft()[1]) as batches:
                for batch in batches:
                    if source.stopped:
                        return
                    if isinstance(batch, Damage):
                        source.note(batch)
                    else:
                        yield from batch

    def _wants_processes(self) -> bool:
        info, window, size = self._source.info, self._source.window, self._pool.size
        seconds = min(info.duration or 0, window.end) - window.start
        return size > MAX_THREADS and seconds * info.fps * info.width * info.height > 2 * size * PIXELS_A_START

    def _in_process(self, stretch: Stretch) -> _Batches:
        yield from self._processes.call("search", stretch)


def _until(over: threading.Event, batches: _Batches) -> _Batches:
    while not over.is_set() and (batch := next(batches, None)) is not None:
        yield batch
