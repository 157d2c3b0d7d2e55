"""One row for each object, from the several that neighbouring blocks and levels give."""

import numpy as np

from streamdet.engine.jit import kernel
from streamdet.rows import COLUMNS, HEIGHT, SCORE, WIDTH, X, Y

_INSIDE = 0.8  # a box with this share of its area in a better one is a part of it; in the other case, its surroundings
_WIDEST = 4.0  # a box this many times wider than another is never merged with it
_STACKED = 0.25, 0.7, 1.4  # the most by which stacked boxes differ: in widths across, heights down, and times in height


@kernel
def weighted_nms(rows: np.ndarray, overlap: float, support: float) -> np.ndarray:
    """Best first, let each row absorb those that overlap it by more than `overlap` (IoU).

    With an `overlap` under 0.5, as for final results, nested boxes are absorbed too.
    The result is sorted by score. A row's place is the mean of its group's, weighted by their odds, and its score
    grows by `support` times the log of the group's size.
    """
    by_score = np.argsort(-rows[:, SCORE], kind="mergesort")
    lefts = rows[:, X].copy()
    by_left = np.argsort(lefts, kind="mergesort")
    lefts = lefts[by_left]
    taken, out, count = np.zeros(len(rows), np.bool_), np.zeros((len(rows), COLUMNS)), 0
    for best in by_score:
        if taken[best]:
            continue
        x, y, width, height = rows[best, X], rows[best, Y], rows[best, WIDTH], rows[best, HEIGHT]
        total, members = 0.0, 0
        for k in range(np.searchsorted(lefts, x - _WIDEST * width), len(rows)):
            other = by_left[k]
            if lefts[k] > x + width:
                break
            down = min(y + height, rows[other, Y] + rows[other, HEIGHT]) - max(y, rows[other, Y])
            if down <= 0 or taken[other]:
                continue
            shared = down * max(min(x + width, lefts[k] + rows[other, WIDTH]) - max(x, lefts[k]), 0.0)
            own, others = width * height, rows[other, WIDTH] * rows[other, HEIGHT]
            union = own + others - shared
            nested = shared > _INSIDE * others or (shared > _INSIDE * own and shared > 0.1 * union)
            if shared > overlap * union or (overlap < 0.5 and nested):
                taken[other] = True
                if shared > 0.4 * union:
                    weight = np.exp(rows[other, SCORE] - rows[best, SCORE])
                    total, members = total + weight, members + 1
                    for column in range(COLUMNS):
                        out[count, column] += weight * rows[other, column]
        if members:  # only a box without area has none
            for column in range(COLUMNS):
                out[count, column] /= total
            out[count, SCORE] = rows[best, SCORE] + support * np.log(members)
            count += 1
    return out[np.argsort(-out[:count, SCORE], kind="mergesort")]


@kernel
def unstacked(rows: np.ndarray, sure: float) -> np.ndarray:
    """Sorted rows, less those under the score `sure` that lie just above or below a sure one of their size.

    Of two faces so placed, one would hide the other. So it is one face again, with its hair or its neck.
    """
    (across, down, times), out, count = _STACKED, np.empty_like(rows), 0
    for row in rows:
        stacked = False
        for other in rows[: count if row[SCORE] < sure else 0]:
            x = row[X] - other[X] + (row[WIDTH] - other[WIDTH]) / 2
            y = row[Y] - other[Y] + (row[HEIGHT] - other[HEIGHT]) / 2
            near = abs(x) < across * other[WIDTH] and abs(y) < down * other[HEIGHT]
            stacked |= near and other[SCORE] >= sure and 1 / times < row[HEIGHT] / other[HEIGHT] < times
        for column in range(COLUMNS):
            out[count, column] = row[column]
        count += not stacked
    return out[:count]
