"""Finding objects whichever way up they are, by searching the picture at each quarter turn."""

import copy
from collections.abc import Callable, Iterable
from typing import Self

import cv2
import numpy as np

from streamdet.engine.pyramid import Pyramid
from streamdet.engine.search import Search
from streamdet.rows import HEIGHT, SCORE, WIDTH, X, Y, points_of, times_odds
from streamdet.yuv import Yuv

_Found = list[tuple[int, np.ndarray]]  # for each search, its turns and its rows

_ROTATIONS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
_RARER = 3.0  # times, in odds, that a turned object is less likely than an upright one
_STEADY = 0.9  # from this score the first upright search gives the box, which would otherwise flip between the two
_SAME = 0.3  # the IoU above which two rows are one object
_INSIDE = 0.25  # a turned box with this share of its area in a better one is a part of it, such as a forehead


class TurnedSearch(Search):
    """A search whose results may be upside down or sideways. Boxes stay upright, and landmarks keep their names."""

    _turns: tuple[int, ...] = tuple(_ROTATIONS)  # at which `find` searches, besides upright

    def in_turn(self, number: int) -> Self:
        """For frame `number` of a video: it finds objects upright and one other way, and follows them any way up."""
        search = copy.copy(self)
        search._turns = (1 + number % len(_ROTATIONS),)
        return search

    def find(
        self, pyramid: Pyramid, threshold: float, *, changed: np.ndarray | None = None, work: np.ndarray | None = None
    ) -> np.ndarray:
        """As Search.find. `work` gets that of the upright search.

        A search for smaller objects has other pyramid levels, and misses a few that the model's default one finds. So
        that is made too.
        """

        def search(turns: int, least: float) -> np.ndarray:
            if not turns:
                return Search.find(self, pyramid, least, changed=changed, work=work)
            blocks = None if changed is None else np.rot90(changed, turns).copy()
            return Search.find(self, Pyramid(_turned(pyramid.picture, turns)), least, changed=blocks)

        found = _each_way(search, self._turns, pyramid.picture.luma.shape, threshold)
        if self.min_size < self.model.header.min_size:
            found.append((0, Search(self.model).find(pyramid, threshold, changed=changed)))
        return _best_of(found)

    def follow(self, picture: Yuv | np.ndarray, rows: np.ndarray, threshold: float) -> np.ndarray:
        """As Search.follow. Each object is looked at the way up that its eyes say, or every way if it has none."""
        planes = picture if isinstance(picture, Yuv) else Yuv(picture)
        across, down = (points_of(rows)[:, 1] - points_of(rows)[:, 0]).T
        quarters = np.round(np.arctan2(down, across) / (np.pi / 2)) % 4

        def search(turns: int, least: float) -> np.ndarray:
            own = rows[(quarters == turns) | np.isnan(quarters)]
            if not len(own):
                return own
            return Search.follow(self, _turned(planes, turns), turned_rows(own, turns, planes.luma.shape), least)

        return _best_of(_each_way(search, _ROTATIONS, planes.luma.shape, threshold))


def turned_rows(rows: np.ndarray, turns: int, shape: tuple[int, ...]) -> np.ndarray:
    """New rows, for when a picture of this shape is turned anticlockwise by so many quarters."""
    height, width = shape
    for _ in range(turns % 4):
        old, rows = rows, rows.copy()
        rows[:, X], rows[:, Y] = old[:, Y], width - old[:, X] - old[:, WIDTH]
        rows[:, WIDTH], rows[:, HEIGHT] = old[:, HEIGHT], old[:, WIDTH]
        points_of(rows)[:] = points_of(old)[..., ::-1] * (1, -1) + (0, width)
        height, width = width, height
    return rows


def _turned(picture: Yuv, turns: int) -> Yuv:
    if not turns:
        return picture
    luma, cb, cr = (None if plane is None else cv2.rotate(plane, _ROTATIONS[turns]) for plane in picture)
    assert luma is not None
    return Yuv(luma, cb, cr)


def _each_way(
    search: Callable[[int, float], np.ndarray], ways: Iterable[int], shape: tuple[int, ...], threshold: float
) -> _Found:
    """Call `search` with each turn and its threshold, and turn its rows back."""
    found = [(0, search(0, threshold))]
    for turns in ways:
        rows = search(turns, times_odds(threshold, _RARER))
        rows[:, SCORE] = times_odds(rows[:, SCORE], 1 / _RARER)
        found.append((turns, turned_rows(rows, -turns, shape[::-1] if turns % 2 else shape)))
    return found


def _best_of(found: _Found) -> np.ndarray:
    """Non-maximum suppression between searches."""
    rows, counts = np.concatenate([rows for _, rows in found]), [len(rows) for _, rows in found]
    if len(rows) == counts[0]:
        return rows
    order = np.argsort(-rows[:, SCORE], kind="stable")
    search, turns = (np.repeat(each, counts)[order] for each in (range(len(found)), [turns for turns, _ in found]))
    rows, kept = rows[order], np.ones(len(rows), bool)
    low, high = rows[:, [X, Y]], rows[:, [X, Y]] + rows[:, [WIDTH, HEIGHT]]
    areas = rows[:, WIDTH] * rows[:, HEIGHT]
    for best in range(len(rows)):
        if kept[best]:
            rest = slice(best + 1, None)
            shared = (np.minimum(high[rest], high[best]) - np.maximum(low[rest], low[best])).clip(0).prod(1)
            same = shared > _SAME * (areas[rest] + areas[best] - shared)
            part = (shared > _INSIDE * areas[rest]) & (turns[rest] > 0)
            steady = kept[rest] & same & (search[rest] == 0) & (rows[rest, SCORE] >= _STEADY)
            if search[best] and not turns[best] and steady.any():
                score = rows[best, SCORE]
                rows[best] = rows[rest][np.argmax(shared * steady)]
                rows[best, SCORE] = score
            kept[rest] &= ~((same | part) & (search[rest] != search[best]))
    return rows[kept]
