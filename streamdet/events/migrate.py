"""Bringing events of schema 1 up to date.

Its times count from the video's first frame. Those of schema 2 are a player's, which differ if the picture starts
after the sound. Only the video tells by how much.
"""

import logging
import os

from streamdet.errors import StreamdetError
from streamdet.events.origin import find_video, is_replayable
from streamdet.events.structs import SCHEMA, EventDict, Start

log = logging.getLogger(__name__)

_TIMES = {"start": ("duration", "start", "end"), "cover": ("start", "end"), "exit": ("time", "first_time")}


def clock_offset(start: Start, events: str | os.PathLike[str], video: str | os.PathLike[str] | None) -> float | None:
    """The seconds to add to the times of a schema 1 file, or None if its video is not at hand."""
    from streamdet.source import open_source

    if start.live or start.still:
        return 0.0
    try:
        with open_source(video or find_video(start, events)) as source:
            return 0.0 if source.info.live else next((frame.time for frame in source.frames()), 0.0)
    except StreamdetError:
        if not video and is_replayable(start):  # whoever named a video is about to open it, and be told why not
            log.warning(
                "%s has schema 1 and its video cannot be read, so its times count from the first frame.", events
            )
        return None


def migrated(event: EventDict, offset: float) -> EventDict:
    """An event of schema 1, as one of today's."""
    kind = event["type"]
    times = {key: round(event[key] + offset, 6) for key in _TIMES.get(kind, ("time",)) if event.get(key) is not None}
    return event | (times if offset else {}) | ({"schema": SCHEMA} if kind == "start" else {})
