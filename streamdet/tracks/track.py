"""One object as the tracker knows it."""

from collections import deque
from math import inf, sqrt

from streamdet.rows import SCORE
from streamdet.tracks.evidence import Evidence
from streamdet.tracks.motion import Motion
from streamdet.tracks.observation import Measurement, Row
from streamdet.tracks.smoothing import Smoother
from streamdet.tracks.timeline import Appearance, HeldFrame

RECENT = 0.2
"""Seconds after which a track that has not been seen counts as lost."""

_GALLERY, _GALLERY_STEP = 16, 0.25  # a track remembers this many patches, taken this many seconds apart


class Track:
    """An object being followed. It is tentative until it has an `appearance`."""

    __slots__ = (
        "appearance", "born", "confirmed", "detection", "evidence", "gallery", "gallery_time", "label", "missed",
        "motion", "pending", "smoother", "strong_count", "strong_time", "supported_time", "threshold",
    )  # fmt: skip

    def __init__(self, label: str, threshold: float, time: float, detection: Measurement) -> None:
        self.label, self.threshold = label, threshold
        self.born = self.strong_time = self.gallery_time = time
        self.supported_time = -inf  # of the last strong detection that the evidence bore out
        self.strong_count = 0
        self.missed = 0.0  # seconds from its last detection to the last frame observed before this one
        self.motion, self.smoother, self.evidence = Motion(time, detection[0]), Smoother(), Evidence(threshold)
        self.gallery = deque([detection[1]], _GALLERY)
        self.confirmed = False  # it may yet wait a moment for its id, in case it is a lost track's object
        self.appearance: Appearance | None = None
        self.pending: deque[tuple[HeldFrame, Row]] = deque()  # not yet reported
        self._weigh(time, detection)

    def update(self, time: float, detection: Measurement) -> None:
        """Take in the detection assigned to this track."""
        strong = detection[0][SCORE] >= self.threshold
        self.motion.correct(time, detection[0], strong)
        self._weigh(time, detection)
        if time - self.gallery_time >= (_GALLERY_STEP if strong else 4 * _GALLERY_STEP):
            self.gallery.append(detection[1])
            self.gallery_time = time

    def touches(self, other: "Track", larger: float = 2) -> bool:
        """Whether `other` is, or may by now be, close enough in place and size to be taken for this track."""
        if other is self or not 0.5 < other.motion.size / self.motion.size < larger:
            return False
        x, y, variance = other.motion.predict(self.motion.time)
        reach = (self.motion.size + other.motion.size) / 2 * (1.2 + min(sqrt(variance), 1.0))
        return abs(x - self.motion.x) < reach and abs(y - self.motion.y) < reach

    def _weigh(self, time: float, detection: Measurement) -> None:
        self.detection, score, evidence = detection, detection[0][SCORE], self.evidence
        if not (evidence.clear and self.confirmed):
            evidence.add(score, detection[1])
        if score >= self.threshold:
            self.strong_count += 1
            self.strong_time = time
            if evidence.clear or evidence.total >= 0:
                self.supported_time = time
