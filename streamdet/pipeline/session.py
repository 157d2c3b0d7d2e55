"""A whole run of `detect`: it opens the sources and the sinks that the settings name, and runs the loop."""

import threading
from collections.abc import Generator, Iterable
from concurrent.futures import Future
from contextlib import ExitStack, closing
from typing import Any

import msgspec

from streamdet.destination import AnyPath
from streamdet.errors import StreamdetError
from streamdet.events import Event
from streamdet.pipeline.loop import events_of
from streamdet.pipeline.outputs import Outputs
from streamdet.runtime.waiting import wait_for
from streamdet.settings import Settings
from streamdet.sinks import Sink
from streamdet.source import AnySource, Source, is_named, open_source
from streamdet.temporal.targets import targets_of

_OPENING = ("start", "end", "every", "timeout", "reconnect", "rotate", "fps", "ca_file")
_CAMERA = ("camera_size", "camera_rate", "camera_format")


class CutShortError(StreamdetError):
    """The source ended too soon. All that it held has been reported."""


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
        frames = _named_source(settings)
    with Outputs(settings, config) as outputs:
        for own in settings.sources.values() or [settings]:
            targets_of(own)  # a wrong model is refused before a camera is opened
        if frames is None:
            from streamdet.pipeline.several import Several

            yield from Several(settings, outputs).events(sinks, stop)
            return
        with open_configured(settings, frames, stop=stop, bgr=bgr, wait=True) as source, ExitStack() as stack:
            outputs.begin()
            made = [stack.enter_context(sink) for sink in outputs.own_sinks("", source)]
            made += outputs.shared_sinks(live=source.info.live, stop=stop)
            for event, _ in stack.enter_context(closing(events_of(source, settings, [*made, *sinks], stop=stop))):
                yield event
    if source.problem:
        raise CutShortError(source.problem)


def open_configured(
    settings: Settings, source: AnySource | None = None, *, stop: threading.Event | None = None, **options: Any
) -> Source:
    """`source`, or the one that the settings name, opened as they say, with any more `options` of `open_source`.

    If `stop` is set meanwhile, it raises KeyboardInterrupt.
    """
    source = _named_source(settings) if source is None else source
    options = {name: getattr(settings, name) for name in _OPENING + _CAMERA} | options
    if not is_named(source):
        return open_source(source, **options)
    opened: Future[Source] = Future()  # by a thread, because no signal is handled while FFmpeg waits for a server

    def open_it() -> None:
        try:
            opened.set_result(open_source(source, **options))
        except BaseException as error:
            opened.set_exception(error)

    threading.Thread(target=open_it, name="streamdet opener", daemon=True).start()
    try:
        if not wait_for(opened, stop or threading.Event()):
            raise KeyboardInterrupt
    except KeyboardInterrupt:
        opened.add_done_callback(lambda _: None if opened.exception() else opened.result().close())
        raise
    return opened.result()


def _named_source(settings: Settings) -> str:
    if settings.source is None:
        raise StreamdetError("there is no source: name one, or set `source` in the config file")
    return settings.source
