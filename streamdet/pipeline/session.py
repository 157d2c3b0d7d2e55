"""A whole run of `detect`: it opens the source and the sinks that the settings name, and runs the loop."""

import logging
import threading
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from streamdet.destination import AnyPath, check_outputs
from streamdet.errors import StreamdetError
from streamdet.events import Event
from streamdet.pipeline.loop import events_of
from streamdet.runtime.waiting import wait_for
from streamdet.settings import Settings
from streamdet.sinks import EventFile, Sink
from streamdet.source import AnySource, Source, is_named, open_source, source_files
from streamdet.temporal.targets import targets_of

log = logging.getLogger(__name__)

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
    """Every event of a run, after the settings' sinks and then `sinks` have had it. CutShortError may follow `end`.

    `frames` are arrays to search in place of the settings' source.
    """
    named = _named_source(settings) if frames is None else frames
    inputs = [*source_files(named), config, *(model for model in settings.model if Path(model).suffix)]
    if settings.work_map and not (settings.output or settings.preview):
        raise StreamdetError("the work map is drawn on the picture, so it needs --output or --preview")
    check_outputs([settings.output, settings.events], inputs=inputs, overwrite=settings.overwrite)
    targets_of(settings)  # a wrong model is refused before a camera is opened
    with ExitStack() as stack:
        source = stack.enter_context(open_configured(settings, named, stop=stop, bgr=bgr, wait=True))
        own = [stack.enter_context(sink) for sink in _sinks(settings, source, inputs, stop)]
        for event, _ in stack.enter_context(closing(events_of(source, settings, [*own, *sinks], stop=stop))):
            yield event
    if source.problem:
        raise CutShortError(source.problem)


def _sinks(
    settings: Settings, source: Source, inputs: list[AnyPath | None], stop: threading.Event | None
) -> Iterator[Sink]:
    """The event file comes last, so that it has what the others add to an event."""
    if settings.output:
        from streamdet.sinks.video import VideoSink

        yield VideoSink(settings.output, source, quality=settings.quality, mute=settings.mute)
    if settings.preview:
        from streamdet.sinks.preview import Preview

        yield (preview := Preview(source.info.name, port=settings.preview_port))
        log.warning("Preview: %s", preview.url)
    if settings.snapshots:
        from streamdet.sinks.snapshots import Snapshots

        yield Snapshots(settings.snapshots, source.info, inputs=inputs, overwrite=settings.overwrite)
    if settings.events:
        yield EventFile(settings.events, brief=settings.appearances, stop=stop)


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
