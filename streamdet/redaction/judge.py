"""Which tracks are covered. Each is judged by its best few detections, and then covered from end to end.

A real face scores well at some moment, however often it turns away. The search's last network has looked at every
doubtful crop, so a track's best scores are that network's word on its best crops.
"""

from collections.abc import Mapping
from typing import NamedTuple

from streamdet.events import Detection

_BEST = 3  # detections
_SURE = 0.9  # the mean of their scores


class Verdict(NamedTuple):
    """What becomes of a track unless a reviewer says otherwise."""

    covered: bool
    sure: bool
    score: float  # the mean of its best few
    reason: str  # why it is not sure, as a sentence


class Judge:
    """Gathers the evidence on each track. One whose best score reaches the threshold of its label is covered."""

    def __init__(self, thresholds: Mapping[str, float]) -> None:
        self._thresholds = thresholds
        self._best: dict[int, tuple[str, list[float]]] = {}

    def see(self, detection: Detection) -> None:
        """Take in a detection."""
        score, scores = detection.score, self._best.setdefault(detection.track, (detection.label, []))[1]
        if len(scores) < _BEST or score > scores[-1]:
            scores[:] = sorted([*scores, score], reverse=True)[:_BEST]

    def forget(self, track: int) -> None:
        """Free the memory of a track that will not be asked about again."""
        self._best.pop(track, None)

    def verdict(self, track: int) -> Verdict:
        """By the detections that have been seen so far."""
        label, scores = self._best[track]
        score, threshold = sum(scores) / len(scores), self._thresholds.get(label, 0.0)
        if scores[0] < threshold:
            reason = f"Not covered: its best score is {scores[0]:.2f}, and a cover needs {threshold:.2f}."
            return Verdict(False, False, score, reason)
        if score < _SURE:
            return Verdict(True, False, score, f"Covered, but it may not be a {label}: it scores {score:.2f}.")
        return Verdict(True, True, score, "")

    def verdicts(self) -> dict[int, Verdict]:
        """Those of every track."""
        return {track: self.verdict(track) for track in self._best}
