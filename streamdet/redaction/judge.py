"""Which tracks are covered. Each is judged by its best few frames running.

A real face scores well for some moments, however often it turns away, while a pattern that gets a thousand tries does
so in a frame here and there. `detect` reports only what stays above its threshold, so all of that passes here.
"""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from math import hypot, inf
from typing import NamedTuple

from streamdet.events import Cut, Detection, End, Event, FrameEvent, Lost, Resize, Start
from streamdet.tracks.settings import MAX_STEP, weak_threshold

_RUN = 3  # frames
_SURE = 0.8  # the mean score over a run
_GLIMPSE = 0.9  # a score that is enough in a single frame
_LENIENCE = 2.5  # times lower than the threshold, in odds
_LARGE = 0.02  # the share of the picture from which there is none
_HEAD, _PART = 1.5, 0.25  # the side of a head over its face's, and the most area of an ear or a chin over the face's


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
    turns: int = 0  # quarters, at its best score
    area: float = 0.0  # as a share of the picture, likewise
    seen: int = 0  # detections
    on_head: int = 0  # those that lay on a sure and much larger face


class Judge:
    """Gathers the evidence on each track from a run's events. `thresholds` are the scores to reach, by label.

    A wrong cover costs little if it is small, or in a photo, so there a lower score will do. Three of the four ways up
    that are searched give mostly false alarms, so in video a track that is not upright must be sure if all the sure
    ones lie other ways.
    """

    def __init__(self, thresholds: Mapping[str, float]) -> None:
        self._thresholds = thresholds
        self._tracks: dict[int, _Evidence] = {}
        self._run: deque[list[Detection]] = deque(maxlen=_RUN)
        self._ways_up: set[int] = set()  # of the sure tracks
        self._time, self._separate = -inf, False
        self._pixels = 1

    def see(self, event: Event) -> None:
        """Take in the next event."""
        if isinstance(event, Start | Resize):
            self._pixels = max(event.width * event.height, 1)
        if isinstance(event, Start) and (event.photos or event.still):
            self._separate = True
        elif isinstance(event, Cut | Lost | End):
            self._end_run()
        elif isinstance(event, FrameEvent):
            if self._separate or event.time - self._time > MAX_STEP:
                self._end_run()
            self._time = event.time
            self._run.append([one for one in event.detections if one.track])
            heads = [one for one in self._run[-1] if one.score >= _SURE and one.label == "face"]
            for one in self._run[-1]:
                evidence = self._tracks.setdefault(one.track, _Evidence(one.label))
                evidence.seen += 1
                evidence.on_head += evidence.sustained < _SURE and any(_lies_on(one, head) for head in heads)
                if one.score > evidence.best:
                    evidence.best, evidence.turns = one.score, round((one.tilt or 0) / 90) % 4
                    evidence.area = 0.0 if self._separate else one.box[2] * one.box[3] / self._pixels
            if len(self._run) == _RUN:
                self._weigh()

    def forget(self, track: int) -> None:
        """Free the memory of a track that will not be asked about again."""
        self._tracks.pop(track, None)

    def verdict(self, track: int) -> Verdict:
        """By the events that have been seen so far."""
        evidence = self._tracks[track]
        score, needed = evidence.sustained, self._thresholds.get(evidence.label, 0.0)
        if needed and not self._separate and self._ways_up and evidence.turns not in {0, *self._ways_up}:
            needed = max(needed, _SURE)
        else:
            needed = weak_threshold(needed, _LENIENCE ** max(1 - evidence.area / _LARGE, 0))
        if score < needed and evidence.best < max(needed, _GLIMPSE):
            return Verdict(False, False, score, f"Not covered: it scores {score:.2f}, and a cover needs {needed:.2f}.")
        if needed and score < _SURE and evidence.on_head >= 0.9 * evidence.seen and not self._separate:
            return Verdict(False, False, score, "Not covered: it stays on a larger face, like an ear or a chin.")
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
            if evidence.sustained >= _SURE:
                self._ways_up.add(evidence.turns)


def _lies_on(part: Detection, face: Detection) -> bool:
    (x, y, width, height), (left, top, across, down) = part.box, face.box
    away = hypot((x + width / 2 - left) / across - 0.5, (y + height / 2 - top) / down - 0.5)
    return part.label == face.label and width * height < _PART * across * down and away < _HEAD / 2
