"""Bringing events of schema 1 up to date.

Its times count from the video's first frame, and follow any jump in the timestamps. Those of schema 2 are a player's,
which differ if the picture starts after the sound, and mend such jumps. Only the video tells by how much.
"""

import os

from streamdet.errors import StreamdetError
from streamdet.events.origin import find_video
from streamdet.events.structs import SCHEMA, EventDict, Start

_JUMP = 1.0  # seconds

_Path = str | os.PathLike[str]


class Migration:
    """Of one run. It raises StreamdetError if the video cannot be read: `video`, or else the one that `start` names."""

    def __init__(self, start: Start, events: _Path, video: _Path | None) -> None:
        from streamdet.source import open_source

        self._video = None if start.live or start.still else video or find_video(start, events)
        self._offset, self._fps = 0.0, start.fps or 25.0
        self._drift = 0.0  # of the last event's time from what its frame number implies
        self._times: dict[int, float] = {}  # by frame, read only once there has been a jump
        if self._video:
            with open_source(self._video) as source:
                if source.info.live:
                    raise StreamdetError(f"{source.info.name} is live")
                self._offset = source.info.first_time

    def apply(self, event: EventDict) -> EventDict:
        """The next event, as one of today's."""
        kind = event["type"]
        if kind in ("start", "cover"):
            moved = {key: self._time(event[key]) for key in ("duration", "start", "end") if event.get(key) is not None}
            return event | moved | ({"schema": SCHEMA} if kind == "start" else {})
        if "frame" not in event or "time" not in event:
            return event
        if kind != "exit":
            self._watch(event["time"] - event["frame"] / self._fps)
        moved = {"time": self._time(event["time"], event["frame"])}
        if kind == "exit":
            moved["first_time"] = self._time(event["first_time"], event.get("first_frame", -1))
        return event | moved

    def _time(self, old: float, frame: int = -1) -> float:
        return round(self._times.get(frame, old + self._offset), 6)

    def _watch(self, drift: float) -> None:
        from streamdet.source import open_source

        if self._video and not self._times and abs(drift - self._drift) > _JUMP:
            with open_source(self._video) as source:
                self._times = {frame.index: frame.time for frame in source.frames()}
        self._drift = drift
