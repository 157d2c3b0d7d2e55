"""A whole run of `detect`: it opens the sources and the sinks that the settings name, and runs the loop."""

import threading
from collections.abc import Generator, Iterable
from contextlib import ExitStack, closing

import msgspec

from streamdet.destination import AnyPath
from streamdet.events import Event
from streamdet.pipeline.loop import events_of
from streamdet.pipeline.opening import CutShortError, import_engine, named_source, open_configured
from streamdet.pipeline.outputs import Outputs
from streamdet.pipeline.several import Several
from streamdet.settings import Settings
from streamdet.sinks import Sink
from streamdet.source import AnySource
from streamdet.temporal.targets import targets_of


def session(
    settings: Settings,
    frames: AnySource | None = None,
    *,
    bgr: bool = False,
    sinks: Iterable[Sink] = (),
    config: AnyPath | None = None,
    stop: threading.Event | None = None,
) -> Generator[Event, None, None]:
    """Every event of a run, after the settings' sinks and then `sinks` have had it. An error may follow the last.

    `frames` are arrays to search in place of the settings' source.
    """
    if frames is not None:
        settings = msgspec.structs.replace(settings, source=None, sources={})
    elif not settings.sources:
        frames = named_source(settings)
    with Outputs(settings, config) as outputs:
        for own in settings.sources.values() or [settings]:
            targets_of(own)  # a wrong model is refused before a camera is opened
        if frames is None:
            yield from Several(settings, outputs).events(sinks, stop)
            return
        opened = open_configured(settings, frames, stop=stop, meanwhile=import_engine, bgr=bgr, wait=True)
        with opened as source, ExitStack() as stack:
            outputs.begin()
            made = [stack.enter_context(sink) for sink in outputs.own_sinks("", source)]
            made += outputs.shared_sinks(live=source.info.live, stop=stop)
            for event, _ in stack.enter_context(closing(events_of(source, settings, [*made, *sinks], stop=stop))):
                yield event
    if source.problem:
        raise CutShortError(source.problem)
