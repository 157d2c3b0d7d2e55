"""Shot cuts, found on thumbnails.

A cut is a sudden change that neither motion nor a change of brightness explains, and that is not undone at once.
Fades, dips to black or white, and dissolves are not sudden, so they are not cuts. In a time-lapse everything is sudden,
so there a change is a cut only if none of the scenery stays.
"""

from collections.abc import Iterator
from math import exp, sqrt
from typing import Generic, NamedTuple, TypeVar

import cv2
import numpy as np

from streamdet.tracks.settings import MAX_RATE

WIDTH, HEIGHT = 48, 27

_MIN_CHANGE = 4.0  # mean grey levels
_SUDDEN = 2.0  # times the recent change between frames
_UNEXPLAINED, _JUMPY = 0.38, 0.15  # the residual of a cut, and of a step in a time-lapse
_LONG_STEP = 0.3  # seconds between the frames of a time-lapse
_SCENERY = 0.55  # the residual, over its own contrast, of a block that has stayed
_BLACK = 24
_NOISE = 3.0  # grey levels
_REACH = 5  # thumbnail pixels that a block may move
_FADED = 0.7  # the share of a shot's contrast that is left once it is fading

Item = TypeVar("Item")


def thumbnail(luma: np.ndarray) -> np.ndarray:
    """A HEIGHT×WIDTH copy of a frame. Each pixel is the mean of four samples, so its cost is the same at any size."""
    samples = cv2.resize(luma, (2 * WIDTH, 2 * HEIGHT), None, 0, 0, cv2.INTER_LINEAR)
    return cv2.resize(samples, (WIDTH, HEIGHT), None, 0, 0, cv2.INTER_AREA)


