"""Following one model's objects from frame to frame, by its verifiers alone.

The verifiers are tried where each object would be if it kept its last step. If a sure one is not there, the tree
searches around that place. Nothing here gives ids; that is the tracker's work.
"""

import copy
import math

import numpy as np

from streamdet.engine.jit import kernel
from streamdet.engine.pyramid import BLOCK, Pyramid, blocks_in
from streamdet.engine.search import Search
from streamdet.rows import COLUMNS, HEIGHT, SCORE, WIDTH, X, Y, points_of
from streamdet.tracks import weak_threshold
from streamdet.yuv import Yuv

NO_ROWS = np.empty((0, COLUMNS))

_STEADY, _NEAR = 0.7, 0.4  # that of one that is where it was expected, and of one that has not moved far
_CENTRED, _RETRIES = 0.85, 2  # the overlap with its seed within which a verifier was trained, and tries to reach it
_UNLIKE = 9.0  # the ratio of areas at which boxes are of two objects, however they overlap
_CLEAR, _CROWD = 0.9, 4  # a score, and a number of objects
_MIN_STEP, _MAX_STEP = 0.04, 0.8  # box heights: less is jitter, and more is another object
_INSIDE = 0.6  # of a box
_REACH = 1.0  # box heights around its last centre in which a lost object is searched for
_SHRINK = 0.5  # of its last height, the least that it may now have


