"""Following one model's objects from frame to frame, by its verifiers alone.

The verifiers are tried where each object was last seen. If a sure one is not there, the tree searches around that
place. Nothing here predicts motion or gives ids; that is the tracker's work.
"""

import numpy as np

from streamdet.engine.jit import kernel
from streamdet.engine.pyramid import BLOCK, Pyramid, blocks_in
from streamdet.engine.search import Search
from streamdet.rows import COLUMNS, HEIGHT, SCORE, WIDTH, X, Y
from streamdet.tracks import weak_threshold
from streamdet.yuv import Yuv

NO_ROWS = np.empty((0, COLUMNS))

_SAME = 0.45  # boxes are of one object if this share of the smaller lies in the larger,
_UNLIKE = 9.0  # unless that has this many times the area
_REACH = 1.0  # box heights around its last centre in which a lost object is searched for


class Follower:
    """The objects of one model in one stream. Rows down to the score `weak` are given and followed."""

    def __init__(self, search: Search, threshold: float) -> None:
        self._search, self._threshold, self.weak = search, threshold, weak_threshold(threshold)
        self._last = NO_ROWS  # in the last frame
        self._missing = NO_ROWS  # seen since the last search, but not in the last frame

    def forget(self) -> None:
        """The next frame has nothing to do with the last."""
        self._last = self._missing = NO_ROWS

    def follow(self, picture: Yuv) -> np.ndarray:
        """The rows of the next frame, which was not searched."""
        seeds = _joined(self._last, self._missing)
        rows = self._recover(picture, self._last, self._verify(picture, seeds, NO_ROWS))
        self._last, self._missing = rows, apart(seeds, rows)
        return rows

    def join(self, picture: Yuv, found: np.ndarray, searched: np.ndarray | None) -> np.ndarray:
        """The rows of the next frame, in which the tree `found` some in the blocks `searched`, or in all for None."""
        seeds = _joined(self._last, self._missing)
        # A doubtful object that the tree does not find again would otherwise be followed for ever.
        kept = seeds[:, SCORE] >= self._threshold
        if searched is not None and not kept.all():
            centres = (seeds[:, [Y, X]] + seeds[:, [HEIGHT, WIDTH]] / 2) // BLOCK
            kept |= ~searched[tuple(np.clip(centres, 0, np.subtract(searched.shape, 1)).astype(int).T)]
        rows = self._verify(picture, seeds[kept], found)
        rows = rows if searched is None else self._recover(picture, self._last, rows)
        self._last, self._missing = rows, apart(self._last[self._last[:, SCORE] >= self._threshold], rows)
        return rows

    def follow_back(self, picture: Yuv, rows: np.ndarray, later: np.ndarray, *, scanned: bool) -> np.ndarray:
        """A frame's `rows`, with any objects added that only the frame after it has, in `later`."""
        if not len(new := apart(later, rows)):
            return rows
        rows = self._verify(picture, new, rows)
        return rows if scanned else self._recover(picture, new, rows)

    def _verify(self, picture: Yuv, seeds: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """`rows`, and the other objects that the verifiers find at `seeds`."""
        if not len(seeds := apart(seeds, rows)):
            return rows
        return _joined(rows, apart(self._search.follow(picture, seeds, self.weak), rows))

    def _recover(self, picture: Yuv, seeds: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """`rows`, and what the tree finds around the sure ones of `seeds` that they lack."""
        blocks = None
        for x, y, width, height, score in apart(seeds, rows)[:, : SCORE + 1].tolist():
            if score >= self._threshold:
                blocks = np.zeros(tuple(map(blocks_in, picture.luma.shape)), bool) if blocks is None else blocks
                blocks[_span(y + height / 2, _REACH * height), _span(x + width / 2, _REACH * height)] = True
        if blocks is None:
            return rows
        return _joined(rows, apart(self._search.find(Pyramid(picture), self.weak, changed=blocks), rows))


def _span(centre: float, reach: float) -> slice:
    return slice(max(int((centre - reach) / BLOCK), 0), max(int((centre + reach) / BLOCK) + 1, 0))


def _joined(rows: np.ndarray, more: np.ndarray) -> np.ndarray:
    return np.concatenate((rows, more)) if len(rows) and len(more) else rows if len(rows) else more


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
            for column in range(len(row)):
                kept[count, column] = row[column]
            count += 1
    return kept[:count]
