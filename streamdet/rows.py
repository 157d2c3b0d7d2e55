"""Detections as rows of a float64 array, the form in which they pass from the engine to the tracker.

This is the one declaration of their fields. See Note [Coordinates]. Inside the engine SCORE holds log-odds; what it
returns holds a probability.
"""

from math import log
from typing import TypeVar

import numpy as np

from streamdet.errors import StreamdetError

X, Y, WIDTH, HEIGHT, SCORE = range(5)
LANDMARKS = ("left_eye", "right_eye", "nose", "left_mouth", "right_mouth")
"""Left is the picture's left for an upright face. A model has the first few of these, and the rest are NaN."""
MIRRORED = (1, 0, 2, 4, 3)
"""The landmark that each becomes in a mirror."""
POINTS = SCORE + 1
"""The first of the columns that hold x and y of each landmark."""
COLUMNS = POINTS + 2 * len(LANDMARKS)

_Probability = TypeVar("_Probability", float, np.ndarray)


def times_odds(probability: _Probability, times: float) -> _Probability:
    """The probability whose odds are so many times as high."""
    return probability * times / (1 + probability * (times - 1))


def log_odds(probability: float) -> float:
    """Finite even at 0 and 1."""
    probability = min(max(probability, 1e-6), 1 - 1e-6)
    return log(probability / (1 - probability))


def points_of(rows: np.ndarray) -> np.ndarray:
    """A view of the landmarks of a row or of rows: (..., landmarks, 2)."""
    return rows[..., POINTS:COLUMNS].reshape(*rows.shape[:-1], len(LANDMARKS), 2)


def as_rows(table: np.ndarray) -> np.ndarray:
    """New rows from a table of boxes, scores and any number of leading landmarks."""
    table = np.asarray(table, np.float64)
    rows = np.full((len(table), COLUMNS), np.nan)
    if len(table):
        if table.ndim != 2 or table.shape[1] not in range(POINTS, COLUMNS + 1, 2):
            raise StreamdetError(f"detections are rows of x, y, width, height, score and points, not {table.shape}")
        rows[:, : table.shape[1]] = table
    return rows
