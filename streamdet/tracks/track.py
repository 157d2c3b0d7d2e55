"""One object as the tracker knows it, and how detections are assigned to such objects."""

from bisect import bisect
from collections import deque
from dataclasses import dataclass
from math import inf, sqrt

import lap
import numpy as np

from streamdet.events import Event
from streamdet.tracks.doubt import Doubt
from streamdet.tracks.looks import unlikeness
from streamdet.tracks.motion import Motion, Steady, centre_and_size
from streamdet.tracks.observation import Sighting

RECENT = 0.2
"""Seconds after which a track that has not been seen counts as lost."""

_LOOKS, _LOOK_EVERY = 16, 0.25  # a track remembers this many looks, taken this many seconds apart
_SURE = 3.0  # a surprise below which a lone, recent match needs no comparison of looks
_WEAK = 1.5  # the extra cost of a weak detection
_LOOK_WEIGHT, _LOOK_EVEN, _LOOK_MOST = 12.0, 0.45, 3.5  # cost per unlikeness, the unlikeness that costs 0, most cost
_STRANGER = 0.65  # an unlikeness at which a lost track is not rejoined, however well placed


@dataclass(slots=True)
class Appearance:
    """What has been reported under one id."""

    id: int
    first: Event  # frame events
    last: Event
    row: list[float]  # as last reported
    doubt: Doubt | None = None


class Track:
    """An object being followed. It is tentative until it has an `appearance`."""

    __slots__ = (
        "appearance", "born", "label", "look_time", "looks", "missed", "motion", "pending", "sighting", "steady",
        "strong_count", "strong_time",
    )  # fmt: skip

    def __init__(self, label: str, time: float, sighting: Sighting, strong: bool) -> None:
        self.label, self.sighting = label, sighting
        self.born = self.strong_time = self.look_time = time
        self.strong_count = int(strong)
        self.missed = 0.0  # seconds from its last sighting to the frame before this one
        self.motion, self.steady = Motion(time, sighting[0]), Steady()
        self.looks = deque([sighting[1]], _LOOKS)
        self.appearance: Appearance | None = None
        self.pending: deque[tuple[Event, list[float]]] = deque()  # frame events and rows, not yet reported

    def see(self, time: float, sighting: Sighting, strong: bool) -> None:
        """Take in the detection assigned to this track."""
        self.sighting = sighting
        self.motion.correct(time, sighting[0], strong)
        if strong:
            self.strong_count += 1
            self.strong_time = time
        if time - self.look_time >= (_LOOK_EVERY if strong else 4 * _LOOK_EVERY):
            self.looks.append(sighting[1])
            self.look_time = time

    def touches(self, other: "Track") -> bool:
        """Whether `other` is, or may by now be, close enough to be taken for this track."""
        x, y, variance = other.motion.expect(self.motion.time)
        reach = (self.motion.size + other.motion.size) / 2 * (1.2 + min(sqrt(variance), 1.0))
        return other is not self and abs(x - self.motion.x) < reach and abs(y - self.motion.y) < reach


def assign(
    time: float, tracks: list[Track], sightings: list[Sighting], threshold: float, limit: float, carry: float
) -> list[tuple[int, int]]:
    """The pairs (track, sighting) of least total cost, where leaving a pair apart costs `limit`."""
    if not tracks or not sightings:
        return []
    places = sorted((centre_and_size(row), j) for j, (row, _) in enumerate(sightings))
    across = [place[0] for place, _ in places]
    pairs = []
    for i, track in enumerate(tracks):
        motion = track.motion
        expected = x, y, variance = motion.expect(time)
        reach = motion.size * min(1.0 + 3 * sqrt(variance), 4.0)
        for place, j in places[bisect(across, x - reach) : bisect(across, x + reach)]:
            weak = sightings[j][0][4] < threshold
            if abs(place[1] - y) < reach and not (weak and time - track.strong_time > carry):
                cost = motion.surprise(time, expected, place) + _WEAK * weak
                if cost < limit + _LOOK_WEIGHT * _LOOK_EVEN:
                    pairs.append((cost, i, j))
    return _cheapest(_with_looks(tracks, sightings, pairs), len(tracks), len(sightings), limit)


Pair = tuple[float, int, int]


def _with_looks(tracks: list[Track], sightings: list[Sighting], pairs: list[Pair]) -> list[Pair]:
    """Add the cost of looks to the pairs that motion leaves in doubt, and drop those that it rules out."""
    pairs.sort()
    best_of_track: dict[int, float] = {}
    best_of_sighting: dict[int, float] = {}
    kept, doubted_tracks, doubted_sightings = [], set(), set()
    for cost, i, j in pairs:
        if i in best_of_track and j in best_of_sighting and cost > best_of_track[i] + best_of_sighting[j] + _SURE:
            continue
        if i in best_of_track or j in best_of_sighting or cost > _SURE or tracks[i].missed:
            doubted_tracks.add(i)
            doubted_sightings.add(j)
        best_of_track.setdefault(i, cost)
        best_of_sighting.setdefault(j, cost)
        kept.append((cost, i, j))
    return [
        (cost + _look_cost(tracks[i], sightings[j]) if i in doubted_tracks or j in doubted_sightings else cost, i, j)
        for cost, i, j in kept
    ]


def _look_cost(track: Track, sighting: Sighting) -> float:
    distance = unlikeness((*track.looks, track.sighting[1]), sighting[1])
    if distance > _STRANGER and track.missed > RECENT:
        return inf
    return min(_LOOK_WEIGHT * (distance - _LOOK_EVEN), _LOOK_MOST)


def _cheapest(pairs: list[Pair], tracks: int, sightings: int, limit: float) -> list[tuple[int, int]]:
    pairs = [pair for pair in pairs if pair[0] < limit]
    if len(pairs) == len({i for _, i, _ in pairs}) == len({j for _, _, j in pairs}):
        return [(i, j) for _, i, j in pairs]
    costs = np.full((tracks, sightings), 2 * limit + 1)
    for cost, i, j in pairs:
        costs[i, j] = cost
    chosen = lap.lapjv(costs, extend_cost=True, cost_limit=limit)[1]
    return [(i, j) for i, j in enumerate(chosen.tolist()) if j >= 0]
