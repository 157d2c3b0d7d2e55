"""The one loop under every command that searches: a source goes in, and events come out in order."""

import threading
from collections.abc import Generator, Iterable
from contextlib import ExitStack, closing

from streamdet.errors import StreamdetError
from streamdet.events import End, Event, EventDict, FrameEvent, Start, to_dict
from streamdet.pipeline.timeline import Timeline
from streamdet.runtime.pool import Pool
from streamdet.runtime.process import loading
from streamdet.runtime.waiting import on_stop
from streamdet.settings import Settings
from streamdet.sinks import Sink
from streamdet.source import Frame, Source


def events_of(
    source: Source,
    settings: Settings,
    sinks: Iterable[Sink] = (),
    *,
    command: str = "detect",
    keep_frames: bool = False,
    stop: threading.Event | None = None,
    pool: Pool | None = None,
    name: str | None = None,
) -> Generator[tuple[Event, Frame | None], None, None]:
    """Search an open source. Each event goes to the sinks, and is then given, with its frame if that was kept.

    Once there has been a `start` there is an `end`, also when `stop` is set, and before a StreamdetError is raised.
    Several sources may share a `pool`, each in a thread of its own. A `name` is put in every event as `source`.
    """
    sinks = list(sinks)
    keep_frames = keep_frames or any(sink.needs_frames for sink in sinks)
    with ExitStack() as stack:
        pool = pool or stack.enter_context(Pool(settings.workers))
        if stop:
            stack.enter_context(on_stop(stop, source.interrupt))
        with loading():
            from streamdet.pipeline.searching import Searching

            searching = Searching(source, settings, pool, keep_frames=keep_frames)
        timeline = Timeline(source, settings, searching.targets, command, name)
        for event, frame in timeline.events(stack.enter_context(closing(iter(searching)))):
            _deliver(event, frame, sinks, searching.faults)
            yield event, frame if isinstance(event, FrameEvent) else None
            if searching.faults or (stop and stop.is_set()):
                source.interrupt()
    if searching.faults:
        raise searching.faults[0]


def _deliver(event: Event, frame: Frame | None, sinks: list[Sink], faults: list[StreamdetError]) -> None:
    """A sink that fails, as on a full disk, is dropped. The others still get their `end`, which says so."""
    if faults and isinstance(event, End):
        event.complete = False
    for sink in tuple(sinks):
        try:
            sink.write(event, frame)
        except StreamdetError as error:
            if isinstance(event, Start):
                raise
            if isinstance(event, End):
                event.complete = False
            faults.append(error)
            sinks.remove(sink)


def run(
    source: Source, settings: Settings, sinks: Iterable[Sink] = (), *, keep_frames: bool = False
) -> Generator[tuple[EventDict, Frame | None], None, None]:
    """`events_of`, with events as dicts."""
    with closing(events_of(source, settings, sinks, keep_frames=keep_frames)) as pairs:
        yield from ((to_dict(event), frame) for event, frame in pairs)
