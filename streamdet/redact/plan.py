"""Where to cover each frame, given the events before and after it.

A detector loses a face just when it turns, blurs or is half hidden. So a track is covered along its gaps and beyond
both its ends, and the further a frame is from a detection, the larger the patch. Faint tracks are mostly false
alarms: their detections are covered too, but they reach less far. A large false alarm would blot out the picture, and
a large face is seldom faint, so until its track is sure a detection must score its size as a share of the picture's.
"""

from bisect import bisect_left
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from math import inf, sqrt
from typing import NamedTuple

from streamdet.events import Event
from streamdet.redact.covers import Covers, on_screen

LONGEST_GAP = 3.0
"""Seconds: gaps are bridged up to this long, so this is how far ahead it is worth reading."""

_PAD = 0.25  # of the object's size, on every side
_SPREAD = 0.4  # more padding for each second from the nearest detection
_EXTEND = (0.15, 1.0)  # seconds beyond each end: of the faintest track, and of a sure one
_AT_EDGE = 3.0  # times as long at the picture's edge, where a face can linger half in view
_BRIDGE = (0.4, LONGEST_GAP)  # the longest gap that is bridged, likewise
_SURE = 2.0  # the sum of a track's cubed scores at which it is sure
_MOST_NEEDED = 0.35  # a score at which a detection of any size is covered; below the shipped models' thresholds
_PAST_CUT = 0.2  # seconds: a cut may be placed wrongly, or be a jolt of the camera
_AROUND_DOUBT = 0.3  # seconds: an id may slip a little before that shows
_SPEED_SPAN = 0.2  # seconds over which the speed at a track's end is measured
_MOST_TRAVEL = 3.0  # sizes that a patch is stretched in the direction of travel


class Patch(NamedTuple):
    """A rectangle to cover, and the size of what it hides, in pixels."""

    left: float
    top: float
    right: float
    bottom: float
    size: float


class _Mark(NamedTuple):
    """A detection. `place` counts frame events."""

    place: int
    time: float
    edges: tuple[float, float, float, float]  # left, top, right, bottom, as shares of the picture
    kept: bool


class _Moment(NamedTuple):
    time: float
    size: tuple[int, int]


@dataclass(slots=True)
class _Trail:
    """The recent marks of a track, and of those that follow on from it."""

    ids: list[int]
    trust: float = 0.0  # from 0 to 1
    marks: list[_Mark] = field(default_factory=list)


class Planner:
    """Takes events with `add`, and gives the patches of each frame in turn with `next_patches`.

    The further `add` is ahead, up to LONGEST_GAP, the more it can cover. Tracks in `keep` are covered only while in
    doubt, but nothing else is ever uncovered for them.
    If there are `spans` (start, end), tracks are covered only then; `covers` always are.
    """

    def __init__(
        self, *, keep: Collection[int] = (), spans: Sequence[tuple[float, float]] = (), covers: Iterable[Event] = ()
    ) -> None:
        self._keep, self._spans, self._covers = keep, spans, Covers(covers)
        self._moments: deque[_Moment] = deque()  # added, and not yet given
        self._place = 0  # of the first of them
        self._trails: list[_Trail] = []
        self._trail_of: dict[int, _Trail] = {}
        self._size, self._period = (1, 1), 0.0
        self._shot_starts = [-inf]

    @property
    def ahead(self) -> float:
        """Seconds from the next frame to give to the last one added; below 0 if there is none."""
        return self._moments[-1].time - self._moments[0].time if self._moments else -1.0

    def add(self, event: Event) -> None:
        """Take the next event."""
        kind = event["type"]
        if kind in ("start", "resize"):
            self._size = (event["width"], event["height"])
            self._period = 1 / event["fps"] if event.get("fps") else self._period
        elif kind == "cut":
            self._shot_starts.append(event["time"])
        elif kind == "enter" and (trail := self._trail_of.get(event.get("follows", -1))):
            self._trail_of[event["track"]] = trail
            trail.ids.append(event["track"])
        elif kind == "frame":
            place, time, (width, height) = self._place + len(self._moments), event["time"], self._size
            self._moments.append(_Moment(time, self._size))
            for one in event["detections"]:
                trail, (x, y, across, down) = self._trail_of.get(one["track"]), one["box"]
                needed = min(sqrt(abs(across * down) / (width * height)), _MOST_NEEDED)
                if one["score"] < needed and not (trail and trail.trust == 1):
                    continue
                if trail is None or not one["track"] or (trail.marks and trail.marks[-1].place == place):
                    trail = self._trail_of[one["track"]] = _Trail([one["track"]])
                    self._trails.append(trail)
                trail.trust = min(trail.trust + one["score"] ** 3 / _SURE, 1.0)
                edges = (x / width, y / height, (x + across) / width, (y + down) / height)
                trail.marks.append(_Mark(place, time, edges, one["track"] in self._keep and not one.get("doubt")))

    def next_patches(self) -> list[Patch]:
        """The patches of the first frame that has not been given yet."""
        (time, size), place = self._moments.popleft(), self._place
        self._place += 1
        until = self._moments[0].time if self._moments else time + self._period
        while self._shot_starts[1:] and self._shot_starts[1] <= time:
            del self._shot_starts[0]
        patches = [Patch(x, y, x + w, y + h, max(w, h)) for x, y, w, h in self._covers.boxes(time, until)]
        if not self._spans or any(on_screen(start, end, time, until) for start, end in self._spans):
            reach = self._shot_starts[0] if time > self._shot_starts[0] + _PAST_CUT else -inf
            ending = self._shot_starts[1] if self._shot_starts[1:] else inf
            view = _View(place, time, size, reach, ending if time < ending - _PAST_CUT else inf)
            for trail in self._trails:
                patches += view.patches(trail)
        if place % 32 == 0:
            self._forget(place, time - LONGEST_GAP)
        return patches

    def _forget(self, place: int, before: float) -> None:
        for trail in self._trails:
            given = bisect_left(trail.marks, (place,))
            trail.marks[:given] = [mark for mark in trail.marks[:given] if mark.time >= before]
            for number in () if trail.marks else trail.ids:
                if self._trail_of.get(number) is trail:
                    del self._trail_of[number]
        self._trails = [trail for trail in self._trails if trail.marks]


