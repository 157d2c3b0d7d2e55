"""Opening a source as the settings say."""

import importlib
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from streamdet.errors import StreamdetError
from streamdet.runtime.process import loading
from streamdet.runtime.waiting import wait_for
from streamdet.settings import Settings
from streamdet.source import AnySource, Source, is_named, open_source
from streamdet.source.address import Named, locate

_OPENING = ("start", "end", "every", "timeout", "reconnect", "rotate", "fps", "ca_file")
_CAMERA = ("camera_size", "camera_rate", "camera_format")


class CutShortError(StreamdetError):
    """The source ended too soon. All that it held has been reported."""


def open_configured(
    settings: Settings,
    source: AnySource | None = None,
    *,
    stop: threading.Event | None = None,
    meanwhile: Callable[[], None] | None = None,
    **options: Any,
) -> Source:
    """`source`, or the one that the settings name, opened as they say, with any more `options` of `open_source`.

    `meanwhile` is called while FFmpeg probes it. If `stop` is set before that is over, it raises KeyboardInterrupt.
    """
    source = named_source(settings) if source is None else source
    options = {name: getattr(settings, name) for name in _OPENING + _CAMERA} | options
    if not is_named(source):
        return open_source(source, **options)
    with loading():
        importlib.import_module("streamdet.source.recorded")  # here, as OpenCV must not be imported by two threads
    if may_be_live(source):
        load_engine(settings)
    opened: Future[Source] = Future()  # by a thread, because no signal is handled while FFmpeg waits for a server

    def open_it() -> None:
        try:
            opened.set_result(open_source(source, **options))
        except BaseException as error:
            opened.set_exception(error)

    threading.Thread(target=open_it, name="streamdet opener", daemon=True).start()
    try:
        if meanwhile:
            meanwhile()
        if not wait_for(opened, stop or threading.Event()):
            raise KeyboardInterrupt
    except BaseException:
        opened.add_done_callback(lambda _: None if opened.exception() else opened.result().close())
        raise
    return opened.result()


def named_source(settings: Settings) -> str:
    """The one source that the settings name."""
    if settings.source is None:
        raise StreamdetError("there is no source: name one, or set `source` in the config file")
    return settings.source


def may_be_live(source: Named) -> bool:
    """As far as its name tells."""
    return locate(source).kind in ("url", "camera")


def import_engine() -> None:
    """The part of `load_engine` that is never slow."""
    with loading():
        importlib.import_module("streamdet.pipeline.searching")


def load_engine(settings: Settings) -> None:
    """Call it before a live source is opened, whose first frames would be dropped meanwhile."""
    with loading():
        from streamdet.pipeline.searching import StretchSearcher

        StretchSearcher(settings)
