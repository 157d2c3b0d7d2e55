"""Leads: where objects were last seen and how they were moving, from which to look for them in the next frame.

A lead is a row (see streamdet.rows) with three more columns. Leads only steer the search; ids are the tracker's.
"""

import math

import numpy as np

from streamdet.engine.jit import kernel
from streamdet.engine.pyramid import BLOCK
from streamdet.rows import COLUMNS, HEIGHT, SCORE, WIDTH, X, Y

STEP_X, STEP_Y, MISSES = range(COLUMNS, COLUMNS + 3)
"""Pixels moved in a frame, and frames since it was seen."""

NO_ROWS, NO_LEADS = np.empty((0, COLUMNS)), np.empty((0, MISSES + 1))

_SAME = 0.45  # boxes are of one object if this share of the smaller lies in the larger
_UNLIKE = 9.0  # unless that has this many times the area
_NEAR = 0.9  # in box heights, with the log of the ratio of heights added: how far a row can be from its lead
_AGILITY, _COAST = 0.6, 0.8  # the share of a change of speed that is believed, and of speed kept while unseen
_RING, _RING_RADIUS = 8, 0.35  # places tried around a lost object, and their distance in box heights


@kernel
def apart(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Those of `rows` whose object is not among `others`."""
    kept, count = np.empty_like(rows), 0
    for row in rows:
        for other in others:
            across = min(row[X] + row[WIDTH], other[X] + other[WIDTH]) - max(row[X], other[X])
            down = min(row[Y] + row[HEIGHT], other[Y] + other[HEIGHT]) - max(row[Y], other[Y])
            own, its = row[WIDTH] * row[HEIGHT], other[WIDTH] * other[HEIGHT]
            if down > 0 and across * down > _SAME * min(own, its) and max(own, its) < _UNLIKE * min(own, its):
                break
        else:
            for column in range(COLUMNS):
                kept[count, column] = row[column]
            count += 1
    return kept[:count]


@kernel
def expected(leads: np.ndarray, least_score: float, most_misses: float) -> np.ndarray:
    """Rows for where leads should be a frame later."""
    rows, count = np.empty((len(leads), COLUMNS)), 0
    for lead in leads:
        if lead[SCORE] >= least_score and lead[MISSES] <= most_misses:
            for column in range(COLUMNS):
                rows[count, column] = lead[column]
            rows[count, X] += lead[STEP_X]
            rows[count, Y] += lead[STEP_Y]
            count += 1
    return rows[:count]


@kernel
def renewed(leads: np.ndarray, rows: np.ndarray, least_score: float, most_misses: float) -> np.ndarray:
    """A lead for each of the next frame's `rows`, and then those of `leads` that were missed but are worth keeping."""
    out, seen = np.zeros((len(rows) + len(leads), MISSES + 1)), np.zeros(len(leads), np.bool_)
    for n in range(len(rows)):
        row, nearest, least, error_x, error_y = rows[n], -1, _NEAR, 0.0, 0.0
        for k in range(len(leads)):
            lead = leads[k]
            off_x = row[X] - lead[X] - lead[STEP_X] + (row[WIDTH] - lead[WIDTH]) / 2
            off_y = row[Y] - lead[Y] - lead[STEP_Y] + (row[HEIGHT] - lead[HEIGHT]) / 2
            distance = math.sqrt(off_x * off_x + off_y * off_y) / row[HEIGHT]
            if distance < _NEAR:
                distance += abs(math.log(row[HEIGHT] / lead[HEIGHT]))
                seen[k] |= distance < _NEAR / 2
                if distance < least:
                    nearest, least, error_x, error_y = k, distance, off_x, off_y
        for column in range(COLUMNS):
            out[n, column] = row[column]
        if nearest >= 0:
            seen[nearest] = True
            out[n, STEP_X] = leads[nearest, STEP_X] + _AGILITY * error_x
            out[n, STEP_Y] = leads[nearest, STEP_Y] + _AGILITY * error_y
    count = len(rows)
    for k in range(len(leads)):
        lead, kept = leads[k], out[count]
        if not seen[k] and lead[SCORE] >= least_score and lead[MISSES] < most_misses:
            for column in range(COLUMNS):
                kept[column] = lead[column]
            kept[X], kept[Y], kept[MISSES] = lead[X] + lead[STEP_X], lead[Y] + lead[STEP_Y], lead[MISSES] + 1
            kept[STEP_X], kept[STEP_Y] = _COAST * lead[STEP_X], _COAST * lead[STEP_Y]
            count += 1
    return out[:count]


_ANGLES = np.arange(_RING) * 2 * np.pi / _RING
_OFFSETS = _RING_RADIUS * np.stack((np.cos(_ANGLES), np.sin(_ANGLES)), 1)


def around(rows: np.ndarray) -> np.ndarray:
    """Rows in a ring about each of `rows`."""
    ring = rows[:, None].repeat(_RING, 1)
    ring[..., X : Y + 1] += _OFFSETS * ring[..., HEIGHT, None]
    return ring.reshape(-1, COLUMNS)


def worth_keeping(leads: np.ndarray, threshold: float, searched: np.ndarray | None) -> np.ndarray:
    """The leads that score `threshold`, or are centred outside the `searched` blocks. None stands for all blocks."""
    kept = leads[:, SCORE] >= threshold
    if searched is not None and not kept.all():
        centres = leads[:, [Y, X]] + leads[:, [HEIGHT, WIDTH]] / 2
        blocks = np.clip(centres // BLOCK, 0, np.subtract(searched.shape, 1)).astype(int)
        kept |= ~searched[blocks[:, 0], blocks[:, 1]]
    return leads[kept]


def reversed_in_time(leads: np.ndarray) -> np.ndarray:
    """The leads that were just seen, moving the other way."""
    back = leads[leads[:, MISSES] == 0]
    back[:, STEP_X : STEP_Y + 1] *= -1
    return back
