"""Several sources in one run.

Each has a thread that opens it and runs the loop, so one that is slow or dead holds up only itself. They share the
models and the pool. A live source has at most one call in the pool, which by default has a thread for each that needs
one: the system then shares out the cores, and a short search never waits for the end of a long one.
"""

import logging
import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager

from streamdet.errors import StreamdetError
from streamdet.events import SCHEMA, End, Event, Start
from streamdet.pipeline.loop import events_of
from streamdet.pipeline.opening import CutShortError, load_engine, open_configured
from streamdet.pipeline.outputs import Outputs
from streamdet.runtime.cores import usable_cores
from streamdet.runtime.merging import merged
from streamdet.runtime.pool import Pool
from streamdet.runtime.waiting import on_stop
from streamdet.settings import Settings
from streamdet.sinks import Sink
from streamdet.source import Frame, public_name

log = logging.getLogger(__name__)

MAX_FILES = 8
"""Searched at once. The others wait their turn."""

_Events = Generator[Event, None, None]


class Several:
    """A fault of a source ends only that source, and is raised last. A fault of an output ends the run."""

    def __init__(self, settings: Settings, outputs: Outputs) -> None:
        self._settings, self._outputs = settings, outputs
        self._halt = threading.Event()
        self._making_sinks = threading.Lock()  # which imports packages, and picks names that are not taken
        self._unfinished = set(settings.sources)
        self._faults: dict[str, str] = {}
        self._cut_short = True  # whether that is all that went wrong

    def events(self, sinks: Iterable[Sink], stop: threading.Event | None) -> _Events:
        """Those of all sources, after `sinks` have had them. Each source's are in order, from `start` to `end`."""
        settings, streams = self._settings, self._outputs.streams
        for own in settings.sources.values():
            load_engine(own)  # once, rather than by each thread
        self._outputs.begin()
        sinks = [*self._outputs.shared_sinks(live=bool(streams), stop=stop), *sinks]
        with ExitStack() as stack:
            size = max(usable_cores(), len(streams)) if settings.workers is None else settings.workers
            pool = stack.enter_context(Pool(size))
            if stop:
                stack.enter_context(on_stop(stop, self._halt.set))
            runs = {name: self._guarded(name, pool) for name in settings.sources}
            lanes: list[Iterable[_Events]] = [[runs.pop(name)] for name in settings.sources if name in streams]
            lanes += [iter(list(runs.values()))] * min(len(runs), MAX_FILES)  # each takes the next that is left
            for event in stack.enter_context(closing(merged(lanes, self._halt))):
                for sink in sinks:
                    sink.write(event)
                yield event
        if self._faults:
            raise (CutShortError if self._cut_short else StreamdetError)("; ".join(self._faults.values()))

    def _guarded(self, name: str, pool: Pool) -> _Events:
        """A source's events. Even one that cannot be opened has a `start`, and an `end` that names its `problem`."""
        own, start, end = self._settings.sources[name], None, None
        try:
            with closing(self._run(name, pool)) as events:
                for event in events:
                    start = start or event
                    if isinstance(event, End):
                        end = event
                    else:
                        yield event
        except KeyboardInterrupt:  # it was stopped while it was being opened
            pass
        except _OutputError:
            yield from [end] if end else []
            raise
        except StreamdetError as error:
            end = end or End(frames=0, dropped=0, complete=False, source=name)
            end.problem = str(error)
            self._faults[name] = f"{name}: {error}" if name != public_name(own.source or "") else str(error)
            self._cut_short &= isinstance(error, CutShortError)
            if self._unfinished != {name}:
                log.error("Error: %s. The other sources go on.", self._faults[name])
            if not start:
                yield Start(schema=SCHEMA, source=name, width=0, height=0, fps=None, model=",".join(own.model))
            if self._settings.preview:
                self._outputs.panel(name).write(end)
        self._unfinished.discard(name)
        if end:
            yield end

    def _run(self, name: str, pool: Pool) -> _Events:
        own = self._settings.sources[name]
        with open_configured(own, stop=self._halt, wait=True) as source, ExitStack() as stack:
            if self._outputs.streams and not source.info.live:
                pool = Pool(0)  # a file's long calls would keep live frames waiting
            with self._making_sinks, _as_output():
                sinks = [stack.enter_context(_Output(sink)) for sink in self._outputs.own_sinks(name, source)]
            pairs = events_of(source, own, sinks, stop=self._halt, pool=pool, name=name)
            for event, _ in stack.enter_context(closing(pairs)):
                yield event
        if source.problem:
            raise CutShortError(source.problem)


class _OutputError(StreamdetError):
    """Such as a full disk."""


@contextmanager
def _as_output() -> Iterator[None]:
    try:
        yield
    except StreamdetError as error:
        raise _OutputError(str(error)) from error


class _Output(Sink):
    """A sink whose faults can be told from the source's."""

    def __init__(self, sink: Sink) -> None:
        self._sink, self.needs_frames = sink, sink.needs_frames

    def write(self, event: Event, frame: Frame | None = None) -> None:
        with _as_output():
            self._sink.write(event, frame)

    def close(self) -> None:
        with _as_output():
            self._sink.close()
