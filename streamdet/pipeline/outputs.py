"""A whole run of `detect`: it opens the source, searches it, and writes whatever the settings ask for.

The first worker is started before the slow imports, which are therefore made late.
"""

from __future__ import annotations

import atexit
import logging
import threading
import weakref
from collections.abc import Callable, Generator
from concurrent.futures import Future
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from streamdet.destination import AnyPath, check_outputs, writing
from streamdet.errors import StreamdetError
from streamdet.pipeline.pool import Pool
from streamdet.pipeline.waiting import wait_for
from streamdet.settings import Settings, load_settings
from streamdet.source import Source, open_source, source_files

if TYPE_CHECKING:
    from streamdet.events import Event
    from streamdet.source import Frame

log = logging.getLogger(__name__)


class CutShortError(StreamdetError):
    """The source ended too soon. All that it held has been reported."""


def detect(
    source: AnyPath | int | None = None, *, config: AnyPath | None = None, **settings: Any
) -> Generator[Event, None, None]:
    """The events of a file, image, stream or camera, as dicts, while it is searched.

    Keywords are the settings of docs/settings.md, such as `model`, `min_size` and `output`, and win over the YAML file
    `config`. Leaving the loop early ends the workers and finishes any video. Bad input raises StreamdetError. A file
    that is cut short gives what it has, a logged warning, and an `end` event whose `complete` is false.
    """
    events = _detect(load_settings(config, source=source, **settings), config)
    _unfinished.add(events)
    return events


def _detect(settings: Settings, config: AnyPath | None) -> Generator[Event, None, None]:
    try:
        with closing(session(settings, config=config)) as events:
            yield from (event for event in events if is_wanted(event, settings))
    except CutShortError as error:
        log.warning("Warning: %s", error)


_unfinished: weakref.WeakSet[Generator[Event, None, None]] = weakref.WeakSet()


@atexit.register
def _finish_all() -> None:
    """Close runs that a script left open, while threads can still be joined and videos finished."""
    for events in list(_unfinished):
        with suppress(ValueError):  # another thread is in it
            events.close()


def is_wanted(event: Event, settings: Settings) -> bool:
    """Whether the user asked for events of this type."""
    from streamdet.events import BRIEF

    return not settings.appearances or event["type"] in BRIEF


def open_configured(settings: Settings, *, threads: int = 0, stop: threading.Event | None = None) -> Source:
    """The source that the settings name. If `stop` is set meanwhile, it raises KeyboardInterrupt.

    It is opened in a thread, because no signal is handled while FFmpeg waits for a server.
    """
    opened: Future[Source] = Future()
    choices = {name: getattr(settings, name) for name in ("start", "end", "every", "timeout", "reconnect")}

    def open_it() -> None:
        try:
            opened.set_result(open_source(_named_source(settings), threads=threads, **choices))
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


def session(
    settings: Settings, *, config: AnyPath | None = None, stop: threading.Event | None = None, early: bool = False
) -> Generator[Event, None, None]:
    """Every event of a run. `end` comes once the video is finished, and CutShortError may follow it.

    With `early` a worker starts before the source is opened. Otherwise a short source is searched in this process,
    which keeps the engine loaded for the next call.
    """
    inputs = _check(settings, config)
    stop = stop or threading.Event()
    with ExitStack() as stack:
        pool = stack.enter_context(Pool(settings)) if early and settings.workers != 0 else None
        from streamdet.pipeline.loop import PIXELS_A_START, pixels_in, run
        from streamdet.pipeline.targets import targets_of

        targets_of(settings)  # a wrong model is refused before a camera is opened
        source = stack.enter_context(open_configured(settings, stop=stop))
        if not pool and settings.workers is None and pixels_in(source.info, settings) < PIXELS_A_START:
            settings = msgspec.structs.replace(settings, workers=0)
        maps: dict[int, Any] | None = {} if settings.work_map else None
        keep_frames = bool(settings.output or settings.preview or settings.snapshots)
        pairs: Any = run(source, settings, keep_frames=keep_frames, stop=stop, pool=pool, work_maps=maps)
        save = _event_file(settings, stack)
        show, finish = _pictures(settings, source, maps, stack)
        stack.enter_context(closing(pairs))
        if settings.snapshots:
            from streamdet.pipeline.snapshots import Snapshots

            pairs = Snapshots(settings.snapshots, source.info, inputs=inputs, overwrite=settings.overwrite).take(pairs)
        fault = None
        for event, frame in pairs:
            if event["type"] != "end":
                save(event)
                yield event
            try:
                if frame and not fault:
                    show(event, frame)
                elif event["type"] == "end":
                    finish()
            except StreamdetError as error:  # such as a full disk: the events still get their end
                fault = fault or error
                stop.set()
            if event["type"] == "end":
                event["complete"] &= not fault
                save(event)
                yield event
        if fault:
            raise fault
        if source.problem:
            raise CutShortError(source.problem)


def _check(settings: Settings, config: AnyPath | None) -> list[AnyPath | None]:
    """Refuse outputs that must not be written. Returns the run's inputs."""
    if settings.work_map and not (settings.output or settings.preview):
        raise StreamdetError("the work map is drawn on the picture, so it needs --output or --preview")
    models = (model for model in settings.model if Path(model).suffix)
    inputs = [*source_files(_named_source(settings)), config, *models]
    check_outputs([settings.output, settings.events], inputs=inputs, overwrite=settings.overwrite)
    return inputs


def _event_file(settings: Settings, stack: ExitStack) -> Callable[[Event], None]:
    """What saves an event. The file is opened with the first, so that a run that cannot start replaces nothing."""
    from streamdet.events import encode

    path, file = settings.events, None

    def save(event: Event) -> None:
        nonlocal file
        if path:
            with writing(path):
                file = file or stack.enter_context(Path(path).open("wb", buffering=0))  # noqa: SIM115
                line = encode(event) if is_wanted(event, settings) else b""
                while line:
                    line = line[file.write(line) :]

    return save


def _pictures(
    settings: Settings, source: Source, maps: dict[int, Any] | None, stack: ExitStack
) -> tuple[Callable[[Event, Frame], None], Callable[[], None]]:
    """What paints a frame for the video and the preview, and what finishes the video."""
    if not (settings.output or settings.preview):
        return lambda event, frame: None, lambda: None
    from streamdet.video import DEFAULT_QUALITY, VideoWriter
    from streamdet.video.overlay import painter

    writer = preview = None
    if settings.output:
        quality = settings.quality or DEFAULT_QUALITY
        writer = stack.enter_context(VideoWriter(settings.output, source, quality=quality, mute=settings.mute))
    if settings.preview:
        from streamdet.video.preview import Preview

        preview = stack.enter_context(Preview(source.info.name, port=settings.preview_port))
        log.warning("Preview: %s", preview.url)

    def show(event: Event, frame: Frame) -> None:
        paint = painter(event["detections"], None if maps is None else maps.pop(frame.index))
        if preview:
            preview.show(frame, paint)
        if writer:
            writer.write(frame, paint)

    return show, writer.close if writer else lambda: None
