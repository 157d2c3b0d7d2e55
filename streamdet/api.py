"""`streamdet.detect`."""

import atexit
import logging
import weakref
from collections.abc import Generator, Mapping
from contextlib import closing, suppress
from typing import Any

from streamdet.destination import AnyPath
from streamdet.events import BRIEF, Event, EventDict, to_dict, type_of
from streamdet.pipeline import CutShortError
from streamdet.pipeline.session import session
from streamdet.settings import load_settings
from streamdet.source import AnySource, is_named

log = logging.getLogger(__name__)

_unfinished: weakref.WeakSet[Generator[EventDict, None, None]] = weakref.WeakSet()


def detect(
    source: AnySource | None = None, *, config: AnyPath | None = None, bgr: bool = False, **settings: Any
) -> Generator[EventDict, None, None]:
    """The events of a file, image, stream, camera or iterable of arrays, as dicts, while it is searched.

    Keywords are the settings of docs/settings.md, such as `model`, `min_size` and `output`, and win over the YAML file
    `config`. A list of sources, or a dict of them by name, is searched at once, and each event then has `source`.
    Arrays are grey, RGB or with `bgr` BGR, and come at `fps`. Leaving the loop early ends the workers and
    finishes any video. Bad input raises StreamdetError. A file that is cut short gives what it has, a logged warning,
    and an `end` event whose `complete` is false.
    """
    name, frames = (source, None) if source is None or _is_names(source) else (None, source)
    chosen = load_settings(config, source=name, **settings)
    events = _as_dicts(session(chosen, frames, bgr=bgr, config=config), brief=chosen.appearances)
    _unfinished.add(events)
    return events


def _is_names(source: AnySource) -> bool:
    """Whether it names one source or several, rather than holding arrays."""
    first = source[0] if isinstance(source, list | tuple) and source else source
    return is_named(first) or isinstance(first, Mapping)


def _as_dicts(events: Generator[Event, None, None], *, brief: bool) -> Generator[EventDict, None, None]:
    try:
        with closing(events):
            yield from (to_dict(event) for event in events if not brief or type_of(event) in BRIEF)
    except CutShortError as error:
        log.warning("Warning: %s", error)


@atexit.register
def _finish_all() -> None:
    """Close runs that a script left open, while videos can still be finished."""
    for events in list(_unfinished):
        with suppress(ValueError):  # another thread is in it
            events.close()
