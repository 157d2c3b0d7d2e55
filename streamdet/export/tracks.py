"""What a whole run says about each track. Memory grows with the tracks, not with the frames."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from streamdet.events import Cut, Detection, Event, FrameEvent, Lost, Resize, Start
from streamdet.video.views import merit


class View(NamedTuple):
    """A detection, as a picture of its track."""

    merit: float
    frame: int
    time: float
    detection: Detection


@dataclass(slots=True)
class TrackSummary:
    """Times are in seconds. `end_time` is when the track's last frame leaves the screen. Shots count from 1."""

    label: str
    shot: int
    file: str | None
    first_frame: int
    first_time: float
    last_frame: int = 0
    end_time: float = 0.0
    screen_time: float = 0.0
    frames: int = 0
    score_sum: float = 0.0
    identity: str | None = None
    person: int | None = None
    zones: tuple[str, ...] = ()
    views: dict[int, View] = field(default_factory=dict)  # the best of each run of `stride` detections
    stride: int = 1

    @property
    def best(self) -> View:
        return max(self.views.values(), key=lambda view: view.merit)

    def _offer(self, view: View, max_views: int) -> None:
        """Keep views that are spread over the whole track, by doubling the stride whenever there are too many."""
        if self.frames // self.stride >= max_views:
            self.stride *= 2
            worst_first = sorted(self.views.items(), key=lambda item: (item[1].merit, -item[0]))
            self.views = dict(sorted({slot // 2: view for slot, view in worst_first}.items()))
        slot = self.frames // self.stride
        if slot not in self.views or view.merit > self.views[slot].merit:
            self.views[slot] = view


class Summary:
    """`tracks` has each by its id, in order of appearance. Only detections count: `enter` and `exit` may be missing.

    A frame is on screen until the next, so with `every` a sample stands for the time up to the next one.
    """

    def __init__(self, start: Start, events: Iterable[Event], *, max_views: int = 1) -> None:
        self.tracks: dict[int, TrackSummary] = {}
        self.cuts: list[float] = []
        self.end_time = start.start or 0.0
        self._size, self._max_views = (start.width, start.height), max_views
        self._showing: dict[int, TrackSummary] = {}
        period, shown = start.every or 1 / (start.fps or 25), None
        for event in events:
            if isinstance(event, FrameEvent):
                if shown is not None:
                    self._show(shown, event.time)
                shown = event.time
                self._add(event)
            elif isinstance(event, Lost) and shown is not None:  # nobody is on a screen that is dark
                self._show(shown, shown + period)
                shown = None
            elif isinstance(event, Cut):
                self.cuts.append(event.time)
            elif isinstance(event, Resize):
                self._size = event.width, event.height
        if shown is not None:
            self._show(shown, shown + period)

    def _add(self, event: FrameEvent) -> None:
        for one in event.detections:
            if (track := self.tracks.get(one.track)) is None:
                track = TrackSummary(one.label, len(self.cuts) + 1, event.file, event.frame, event.time)
                self.tracks[one.track] = track
            track._offer(View(merit(one, *self._size), event.frame, event.time, one), self._max_views)
            track.last_frame, track.frames, track.score_sum = event.frame, track.frames + 1, track.score_sum + one.score
            track.identity, track.person = one.identity or track.identity, one.person or track.person
            if one.zones:
                track.zones = tuple(dict.fromkeys((*track.zones, *one.zones)))
            self._showing[one.track] = track

    def _show(self, time: float, until: float) -> None:
        for track in self._showing.values():
            track.end_time, track.screen_time = until, track.screen_time + until - time
        self._showing, self.end_time = {}, until
