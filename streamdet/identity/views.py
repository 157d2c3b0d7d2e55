"""Choosing the few frames of each face track that are worth embedding.

A frame costs the decoding of all since its keyframe, which is far more than the network costs. So views are taken on
or just after keyframes, and farther on only where the face is so much better there that it pays.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from streamdet.events import Detection, Event, FrameEvent
from streamdet.source.times import SLACK

MIN_HEIGHT = 20
"""Pixels. A smaller face says too little about who it is."""
_AMPLE_HEIGHT = 80  # the network sees no more detail than this
_VIEWS = 5
_SLOT = 0.25  # seconds in which a track has one candidate, beside any on a keyframe
_SETTLED = 0.8  # the share of the doubt about who a track is that one perfect view removes
# In seconds of video decoded: what removing all doubt is worth, for any track and for each second of it; and costs.
_WORTH, _WORTH_A_SECOND = 1.2, 0.5
_VIEW_COST, _KEYFRAME_COST = 0.08, 0.1


class View(NamedTuple):
    """One detection. Its merit is from 0 to 1."""

    time: float
    detection: Detection
    merit: float


@dataclass(slots=True)
class Track:
    """One face's appearance in one source."""

    first_time: float
    last_time: float
    screen_time: float = 0.0
    together: set[int] = field(default_factory=set)  # the tracks that were on screen with it
    candidates: dict[float, View] = field(default_factory=dict)


def read_tracks(events: Iterable[Event], step: float, keyframes: Sequence[float] = ()) -> dict[int, Track]:
    """The face tracks by id. `step` is the seconds between frame events."""
    tracks: dict[int, Track] = {}
    before: set[int] = set()
    for event in events:
        if not isinstance(event, FrameEvent):
            continue
        time, faces = event.time, {one.track: one for one in event.detections if one.label == "face" and one.track}
        slot = -1 - time if keyframes and time < _keyframe_before(time, keyframes) + SLACK else time // _SLOT
        for key, face in faces.items():
            track = tracks.get(key) or tracks.setdefault(key, Track(time, time))
            track.last_time, track.screen_time = time, track.screen_time + step
            if key not in before:
                track.together |= faces.keys() - {key}
            if not face.filled and face.box[3] >= MIN_HEIGHT:
                worth, rival = merit(face), track.candidates.get(slot)
                if rival is None or worth > rival.merit:
                    track.candidates[slot] = View(time, face, worth)
        before = set(faces)
    for key, track in tracks.items():
        for other in track.together:
            tracks[other].together.add(key)
    return tracks


def merit(face: Detection) -> float:
    """High for a face that is sure, large and turned to the camera."""
    frontal = 1.0
    if eyes := face.landmarks or face.eyes:
        frontal = min(math.dist(eyes[0], eyes[1]) / (0.33 * face.box[3]), 1)
    return face.score * math.sqrt(min(face.box[3] / _AMPLE_HEIGHT, 1)) * (0.2 + 0.8 * frontal)


def cheap_views(tracks: dict[int, Track], keyframes: Sequence[float]) -> dict[int, list[View]]:
    """One view of each track, and then those that add more than they cost. A good view leaves little to add."""
    reached: dict[float, float] = {}  # how far decoding goes from each keyframe
    chosen: dict[int, list[View]] = defaultdict(list)

    def profit(key: int, view: View) -> float:
        doubt = math.prod(1 - _SETTLED * earlier.merit**2 for earlier in chosen[key])
        worth = (_WORTH + _WORTH_A_SECOND * tracks[key].screen_time) * doubt * _SETTLED * view.merit**2
        keyframe = _keyframe_before(view.time, keyframes)
        return worth - _VIEW_COST - max(view.time - reached.get(keyframe, keyframe - _KEYFRAME_COST), 0)

    left = {key: list(track.candidates.values()) for key, track in tracks.items() if track.candidates}
    for turn in range(_VIEWS):
        for key, views in left.items():
            best = max(views, key=partial(profit, key), default=None)
            if best and (not turn or profit(key, best) > 0):
                keyframe = _keyframe_before(best.time, keyframes)
                reached[keyframe] = max(best.time, reached.get(keyframe, keyframe))
                gap = max(2 * _SLOT, min(tracks[key].screen_time / (2 * _VIEWS), 1))
                views[:] = [v for v in views if abs(v.time - best.time) >= gap and v.merit >= best.merit / 2]
                chosen[key].append(best)
    return chosen


def all_views(tracks: dict[int, Track]) -> dict[int, list[View]]:
    """Views all along each track, whatever they cost: every candidate of a short one, and then one a second."""
    chosen = {}
    for key, track in tracks.items():
        span = _SLOT if track.screen_time < 4 else 1
        by_merit = sorted(track.candidates.values(), key=lambda view: view.merit)
        chosen[key] = list({view.time // span: view for view in by_merit}.values())
    return chosen


def _keyframe_before(time: float, keyframes: Sequence[float]) -> float:
    return keyframes[max(bisect_right(keyframes, time + SLACK) - 1, 0)]
