"""The covers of each frame, from the events before and after it. Every track gets them; see `selection`."""

from collections import deque
from collections.abc import Iterable
from math import cos, hypot, inf, radians, sin, sqrt
from typing import NamedTuple

from streamdet.events import Cover as AddedBox
from streamdet.events import Cut, Event, Exit, FrameEvent, Resize, Start
from streamdet.events.covers import Covers
from streamdet.events.structs import Covering
from streamdet.redaction.covers import Cover
from streamdet.redaction.judge import Judge
from streamdet.redaction.path import MAX_GAP, Mark, Path, Place
from streamdet.tracks.bodies import FACE

_SURE = 0.25, MAX_GAP  # seconds that a cover goes on beyond an end of its track, and through a gap
_DOUBTFUL = 0.125, 0.5
_MARGIN = 1.0  # pixels, for colour planes of half the size
_STEADY = 0.8  # the score of a face in plain view
_LATELY = 0.1  # seconds


class Planned(NamedTuple):
    """One frame."""

    frame: int
    time: float
    covers: list[Cover]


class _Waiting(NamedTuple):
    frame: int
    time: float
    scale: tuple[float, float]  # of its size over the first frame's, in whose pixels paths are kept
    untracked: list[Cover]


class Planner:
    """Takes events with `add`, and gives each frame in turn with `pop`.

    The further `add` is ahead, up to MAX_GAP, the more it can cover. `judge` is one that has seen the whole run;
    without it, tracks are judged by the events so far.
    """

    def __init__(self, covering: Covering, added: Iterable[AddedBox] = (), judge: Judge | None = None) -> None:
        self.judge = judge or Judge(covering.threshold)
        self._judging = judge is None
        self._covering, self._added = covering, Covers(added)
        self._waiting: deque[_Waiting] = deque()
        self._paths: dict[int, Path] = {}
        self._ended: set[int] = set()
        self._first_size: tuple[int, int] | None = None
        self._scale, self._period, self._separate = (1.0, 1.0), 0.0, False
        self._shot_starts = deque([-inf])

    @property
    def ahead(self) -> float:
        """Seconds from the next frame to give to the last one added; below 0 if there is none."""
        return self._waiting[-1].time - self._waiting[0].time if self._waiting else -1.0

    def add(self, event: Event) -> None:
        """Take the next event."""
        if self._judging:
            self.judge.see(event)
        match event:
            case Start():
                self._period, self._separate = 1 / event.fps if event.fps else 0.0, event.photos
                self._first_size = (event.width, event.height) if event.width else None
            case Resize():
                self._first_size = width, height = self._first_size or (event.width, event.height)
                self._scale = event.width / width, event.height / height
            case Cut():
                self._shot_starts.append(event.time)
            case Exit() if self._judging:
                self._ended.add(event.track)
            case FrameEvent():
                self._add_frame(event)

    def _add_frame(self, event: FrameEvent) -> None:
        (across, down), seen, untracked = self._scale, {0}, list[Cover]()
        self._waiting.append(_Waiting(event.frame, event.time, self._scale, untracked))
        if self._separate:
            self._shot_starts.append(event.time)
        for one in event.detections:
            x, y, width, height = one.box
            if one.track in seen:  # typed into the frame's line, with no id or a copied one
                pad = self._covering.padding * sqrt(width * height)
                untracked.append(Cover.of_box((x - pad, y - pad, width + 2 * pad, height + 2 * pad)))
                continue
            seen.add(one.track)
            box = (x + width / 2) / across, (y + height / 2) / down, width / across, height / down
            mark = Mark(event.time, *box, one.tilt or 0.0, one.score, one.doubt)
            self._paths.setdefault(one.track, Path(one.label)).marks.append(mark)

    def pop(self) -> Planned:
        """The first frame that has not been given yet."""
        frame, time, scale, untracked = self._waiting.popleft()
        until, starts = self._waiting[0].time if self._waiting else time + self._period, self._shot_starts
        while len(starts) > 1 and starts[1] <= time:
            starts.popleft()
        shot = starts[0], starts[1] if len(starts) > 1 else inf
        covers = [*untracked, *map(Cover.of_box, self._added.boxes(time, until))]
        places = {}
        for track, path in list(self._paths.items()):
            path.forget(time)
            if not path.marks:
                del self._paths[track]
                continue
            reach, gap = _SURE if self.judge.verdict(track).sure else _DOUBTFUL
            if place := path.place(time, max(reach, 1.5 * self._period), gap, shot):
                places[track] = place
        covers += self._covers(places, time, scale)
        for track in self._ended - self._paths.keys():
            self._ended.remove(track)
            self.judge.forget(track)
        return Planned(frame, time, covers)

    def _covers(self, places: dict[int, Place], time: float, scale: tuple[float, float]) -> list[Cover]:
        covers = {track: self._cover(track, self._paths[track].label, place, *scale) for track, place in places.items()}
        steady = [track for track, cover in covers.items() if cover.steady]
        for track, cover in covers.items():
            if not cover.steady and (fronts := [each for each in steady if cover.touches(covers[each])]):
                covers[track] = cover._replace(hidden=all(self._is_hidden(track, each, time) for each in fronts))
        return list(covers.values())

    def _is_hidden(self, track: int, front: int, time: float) -> bool:
        """Whether a face is not to be seen now, and was beside another, not over it, when it was last and next seen."""
        path, other = self._paths[track], self._paths[front]
        seen = path.nearest(time, self._covering.threshold.get(path.label, 0.0))
        if path.label != FACE or not seen or any(abs(mark.time - time) < _LATELY for mark in seen):
            return False
        return not any(
            abs(mark.x - each.x) < each.width / 2 and abs(mark.y - each.y) < each.height / 2
            for mark in path.nearest(time, _STEADY) or seen
            for each in other.nearest(mark.time, 0.0)
        )

    def _cover(self, track: int, label: str, place: Place, across: float, down: float) -> Cover:
        width, height = place.width * across, place.height * down
        slack_x, slack_y = place.slack_x * across, place.slack_y * down
        c, s = cos(radians(place.tilt)), sin(radians(place.tilt))
        pad = self._covering.padding * sqrt(width * height) + _MARGIN
        return Cover(
            place.x * across,
            place.y * down,
            (width * c * c + height * s * s) / 2 + hypot(slack_x * c, slack_y * s) + pad,
            (height * c * c + width * s * s) / 2 + hypot(slack_x * s, slack_y * c) + pad,
            place.tilt,
            self._covering.shape or ("ellipse" if label == FACE else "box"),
            track,
            place.doubt,
            place.guessed,
            size=height,
            padding=pad - _MARGIN,
            steady=label == FACE and place.score >= _STEADY,
        )
