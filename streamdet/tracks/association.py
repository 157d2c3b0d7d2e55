"""Which detection belongs to which track: an optimal assignment, on costs of motion and appearance."""

from bisect import bisect
from math import inf, sqrt

import lap
import numpy as np

from streamdet.rows import SCORE
from streamdet.tracks.bodies import PERSON
from streamdet.tracks.descriptor import distance
from streamdet.tracks.motion import centre_and_size
from streamdet.tracks.observation import Measurement
from streamdet.tracks.track import RECENT, Track

_SURE = 3.0  # a cost of motion below which a lone, recent match needs no comparison of appearance
_WEAK = 1.5  # the extra cost of a weak detection
_WEIGHT, _EVEN, _MAX_COST = 12.0, 0.45, 6.0  # of appearance: cost per distance, the distance that costs 0, most cost
_STRANGER = 0.65  # a distance at which a lost track is not rejoined, however well placed

Pair = tuple[float, int, int]
"""A cost, a track's index and a detection's."""


def assign(
    time: float, tracks: list[Track], detections: list[Measurement], threshold: float, limit: float, carry: float
) -> list[tuple[int, int]]:
    """The pairs (track, detection) of least total cost, where leaving a pair apart costs `limit`.

    A detection under `threshold` goes only to a track that has had one over it in the last `carry` seconds.
    """
    places = sorted([(centre_and_size(row), j) for j, (row, _) in enumerate(detections)])
    across = [place[0] for place, _ in places]
    pairs, plain = [], True
    for i, track in enumerate(tracks):
        motion = track.motion
        predicted = x, y, variance = motion.predict(time)
        reach = motion.size * min(1.0 + 3 * sqrt(variance), 4.0)
        for place, j in places[bisect(across, x - reach) : bisect(across, x + reach)]:
            weak = detections[j][0][SCORE] < threshold
            if abs(place[1] - y) < reach and not (weak and time - track.strong_time > carry):
                cost = motion.cost(time, predicted, place, by_height=track.label == PERSON) + _WEAK * weak
                if cost < limit + _WEIGHT * _EVEN:
                    pairs.append((cost, i, j))
                    plain = plain and cost <= _SURE and not track.missed
    if plain and _are_disjoint(pairs):
        return [(i, j) for _, i, j in pairs]
    return _cheapest(_with_appearance(tracks, detections, pairs), len(tracks), len(detections), limit)


def _are_disjoint(pairs: list[Pair]) -> bool:
    return len(pairs) < 2 or len(pairs) == len({i for _, i, _ in pairs}) == len({j for _, _, j in pairs})


def _with_appearance(tracks: list[Track], detections: list[Measurement], pairs: list[Pair]) -> list[Pair]:
    """Add the cost of appearance to the pairs that motion leaves in doubt, and drop those that it rules out."""
    pairs.sort()
    best_of_track: dict[int, float] = {}
    best_of_detection: dict[int, float] = {}
    kept, doubted_tracks, doubted_detections = [], set(), set()
    for cost, i, j in pairs:
        if i in best_of_track and j in best_of_detection and cost > best_of_track[i] + best_of_detection[j] + _SURE:
            continue
        if i in best_of_track or j in best_of_detection or cost > _SURE or tracks[i].missed:
            doubted_tracks.add(i)
            doubted_detections.add(j)
        best_of_track.setdefault(i, cost)
        best_of_detection.setdefault(j, cost)
        kept.append((cost, i, j))
    return [
        (cost + _appearance_cost(tracks[i], detections[j]), i, j)
        if i in doubted_tracks or j in doubted_detections
        else (cost, i, j)
        for cost, i, j in kept
    ]


def _appearance_cost(track: Track, detection: Measurement) -> float:
    apart = distance((*track.gallery, track.detection[1]), detection[1])
    if apart > _STRANGER and track.missed > RECENT:
        return inf
    return min(_WEIGHT * (apart - _EVEN), _MAX_COST)


def _cheapest(pairs: list[Pair], tracks: int, detections: int, limit: float) -> list[tuple[int, int]]:
    pairs = [pair for pair in pairs if pair[0] < limit]
    if _are_disjoint(pairs):
        return [(i, j) for _, i, j in pairs]
    costs = np.full((tracks, detections), 2 * limit + 1)
    for cost, i, j in pairs:
        costs[i, j] = cost
    chosen = lap.lapjv(costs, extend_cost=True, cost_limit=limit)[1]
    return [(i, j) for i, j in enumerate(chosen.tolist()) if j >= 0]
