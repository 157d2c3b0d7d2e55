"""Shot cuts, found on thumbnails.

A cut is a sudden change that neither motion nor a change of brightness explains, and that is not undone at once.
Fades and dissolves are not sudden, so they are not cuts.
"""

from typing import Generic, NamedTuple, TypeVar

import cv2
import numpy as np

from streamdet.tracks.settings import MAX_RATE

WIDTH, HEIGHT = 48, 27

_LEAST_CHANGE = 4.0  # mean grey levels
_SUDDEN = 2.0  # times the recent change between frames
_UNEXPLAINED = 0.38
_BLACK = 24
_NOISE = 3.0  # grey levels
_REACH = 5  # thumbnail pixels that a block may move

Item = TypeVar("Item")


def thumbnail(luma: np.ndarray) -> np.ndarray:
    """A HEIGHT×WIDTH copy of a frame. Each pixel is the mean of four samples, so its cost is the same at any size."""
    samples = cv2.resize(luma, (2 * WIDTH, 2 * HEIGHT), None, 0, 0, cv2.INTER_LINEAR)
    return cv2.resize(samples, (WIDTH, HEIGHT), None, 0, 0, cv2.INTER_AREA)


def change(before: np.ndarray, after: np.ndarray) -> float:
    """The mean difference of two thumbnails, in grey levels."""
    return cv2.norm(before, after, cv2.NORM_L1) / before.size


def differs(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether two thumbnails may be of different shots. It is true at every cut, and at some flashes."""
    return change(before, after) > _LEAST_CHANGE and unexplained(before, after) > _UNEXPLAINED


def unexplained(before: np.ndarray, after: np.ndarray) -> float:
    """What is left of the difference, in standard deviations, after matching brightness and moving each block.

    It is 0 if most of the picture is as it was, as when a caption appears.
    """
    left, top, width, height = cv2.boundingRect((np.maximum(before, after) > _BLACK).view(np.uint8))
    if (width == WIDTH and height >= 12) or (height == HEIGHT and width >= 12):  # black bars are alike in every shot
        inside = np.s_[top + 1 : top + height - 1, left + 1 : left + width - 1]
        before, after = before[inside], after[inside]
    if not _is_widespread(before, after):
        return 0.0
    before, after = _standard(before), _standard(after)
    around = cv2.copyMakeBorder(before, _REACH, _REACH, _REACH, _REACH, cv2.BORDER_REPLICATE)
    rows, columns = after.shape[0] // 3, after.shape[1] // 4
    errors = [
        cv2.matchTemplate(
            around[y : y + rows + 2 * _REACH, x : x + columns + 2 * _REACH],
            after[y : y + rows, x : x + columns],
            cv2.TM_SQDIFF,
        ).min()
        for y in range(0, 3 * rows, rows)
        for x in range(0, 4 * columns, columns)
    ]
    return float(np.sqrt(np.maximum(errors, 0) / (rows * columns)).mean())


def _is_widespread(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether half the picture has changed, or a good part of it while the rest is a plain backdrop."""
    difference = cv2.absdiff(before, after)
    changed = difference > max(_LEAST_CHANGE, difference.mean() / 6)
    share = changed.mean()
    if not 0.28 <= share < 0.5:
        return bool(share >= 0.5)
    detailed = cv2.morphologyEx(after, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > _LEAST_CHANGE
    return bool(np.mean(detailed & ~changed) < 0.15)


def _standard(picture: np.ndarray) -> np.ndarray:
    smooth = cv2.GaussianBlur(picture.astype(np.float32), (3, 3), 0)
    mean, deviation = cv2.meanStdDev(smooth)
    return (smooth - mean.item()) / (deviation.item() + _NOISE)


class _Waiting(NamedTuple, Generic[Item]):
    time: float
    picture: np.ndarray | None
    item: Item


class CutFinder(Generic[Item]):
    """Passes items on in order, each with whether a cut comes just before it.

    After a sudden change it holds them for up to `flash` seconds, to see whether the old picture returns. If `live`,
    it holds nothing: a change to a much brighter picture is then called a cut only once it has lasted that long.
    """

    def __init__(self, flash: float, *, live: bool) -> None:
        self._flash, self._live = flash, live
        self._last: np.ndarray | None = None  # the last picture known to be of this shot
        self._usual = 0.0  # the recent change between frames
        self._steps = 1  # frames since the last that was observed
        self._waiting: list[_Waiting[Item]] = []

    def push(self, time: float, picture: np.ndarray | None, item: Item) -> list[tuple[Item, bool]]:
        """Take the next frame's time and thumbnail, if it was observed."""
        if picture is None:
            if self._live or not self._waiting:
                self._steps += 1
                return [(item, False)]
            self._waiting.append(_Waiting(time, None, item))
            return []
        if self._last is None or self._same_shot(self._last, picture):
            held = [] if self._live else [(waiting.item, False) for waiting in self._waiting]
            self._last, self._waiting = picture, []
            return [*held, (item, False)]
        self._waiting.append(_Waiting(time, picture, item))
        lasted = time - self._waiting[0].time >= self._flash or len(self._waiting) > MAX_RATE * self._flash
        if not self._live:
            return self._cut() if lasted else []
        if not lasted and (self._waiting[1:] or _is_lit(self._last, picture)):
            return [(item, False)]
        self._last, self._waiting = picture, []
        return [(item, True)]

    def finish(self) -> list[tuple[Item, bool]]:
        """Pass on whatever is held, and forget the shot."""
        passed = []
        while self._waiting and not self._live:
            passed += self._cut()
        self._last, self._waiting = None, []
        return passed

    def _same_shot(self, last: np.ndarray, picture: np.ndarray) -> bool:
        amount, self._steps = change(last, picture) / self._steps, 1
        if amount > max(_LEAST_CHANGE, _SUDDEN * self._usual) and unexplained(last, picture) > _UNEXPLAINED:
            return False
        self._usual += 0.3 * (min(amount, _LEAST_CHANGE + _SUDDEN * self._usual) - self._usual)
        return True

    def _cut(self) -> list[tuple[Item, bool]]:
        first, *rest = self._waiting
        self._last, self._waiting = first.picture, []
        return [(first.item, True), *(passed for waiting in rest for passed in self.push(*waiting))]


def _is_lit(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether `after` could be `before` in a flash: hardly anywhere is it darker."""
    return bool(np.mean(after.astype(np.int16) < before.astype(np.int16) - 8) < 0.05)
