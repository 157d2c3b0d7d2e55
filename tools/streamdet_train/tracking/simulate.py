"""A stand-in detector for composed sequences, so that the tracker can be scored apart from any model."""

import cv2
import numpy as np

from streamdet.rows import COLUMNS
from streamdet_train.tracking.compose import HEIGHT, WIDTH, Composed

THRESHOLD = 0.5


class SimulatedDetector:
    """It loses hidden objects, has spells of doubt (as on a turned head), misplaces boxes and raises false alarms."""

    def __init__(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self._moods = self._random.normal(size=(256, 5))  # for each id: slow errors of box and score
        self._decoys = self._random.uniform((0, 0), (WIDTH - 50, HEIGHT - 60), (2, 2))
        self._time = 0.0

    def __call__(self, frame: Composed) -> np.ndarray:
        """Rows for the next frame."""
        random, kept = self._random, np.exp((self._time - frame.time) / np.array([0.3, 0.3, 0.3, 0.3, 0.8]))
        self._moods = kept * self._moods + np.sqrt(1 - kept**2) * random.normal(size=self._moods.shape)
        self._time = frame.time
        errors = 0.7 * (self._moods[frame.ids] + random.normal(size=(len(frame.ids), 5)) * (1, 1, 1, 1, 0.4))
        odds = 3 + 14 * (frame.visible - 1) + 3.5 * errors[:, 4]
        spread = np.where(odds > 0, 0.035, 0.07)[:, None]
        sizes = frame.boxes[:, 2:] * np.exp(1.3 * spread * errors[:, 2:4])
        centres = frame.boxes[:, :2] + frame.boxes[:, 2:] * (0.5 + spread * errors[:, :2])
        found = [[*(centre - size / 2), *size, odd] for centre, size, odd in zip(centres, sizes, odds, strict=True)]
        found += [[*(decoy + random.normal(0, 2, 2)), 45, 55, random.normal(-3, 1.1)] for decoy in self._decoys]
        for _ in range(random.poisson(0.3)):
            found.append([*random.uniform((0, 0), (WIDTH - 50, HEIGHT - 60)), 45, 55, random.normal(-1.5, 1.3)])
        rows = np.full((len(found), COLUMNS), np.nan)
        rows[:, :5] = found
        rows[:, 4] = 1 / (1 + np.exp(-rows[:, 4]))
        return rows[np.array(cv2.dnn.NMSBoxes(rows[:, :4].tolist(), rows[:, 4].tolist(), 0.1, 0.3), int)]
