"""Finding and tracking objects in frames that the caller supplies one at a time."""

import math
from numbers import Real
from typing import Any

import numpy as np

from streamdet.destination import AnyPath
from streamdet.detector import Detection, picture_for
from streamdet.errors import StreamdetError
from streamdet.events import Detection as Tracked
from streamdet.events import Event, EventDict, FrameEvent, to_dict
from streamdet.rows import SCORE
from streamdet.settings import SEARCH, Settings, load_settings
from streamdet.temporal.models import load_models
from streamdet.temporal.search import StreamSearch
from streamdet.temporal.stillness import Stillness
from streamdet.tracks import Tracker


class Stream:
    """The state of one video: what was seen where, and its tracks. One thread may use it at a time.

    Keywords are `detect`'s settings for the search and for tracking, and win over the YAML file `config`. Frames come
    at `fps` unless they are given a time, and are BGR if `bgr`.
    """

    def __init__(
        self, fps: float | None = None, *, config: AnyPath | None = None, bgr: bool = False, **settings: Any
    ) -> None:
        if others := sorted(set(settings) & set(Settings.__struct_fields__) - set(SEARCH)):
            raise StreamdetError(f"a Stream has no use for `{others[0]}`; it takes {', '.join(SEARCH)}")
        chosen = load_settings(config, fps=fps, **settings)
        chosen = Settings(fps=chosen.fps, **{name: getattr(chosen, name) for name in SEARCH})
        self._models, self._step, self._bgr = load_models(chosen), 1 / (chosen.fps or 30), bgr
        self._search = StreamSearch(self._models)
        thresholds = {target.label: target.threshold for target, _ in self._models}
        self._tracker = Tracker(chosen.tracks, thresholds, zones=chosen.zones, lines=chosen.lines, live=True)
        self._index, self._time = 0, -math.inf
        self._events: list[Event] = []
        self._answer: list[Detection] = []
        self._stillness: Stillness | None = None

    def update(self, frame: np.ndarray, *, time: float | None = None, bgr: bool | None = None) -> list[Detection]:
        """The tracked objects in this frame, a uint8 array that is not kept. `time` is in seconds, on any clock."""
        if time is None:
            time = self._time + self._step if self._index else 0.0
        if not (isinstance(time, Real) and self._time <= time and math.isfinite(time)):
            raise StreamdetError(f"time must be seconds that never go back, but {time!r} follows {self._time:g}")
        frame, time = np.asarray(frame), float(time)
        if self._stillness and not self._search.is_due(time) and self._stillness.holds(frame):
            self._events = []
        else:
            self._look(frame, time, self._bgr if bgr is None else bgr)
        self._index, self._time = self._index + 1, time
        return list(self._answer)

    @property
    def events(self) -> list[EventDict]:
        """The events of the last update, such as `enter`, `exit` and `cut`, as `detect` gives them; but no `frame`."""
        return [to_dict(event) for event in self._events if not isinstance(event, FrameEvent)]

    def _look(self, frame: np.ndarray, time: float, bgr: bool) -> None:
        observation = self._search.update(picture_for(self._models, frame, bgr), time)
        self._events = self._tracker.step(self._index, time, observation)
        self._answer = [
            _public(one) for each in self._events if isinstance(each, FrameEvent) for one in each.detections
        ]
        found = observation.detections
        sure = sum(row[SCORE] >= target.threshold for target, _ in self._models for row, _ in found[target.label])
        settled = sure <= len(self._answer)  # or the tracker needs more frames, to confirm a newcomer
        self._stillness = Stillness(frame, (one.box for one in self._answer)) if settled else None


def _public(one: Tracked) -> Detection:
    return Detection(
        one.label, one.box, one.score, one.eyes, one.landmarks, one.track, tuple(one.zones or ()), one.person
    )