class _View(NamedTuple):
    """A frame, and the times between which the end of a track may reach it."""

    place: int
    time: float
    size: tuple[int, int]
    earliest: float
    latest: float

    def patches(self, trail: _Trail) -> Iterator[Patch]:
        marks = trail.marks
        at = bisect_left(marks, (self.place,))
        if at < len(marks) and marks[at].place == self.place:
            if not marks[at].kept:
                # Motion blur and interlacing spread a face towards where it is in the neighbouring frames.
                near = [mark.edges for mark in marks[max(at - 1, 0) : at + 2] if abs(mark.time - self.time) < 0.1]
                yield self._patch([_mix(marks[at].edges, edges, 0.5) for edges in near], 0.0)
            elif any(not mark.kept and abs(mark.time - self.time) <= _AROUND_DOUBT for mark in marks):
                yield self._patch([marks[at].edges], 0.0)
            return
        before, after = marks[at - 1] if at else None, marks[at] if at < len(marks) else None
        extend, bridge = (least + trail.trust * (most - least) for least, most in (_EXTEND, _BRIDGE))
        if before and after and after.time - before.time <= bridge:
            if before.kept and after.kept:
                return
            length = after.time - before.time
            edges = _mix(before.edges, after.edges, (self.time - before.time) / length if length > 0 else 0.5)
            yield self._patch([edges], min(self.time - before.time, after.time - self.time))
        if before and not before.kept and before.time >= self.earliest:
            yield from self._beyond(marks, at - 1, -1, extend)
        if after and not after.kept and after.time < self.latest:
            yield from self._beyond(marks, at, 1, extend)

    def _beyond(self, marks: list[_Mark], end: int, inward: int, extend: float) -> Iterator[Patch]:
        """Cover from where an object was at one end of a run of marks to where it would be had it kept moving."""
        mark, inner = marks[end], end
        (left, top, right, bottom), away = mark.edges, abs(self.time - mark.time)
        if min(left, 1 - right) < _PAD * (right - left) or min(top, 1 - bottom) < _PAD * (bottom - top):
            extend *= _AT_EDGE
        if away > extend and abs(self.place - mark.place) > 1:
            return
        while 0 <= inner + inward < len(marks) and abs(marks[inner].time - mark.time) < _SPEED_SPAN:
            inner += inward
        share = min(away, extend) / max(abs(marks[inner].time - mark.time), _SPEED_SPAN / 2) / 2
        old = marks[inner].edges
        x = _clip(share * (left + right - old[0] - old[2]), _MOST_TRAVEL * (right - left))
        y = _clip(share * (top + bottom - old[1] - old[3]), _MOST_TRAVEL * (bottom - top))
        yield self._patch([mark.edges, (left + x, top + y, right + x, bottom + y)], away)

    def _patch(self, boxes: Sequence[Sequence[float]], away: float) -> Patch:
        (width, height), first = self.size, boxes[0]
        size = sqrt((first[2] - first[0]) * width * (first[3] - first[1]) * height)
        pad = size * (_PAD + _SPREAD * min(abs(away), 1.5)) + 2
        left, top, right, bottom = zip(*boxes, strict=True)
        return Patch(
            min(left) * width - pad, min(top) * height - pad, max(right) * width + pad, max(bottom) * height + pad, size
        )


def _mix(first: Sequence[float], second: Sequence[float], share: float) -> list[float]:
    return [a + share * (b - a) for a, b in zip(first, second, strict=True)]


def _clip(value: float, most: float) -> float:
    return min(max(value, -most), most)