def differs(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether two thumbnails may be of different shots. It is true at every cut, and at some flashes."""
    return _change(before, after) > _MIN_CHANGE and _is_unexplained(before, after, _UNEXPLAINED)


def _change(before: np.ndarray, after: np.ndarray) -> float:
    return cv2.norm(before, after, cv2.NORM_L1) / before.size


def _contrast(picture: np.ndarray) -> float:
    return cv2.meanStdDev(picture)[1].item()


def _is_unexplained(before: np.ndarray, after: np.ndarray, limit: float) -> bool:
    """Whether over `limit` standard deviations of difference are left after matching brightness and moving each block.

    It is false if most of the picture is as it was, as when a caption appears.
    """
    before, after = _without_bars(before, after)
    old, new = _standard(before), _standard(after)
    if cv2.norm(old, new) <= limit * sqrt(old.size) or not _is_widespread(before, after):
        return False
    return sum(residual for residual, _ in _matched_blocks(old, new)) > 12 * limit


def _without_bars(before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Black bars are alike in every shot."""
    left, top, width, height = cv2.boundingRect((np.maximum(before, after) > _BLACK).view(np.uint8))
    if (width == WIDTH and height >= 12) or (height == HEIGHT and width >= 12):
        inside = np.s_[top + 1 : top + height - 1, left + 1 : left + width - 1]
        return before[inside], after[inside]
    return before, after


def _matched_blocks(before: np.ndarray, after: np.ndarray) -> Iterator[tuple[float, np.ndarray]]:
    """Each of 3×4 blocks of `after`, with the root mean square of its difference from its best match in `before`."""
    around = cv2.copyMakeBorder(before, _REACH, _REACH, _REACH, _REACH, cv2.BORDER_REPLICATE)
    rows, columns = after.shape[0] // 3, after.shape[1] // 4
    for y in range(0, 3 * rows, rows):
        for x in range(0, 4 * columns, columns):
            block = after[y : y + rows, x : x + columns]
            area = around[y : y + rows + 2 * _REACH, x : x + columns + 2 * _REACH]
            yield sqrt(max(cv2.minMaxLoc(cv2.matchTemplate(area, block, cv2.TM_SQDIFF))[0], 0) / block.size), block


def _is_widespread(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether half the picture has changed, or a good part of it while the rest is a plain backdrop."""
    difference = cv2.absdiff(before, after)
    changed = difference > max(_MIN_CHANGE, cv2.mean(difference)[0] / 6)
    share = np.count_nonzero(changed) / changed.size
    if not 0.28 <= share < 0.5:
        return bool(share >= 0.5)
    detailed = cv2.morphologyEx(after, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > _MIN_CHANGE
    return bool(np.mean(detailed & ~changed) < 0.15)


def _smooth(picture: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(picture.astype(np.float32), (3, 3), 0)


def _standard(picture: np.ndarray) -> np.ndarray:
    smooth = _smooth(picture)
    mean, deviation = cv2.meanStdDev(smooth)
    return (smooth - mean.item()) / (deviation.item() + _NOISE)


def _shares_scenery(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether at least two blocks with some detail are in both."""
    blocks = _matched_blocks(*map(_smooth, _without_bars(before, after)))
    return sum(2 * _NOISE < _contrast(block) > residual / _SCENERY for residual, block in blocks) >= 2


def _is_lit(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether `after` could be `before` in a flash: hardly anywhere is it darker."""
    return bool(np.mean(after.astype(np.int16) < before.astype(np.int16) - 8) < 0.05)


def _is_retoned(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether the fainter is the other through a tone curve, such as one that burns it out, and is not blank."""
    faint, full = sorted((before, after), key=_contrast)
    matched = np.empty(full.size, np.uint8)
    matched[np.argsort(full, axis=None)] = np.sort(faint, axis=None)
    return _contrast(faint) > _NOISE and cv2.norm(matched, faint.ravel()) < 0.6 * _contrast(faint) * sqrt(faint.size)


class _Waiting(NamedTuple, Generic[Item]):
    time: float
    picture: np.ndarray | None
    item: Item


class _Shot:
    """The last picture known to be of a shot, and how the shot has been changing."""

    def __init__(self, time: float, picture: np.ndarray) -> None:
        self.time, self.picture = time, picture
        self._usual = 0.0  # the recent change between frames
        self.frames = 1  # from the last picture to the next
        self._full_contrast = _contrast(picture)  # the recent peak
        self._earlier: np.ndarray | None = None  # the picture before the last, if they differ much

    def takes(self, time: float, picture: np.ndarray, long_step: bool) -> bool:
        """Go on to the next picture, unless it is a sudden change."""
        last, change = self.picture, _change(self.picture, picture)
        amount = change / self.frames
        if (
            amount > max(_MIN_CHANGE, _SUDDEN * self._usual)
            and _is_unexplained(last, picture, _UNEXPLAINED)
            and not self._is_fading(picture)
            and not _is_retoned(last, picture)
            and not ((long_step or self._is_jumpy()) and _shares_scenery(last, picture))
        ):
            return False
        self._usual += 0.3 * (min(amount, _MIN_CHANGE + _SUDDEN * self._usual) - self._usual)
        contrast = _contrast(picture)
        if contrast > 2 * _NOISE:  # however long a dip lasts, it is remembered as one
            self._full_contrast = max(contrast, self._full_contrast * exp(min(self.time - time, 0) / 2))
        self._earlier = last if amount > _MIN_CHANGE else None
        self.time, self.picture, self.frames = time, picture, 1
        return True

    def _is_fading(self, picture: np.ndarray) -> bool:
        """Whether both pictures are faint, and one is all but blank."""
        low, high = sorted((_contrast(self.picture), _contrast(picture)))
        return high < _FADED * self._full_contrast and low < max(2 * _NOISE, 0.2 * self._full_contrast)

    def _is_jumpy(self) -> bool:
        return self._earlier is not None and _is_unexplained(self._earlier, self.picture, _JUMPY)


class CutFinder(Generic[Item]):
    """Passes items on in order, each with whether a cut comes just before it.

    After a sudden change it holds them for up to `flash` seconds, to see whether the old picture returns. If `live`,
    it holds nothing: a change that may be a flash or the start of a fade is then a cut only once it has lasted.
    """

    def __init__(self, flash: float, *, live: bool) -> None:
        self._flash, self._live = flash, live
        self._shot: _Shot | None = None
        self._time = 0.0  # of the last frame
        self._waiting: list[_Waiting[Item]] = []

    def push(self, time: float, picture: np.ndarray | None, item: Item) -> list[tuple[Item, bool]]:
        """Take the next frame's time and, if it was observed, its thumbnail."""
        shot, waiting, long_step, self._time = self._shot, self._waiting, time - self._time > _LONG_STEP, time
        if shot is None or (picture is None and not waiting):
            if shot:
                shot.frames += 1
            elif picture is not None:
                self._shot = _Shot(time, picture)
            return [(item, False)]
        if picture is not None and shot.takes(time, picture, long_step):
            self._waiting = []
            return [(each.item, False) for each in waiting if not self._live] + [(item, False)]
        waiting.append(_Waiting(time, picture, item))
        lasted = time - waiting[0].time >= self._flash or len(waiting) > MAX_RATE * self._flash
        if not self._live:
            return self._settle() if lasted else []
        if picture is None or (not lasted and (waiting[1:] or self._may_pass(shot.picture, picture))):
            return [(item, False)]
        cut = not self._is_fading_in()
        self._shot, self._waiting = _Shot(time, picture), []
        return [(item, cut)]

    def finish(self) -> list[tuple[Item, bool]]:
        """Pass on whatever is held, and forget the shot."""
        passed = []
        while self._waiting and not self._live:
            passed += self._settle()
        self._shot, self._waiting = None, []
        return passed

    def _settle(self) -> list[tuple[Item, bool]]:
        """Begin a shot with the first of the waiting frames."""
        cut, (first, *rest) = not self._is_fading_in(), self._waiting
        assert self._shot
        assert first.picture is not None
        self._shot, self._waiting, self._time = _Shot(first.time, first.picture), [], first.time
        return [(first.item, cut), *(passed for waiting in rest for passed in self.push(*waiting))]

    @staticmethod
    def _may_pass(before: np.ndarray, after: np.ndarray) -> bool:
        return _is_lit(before, after) or _contrast(before) <= 2 * _NOISE

    def _is_fading_in(self) -> bool:
        """Whether the waiting frames emerge from a blank one."""
        first, *later = (_contrast(each.picture) for each in self._waiting if each.picture is not None)
        assert self._shot
        return _contrast(self._shot.picture) <= 2 * _NOISE and first < _FADED * max(later, default=0)
