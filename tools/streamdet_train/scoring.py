"""The rules by which detections are scored against labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamdet.rows import SCORE
from streamdet_train.data.pictures import Picture, Thing

UNMATCHED, IGNORED = -1, -2


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The IoU of each box of `first` (n, 4 or more) with each of `second`."""
    a, b = first[:, None, :4], second[None, :, :4]
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = np.maximum(sides, 0).prod(-1)
    return shared / np.maximum(a[..., 2:].prod(-1) + b[..., 2:].prod(-1) - shared, 1e-9)


def match(rows: np.ndarray, picture: Picture, least_overlap: float = 0.5) -> np.ndarray:
    """For each detection, the index of its thing, UNMATCHED or IGNORED. Better scores choose first."""
    fits = np.zeros((len(rows), len(picture.things)))
    for index, thing in enumerate(picture.things):
        if thing.box:
            overlap = overlaps(rows, np.array([thing.box]))[:, 0]
            fits[:, index] = overlap * (overlap >= least_overlap)
        else:
            fits[:, index] = _fit_to_points(rows, thing)
    excused = (overlaps(rows, np.reshape(picture.ignore, (-1, 4))) >= 0.25).any(1)
    result = np.where(excused, IGNORED, UNMATCHED)
    for row in np.argsort(-rows[:, SCORE], kind="stable"):
        if fits[row].any():
            result[row] = fits[row].argmax()
            fits[:, result[row]] = 0
    return result


def _fit_to_points(rows: np.ndarray, thing: Thing) -> np.ndarray:
    """The rule for faces labelled only by eyes and mouth, as in CMU+MIT: positive where a box matches."""
    eyes = np.array(thing.eyes)
    middle = eyes.mean(0)
    size = max(np.hypot(*(eyes[1] - eyes[0])), 0.92 * np.hypot(*(middle - (thing.mouth or middle))))
    distance = np.linalg.norm(rows[:, :2] + rows[:, 2:4] * [0.5, 0.4] - middle, axis=1) / size
    alike = np.abs(np.log(0.4 * np.sqrt(rows[:, 2] * rows[:, 3]) / size)) < 0.55
    return (alike & (distance <= 0.6)) * (1 - distance)


@dataclass(frozen=True)
class Curve:
    """Every detection that counts, best first."""

    scores: np.ndarray
    right: np.ndarray  # bool
    things: int
    pictures: int

    @property
    def recall(self) -> np.ndarray:
        """The share of things found by each detection and those before it."""
        return np.cumsum(self.right) / max(self.things, 1)

    @property
    def false_alarms(self) -> np.ndarray:
        """The count of wrong detections so far."""
        return np.cumsum(~self.right)

    @property
    def precision(self) -> np.ndarray:
        """The share of right detections so far."""
        return np.cumsum(self.right) / np.arange(1, len(self.right) + 1)

    def average_precision(self) -> float:
        """The area under the interpolated precision-recall curve."""
        return float(np.maximum.accumulate(self.precision[::-1])[::-1] @ np.diff(self.recall, prepend=0))

    def recall_at(self, false_alarms: float) -> float:
        """The best recall with no more than this many false alarms."""
        return float(self.recall[self.false_alarms <= false_alarms].max(initial=0))

    def miss_rate(self) -> float:
        """The geometric mean of the miss rate at nine log-spaced points from 0.01 to 1 false alarms a picture."""
        misses = [1 - self.recall_at(rate * self.pictures) for rate in np.logspace(-2, 0, 9)]
        return float(np.exp(np.log(np.maximum(misses, 1e-10)).mean()))


def curve(detections: Sequence[np.ndarray], pictures: Sequence[Picture], least_overlap: float = 0.5) -> Curve:
    """Score each picture's rows against its labels."""
    matches = np.concatenate([match(r, p, least_overlap) for r, p in zip(detections, pictures, strict=True)])
    scores = np.concatenate([rows[:, SCORE] for rows in detections])
    order = np.argsort(-scores, kind="stable")
    order = order[matches[order] != IGNORED]
    return Curve(scores[order], matches[order] >= 0, sum(len(p.things) for p in pictures), len(pictures))