class Follower:
    """The objects of one model in one stream. Those that score `threshold` are sure; weaker ones are followed too.

    Unless it is `thorough`, an object that is half out of the picture is left to the tree. Verifiers see the edge
    repeated there, and would cling to it after the object had gone.
    """

    def __init__(self, search: Search, threshold: float, *, thorough: bool) -> None:
        self._min_inside = 0.0 if thorough else _INSIDE
        self._search, self._threshold, self._weak = search, threshold, weak_threshold(threshold)
        # Two boxes are of one object as for the model's NMS, whose IoU this is for boxes of one size.
        self._same = 2 / (1 + 1 / search.model.header.overlap)
        self.last = NO_ROWS
        """The rows of the last frame."""
        self._missing = NO_ROWS  # seen lately, but not in the last frame
        self._earlier = self._expected = NO_ROWS  # the rows of the frame before the last, and where they were leading
        self._times = 0.0, 0.0  # of those two frames

    def forget(self) -> None:
        """The next frame has nothing to do with the last."""
        self.last = self._missing = NO_ROWS

    def follow(self, time: float, picture: Yuv, found: np.ndarray | None, searched: np.ndarray | None) -> np.ndarray:
        """The rows of the next frame. If the tree `found` some there, it searched those blocks, or all for None."""
        before, last = self._times
        expected = moved_on(
            self.last, self._earlier, min((time - last) / (last - before), 2.0) if last > before else 0.0
        )
        seeds = _joined(expected, self._missing)
        if found is None:
            rows = self.verify(picture, seeds, NO_ROWS)
        else:  # a doubtful object that the tree does not find again would otherwise be followed for ever
            kept = seeds[:, SCORE] >= self._threshold
            if searched is not None and not kept.all():
                centres = (seeds[:, [Y, X]] + seeds[:, [HEIGHT, WIDTH]] / 2) // BLOCK
                kept |= ~searched[tuple(np.clip(centres, 0, np.subtract(searched.shape, 1)).astype(int).T)]
            rows, seeds = self.verify(picture, seeds[kept], found), self._sure(expected)
        if found is None or searched is not None:
            rows = self._recover(picture, expected, rows)
        self._earlier, self._expected, self._times = self.last, expected, (last, time)
        self.last, self._missing = rows, apart(seeds, rows, self._same)
        return rows

    def verify(self, picture: Yuv, seeds: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """`rows`, and the other objects that the verifiers find at `seeds`."""
        if not len(seeds := apart(seeds, rows, self._same)):
            return rows
        return _joined(rows, apart(self._home_in(picture, seeds, _RETRIES), rows, self._same))

    @property
    def steady(self) -> bool:
        """Whether the last step can be interpolated: the objects came where they were expected, and not far."""
        return self.stay(self._expected, self.last, _STEADY) and self.stay(self._earlier, self.last)

    def stay(self, rows: np.ndarray, others: np.ndarray, share: float = _NEAR) -> bool:
        """Whether the sure ones of `rows` are among `others` too. In a crowd a few may not be.

        A look at another frame costs something for every object, and is of use only for those few.
        """
        return _CROWD * len(apart(self._sure(rows), others, share)) < max(len(rows), 1)

    def has_more(self, rows: np.ndarray, *others: np.ndarray) -> bool:
        """Whether `rows` outnumber each of `others`, and have a clear object that is nowhere near any of theirs.

        It is false in a crowd, where one is glimpsed all the time.
        """
        if not max(map(len, others)) < min(len(rows), _CROWD):
            return False
        new = apart(rows, np.concatenate(others), 0.0)
        return bool(np.any((new[:, SCORE] >= max(_CLEAR, self._threshold)) & (new[:, HEIGHT] >= self._search.min_size)))

    def _sure(self, rows: np.ndarray) -> np.ndarray:
        return rows[rows[:, SCORE] >= self._threshold]

    def _home_in(self, picture: Yuv, seeds: np.ndarray, retries: int) -> np.ndarray:
        """A verifier makes up only part of a long step, and scores it low, so it is asked again from where it led."""
        rows = self._search.follow(picture, seeds, self._weak)
        rows = rows[[_share_inside(row, *picture.luma.shape) >= self._min_inside for row in rows.tolist()]]
        if not retries or not len(moved := apart(rows, seeds, _CENTRED)):
            return rows
        rows = apart(rows, moved, _CENTRED)
        return _joined(rows, apart(self._home_in(picture, moved, retries - 1), rows, self._same))

    def _recover(self, picture: Yuv, seeds: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """`rows`, and what the tree finds around the sure ones of `seeds` that they lack."""
        for lost in self._sure(apart(seeds, rows, self._same)):
            rows = _joined(rows, apart(self._search_around(picture, *lost[:SCORE].tolist()), rows, self._same))
        return rows

    def _search_around(self, picture: Yuv, x: float, y: float, width: float, height: float) -> np.ndarray:
        """Objects near a box, and not much smaller. Only a crop of the picture is read."""
        centre = y + height / 2, x + width / 2
        down, across = (_span(middle, (_REACH + 1) * height, 2) for middle in centre)  # in samples of chroma
        top, left = 2 * down.start, 2 * across.start
        luma = picture.luma[top : 2 * down.stop, left : 2 * across.stop]
        if min(luma.shape) < BLOCK:
            return NO_ROWS
        crop = Yuv(luma, *(plane[down, across] for plane in picture[1:] if plane is not None))
        blocks = np.zeros(tuple(map(blocks_in, luma.shape)), bool)
        blocks[_span(centre[0] - top, _REACH * height, BLOCK), _span(centre[1] - left, _REACH * height, BLOCK)] = True
        search = copy.copy(self._search)
        search.min_size *= 2 ** int(math.log2(max(_SHRINK * height / search.min_size, 1)))
        rows = search.find(Pyramid(crop), self._weak, changed=blocks)
        rows[:, X : Y + 1] += left, top
        points_of(rows)[:] += left, top
        return rows


def _share_inside(row: list[float], height: int, width: int) -> float:
    across, down = min(row[X] + row[WIDTH], width) - max(row[X], 0), min(row[Y] + row[HEIGHT], height) - max(row[Y], 0)
    return max(across, 0) * max(down, 0) / (row[WIDTH] * row[HEIGHT])


def _span(centre: float, reach: float, unit: int) -> slice:
    return slice(max(int((centre - reach) / unit), 0), max(int((centre + reach) / unit) + 1, 0))


def _joined(rows: np.ndarray, more: np.ndarray) -> np.ndarray:
    return np.concatenate((rows, more)) if len(rows) and len(more) else rows if len(rows) else more


@kernel
def moved_on(rows: np.ndarray, earlier: np.ndarray, steps: float) -> np.ndarray:
    """`rows`, each moved on by so many of the steps that it took from the nearest `earlier` one of its size."""
    moved = rows.copy()
    for row in moved:
        nearest, across, down = (_MAX_STEP * row[HEIGHT]) ** 2, 0.0, 0.0
        for other in earlier:
            x = row[X] - other[X] + (row[WIDTH] - other[WIDTH]) / 2
            y = row[Y] - other[Y] + (row[HEIGHT] - other[HEIGHT]) / 2
            if x * x + y * y < nearest and 0.7 < other[HEIGHT] / row[HEIGHT] < 1.4:
                nearest, across, down = x * x + y * y, x, y
        if across * across + down * down > (_MIN_STEP * row[HEIGHT]) ** 2:
            row[X], row[Y] = row[X] + steps * across, row[Y] + steps * down
    return moved


@kernel
def apart(rows: np.ndarray, others: np.ndarray, share: float) -> np.ndarray:
    """Those of `rows` that overlap none of `others` of a like size by this share of the smaller box."""
    kept, count = np.empty_like(rows), 0
    for row in rows:
        for other in others:
            across = min(row[X] + row[WIDTH], other[X] + other[WIDTH]) - max(row[X], other[X])
            down = min(row[Y] + row[HEIGHT], other[Y] + other[HEIGHT]) - max(row[Y], other[Y])
            own, its = row[WIDTH] * row[HEIGHT], other[WIDTH] * other[HEIGHT]
            if down > 0 and across * down > share * min(own, its) and max(own, its) < _UNLIKE * min(own, its):
                break
        else:
            for column in range(len(row)):
                kept[count, column] = row[column]
            count += 1
    return kept[:count]
