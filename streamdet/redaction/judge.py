"""Which tracks are covered. Each is judged by its best few frames running.

A real face scores well for some moments, however often it turns away, while a pattern that gets a thousand tries does
so in a frame here and there. `detect` reports only what stays above its threshold, so all of that passes here.
"""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from streamdet.events import Cut, Detection, End, Event, FrameEvent, Lost, Start
from streamdet.tracks import weak_threshold
from streamdet.tracks.settings import MAX_STEP

_RUN = 3  # frames
_SURE = 0.79  # the mean score over a run; no more than that at which `detect` finds a face clear
_GLIMPSE = 0.9  # a score that is enough in a single frame
_PHOTO = 2.5  # times lower than the threshold, in odds
_LASTING = 0.4  # seconds over the threshold after which a sure track shows that faces may lie its way up
_ODD_ONE = 0.95  # the score that a track needs if it lies another way
_UPRIGHT = 65  # degrees: the tilts that `detect` finds


class Verdict(NamedTuple):
    """What becomes of a track unless a reviewer says otherwise."""

    covered: bool
    sure: bool
    score: float  # the mean over its best run of frames
    reason: str  # why it is not sure, as a sentence


@dataclass(slots=True)
class _Evidence:
    label: str
    sustained: float = 0.0
    best: float = -1.0
    seconds: float = 0.0  # over the threshold
    turns: int = 0  # quarters, at its best score


class Judge:
    """Gathers the evidence on each track from a run's events. `thresholds` are the scores to reach, by label.

    A face in a photo has only one try, so there a lower score will do. Three of the four ways up that are searched give
    mostly false alarms, which seldom last. So in video a track that is not upright must be all but certain if only
    other ways up have sure and lasting tracks.
    """

    def __init__(self, thresholds: Mapping[str, float]) -> None:
        self._thresholds = thresholds
        self._tracks: dict[int, _Evidence] = {}
        self._run: deque[list[Detection]] = deque(maxlen=_RUN)
        self._ways_up: set[int] = set()
        self._time, self._separate = -inf, False

    def see(self, event: Event) -> None:
        """Take in the next event."""
        if isinstance(event, Start) and (event.photos or event.still):
            self._separate = True
        elif isinstance(event, Cut | Lost | End):
            self._end_run()
        elif isinstance(event, FrameEvent):
            if self._separate or event.time - self._time > MAX_STEP:
                self._end_run()
            step, self._time = min(event.time - self._time, MAX_STEP) if self._run else 0.0, event.time
            self._run.append([one for one in event.detections if one.track])
            for one in self._run[-1]:
                evidence = self._tracks.setdefault(one.track, _Evidence(one.label))
                evidence.seconds += step * (one.score >= self._thresholds.get(one.label, 0.0))
                if one.score > evidence.best:
                    tilt = one.tilt or 0
                    evidence.best, evidence.turns = one.score, round(tilt / 90) % 4 if abs(tilt) > _UPRIGHT else 0
            if len(self._run) == _RUN:
                self._weigh()

    def forget(self, track: int) -> None:
        """Free the memory of a track that will not be asked about again."""
        self._tracks.pop(track, None)

    def verdict(self, track: int) -> Verdict:
        """By the events that have been seen so far."""
        evidence = self._tracks[track]
        score, needed = evidence.sustained, self._thresholds.get(evidence.label, 0.0)
        if self._separate:
            needed = weak_threshold(needed, _PHOTO)
        elif needed and self._ways_up and evidence.turns not in {0, *self._ways_up}:
            needed = max(needed, _ODD_ONE)
        if score < needed and evidence.best < max(needed, _GLIMPSE):
            return Verdict(False, False, score, f"Not covered: it scores {score:.2f}, and a cover needs {needed:.2f}.")
        if score < _SURE:
            return Verdict(True, False, score, f"Covered, but it may not be a {evidence.label}: it scores {score:.2f}.")
        return Verdict(True, True, score, "")

    def verdicts(self) -> dict[int, Verdict]:
        """Those of every track."""
        return {track: self.verdict(track) for track in self._tracks}

    def _end_run(self) -> None:
        """A still, or a shot of a frame or two, is judged by the frames that it has."""
        if len(self._run) < _RUN:
            self._weigh()
        self._run.clear()

    def _weigh(self) -> None:
        totals: dict[int, float] = {}
        for one in (one for detections in self._run for one in detections):
            totals[one.track] = totals.get(one.track, 0.0) + one.score
        for track in totals.keys() & self._tracks.keys():
            evidence = self._tracks[track]
            evidence.sustained = max(evidence.sustained, min(round(totals[track] / len(self._run), 4), 1.0))
            if evidence.sustained >= _SURE and (evidence.seconds >= _LASTING or not evidence.turns):
                self._ways_up.add(evidence.turns)
