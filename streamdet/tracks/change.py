"""Noticing that a track's face has become someone else's, in a dissolve, a wipe, or a cut within part of the picture.

A head that turns or moves keeps its colours, and one whose light changes keeps its structure. Someone who is restless
comes to look different in any case. So several distances between two views of the head and shoulders are weighed
against the usual step from one view to the next. The weights are a logistic regression, on composed video.
"""

from cmath import phase
from collections import deque
from functools import cached_property
from itertools import pairwise
from math import degrees, exp, hypot, inf, log, sqrt

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from streamdet.rows import HEIGHT, POINTS
from streamdet.tracks.descriptor import COLUMNS, ROWS, has_colour, pattern_distance, planes_of
from streamdet.tracks.motion import centre_and_size
from streamdet.tracks.observation import Measurement

_STEP = 0.3  # seconds between the views that are compared
_LASTING = 0.9  # seconds for which they must differ
_MEMORY, _MEMORY_IF_MOVED = 8.0, 2.5  # seconds: someone who walks about comes to look different in any case
_RECENT = 12  # the views over which the usual step is measured
_ALIKE = 0.2  # a pattern distance under which nothing more need be measured
_BIAS, _GREY_BIAS = -0.9, 4.1  # log-odds
_BY_DISTANCE = 4.5, 6.6, 3.4  # the weights of the logs of the colour, structure and tone distances
_BY_EXPECTED = -3.5  # and of the structure distance that noise, movement and the usual step would explain
_NOISE, _PER_MOVEMENT, _MAX_MOVEMENT = 0.01, 0.1, 0.8
_OTHER, _CAUTIOUS_OTHER = 0.0, -3.0  # the log-odds at which it is another person
_MOVED = 4.0  # more for someone who has gone far: two people seldom take the same path through a dissolve
_HYSTERESIS = 1.0  # by which they may fall again
_UNTOUCHED = 0.85  # of the greatest distance from the newcomer, what is left while a change has hardly begun
_TRACE = 0.15  # in grey, the share of the whole change at which it has begun
_FLAT = 0.03  # the energy of a block's noise: two blocks with no more than that are alike
_FADED = 0.7  # of its first contrast, what a view has once a dip is under way

_SHAPE = ROWS // 2, COLUMNS // 2
_MIDDLE = 11.5, 9.5  # of the box in a patch


def _window(row: float, down: float, across: float) -> np.ndarray:
    y, x = np.indices(_SHAPE)
    weights = np.exp(-0.5 * (((y - row) / down) ** 2 + ((x - (_SHAPE[1] - 1) / 2) / across) ** 2)).ravel()
    return (weights / weights.sum()).astype(np.float32)


_WEIGHTS = (2 * _window(4.4, 2.2, 1.7) + _window(12, 2.6, 2.8)) / 3  # the head, and the shoulders
_NEIGHBOURS = sliding_window_view(np.pad(np.arange(_WEIGHTS.size).reshape(_SHAPE), 2, "edge"), _SHAPE).reshape(25, -1)
_SIDE, _SHIFT = 8, 3  # cells: of a block, and how far its match may lie
_BLOCKS = np.array(
    [
        np.pad(np.ones((_SIDE, _SIDE), np.float32), ((top, ROWS - _SIDE - top), (left, COLUMNS - _SIDE - left))).ravel()
        for top in (0, 4, 8, 12, 17, 22)
        for left in (3, 8, 13)
    ]
).T
_FINE_WEIGHTS = cv2.resize(_WEIGHTS.reshape(_SHAPE), (COLUMNS, ROWS)).ravel() / 4
_PLANE = np.vstack((np.ones(ROWS * COLUMNS), np.indices((ROWS, COLUMNS)).reshape(2, -1)))
_FIT_PLANE = np.linalg.solve(_PLANE * _FINE_WEIGHTS @ _PLANE.T, _PLANE * _FINE_WEIGHTS)


class _Blocks:
    """Square parts of a patch's log luma. `sums` and `norms` are (shifts, blocks)."""

    def __init__(self, luma: np.ndarray) -> None:
        self.cells = np.log((luma + 8) / 100)
        self._windows = sliding_window_view(
            cv2.copyMakeBorder(self.cells, *[_SHIFT] * 4, cv2.BORDER_REPLICATE), luma.shape
        )
        shifted = self._shifted()
        self.sums = shifted @ _BLOCKS
        self.norms = np.sqrt(shifted**2 @ _BLOCKS - self.sums**2 / _SIDE**2 + _FLAT)

    def best_correlations(self, other: "_Blocks") -> np.ndarray:
        unshifted = len(self.sums) // 2
        products = (
            other._shifted() @ (self.cells.reshape(-1, 1) * _BLOCKS) - other.sums * self.sums[unshifted] / _SIDE**2
        )
        return ((products + _FLAT) / other.norms).max(0) / self.norms[unshifted]

    def _shifted(self) -> np.ndarray:
        return self._windows.reshape(-1, ROWS * COLUMNS)


class _View:
    def __init__(self, time: float, detection: Measurement) -> None:
        row, self.patch = detection
        self.time, self.height = time, row[HEIGHT]
        self.x, self.y, self.size = centre_and_size(row)
        points = [complex(*row[k : k + 2]) for k in range(POINTS, len(row), 2)]
        self.tilt = degrees(phase(points[1] - points[0])) if len(points) > 1 else 0.0
        self.nose = (points[2] - complex(self.x, self.y)) / self.height if len(points) > 2 else 0j
        self.step = 0.0  # from the view before, once that has been needed

    @cached_property
    def luma(self) -> np.ndarray:
        return cv2.GaussianBlur(planes_of(self.patch)[0], (5, 5), 0.8)

    @cached_property
    def colours(self) -> np.ndarray:
        """Luma, which light changes most and so counts least, Cb and Cr: (3, cells)."""
        luma = 0.35 * cv2.resize(self.luma, _SHAPE[::-1], None, 0, 0, cv2.INTER_AREA)
        return np.concatenate((luma[None], planes_of(self.patch)[1])).reshape(3, -1)

    @cached_property
    def blocks(self) -> _Blocks:
        return _Blocks(self.luma)

    @cached_property
    def contrast(self) -> float:
        return float(self.luma.std()) + 1

    def is_far_from(self, other: "_View") -> bool:
        return hypot(self.x - other.x, self.y - other.y) > 1.5 * self.size or abs(log(self.size / other.size)) > 0.35

    def movement(self, other: "_View") -> float:
        """Of the box, and of the nose within it, in heights of the box. Growing by a third counts as one."""
        moved = hypot(self.x - other.x, self.y - other.y) / self.height + 3 * abs(log(self.height / other.height))
        return min(moved, _MAX_MOVEMENT) + abs(self.nose - other.nose)


def _colour_distance(view: _View, other: _View) -> float:
    """The geometric mean, in levels, of each cell's distance to the most similar one near it in the other view."""
    total = 0.0
    for cells, around in ((view.colours, other.colours), (other.colours, view.colours)):
        errors = around.take(_NEIGHBOURS, 1) - cells[:, None]
        total += np.log1p(np.einsum("cnk,cnk->nk", errors, errors).min(0)) @ _WEIGHTS
    return exp(total / 4)


def _tone_distance(view: _View, other: _View) -> float:
    """The mean difference of log luma that is left once light from one side, or all over, is allowed for."""
    ratio = np.log((view.luma + 16) / (other.luma + 16)).ravel()
    return float(abs(ratio - _FIT_PLANE @ ratio @ _PLANE) @ _FINE_WEIGHTS)


def _structure_distance(view: _View, other: _View) -> float:
    """The mean of `_mismatches`. Each block may have tilted with the head, or stayed as it was."""
    turn = cv2.getRotationMatrix2D(_MIDDLE, view.tilt - other.tilt, 1)
    turned = _Blocks(cv2.warpAffine(view.luma, turn, (COLUMNS, ROWS), borderMode=cv2.BORDER_REPLICATE))
    return float(np.minimum(_mismatches(view.blocks, other.blocks), _mismatches(turned, other.blocks)).mean())


def _mismatches(first: _Blocks, second: _Blocks) -> np.ndarray:
    """For each block of both, 1 less its correlation with the best match nearby in the other."""
    return 1 - np.array((first.best_correlations(second), second.best_correlations(first)))


class ChangeFinder:
    """Watches one id. `since` is when it began to differ from its past, and infinite while it does not.

    If `cautious`, it would rather split one person than join two.
    """

    def __init__(self, cautious: bool) -> None:
        self.since = inf
        self._limit = _CAUTIOUS_OTHER if cautious else _OTHER
        self._views: deque[_View] = deque()

    @property
    def glimpsed(self) -> bool:
        """Whether a change is from only one view, which is often of a face that was half hidden as it appeared."""
        return self._views[1].time >= self.since

    def has_changed(self, time: float, detection: Measurement) -> bool:
        """Take in a strong detection, and tell whether it is now plainly of someone else."""
        views = self._views
        if views and time - views[-1].time < _STEP:
            return False
        while self.since == inf and len(views) > 1:
            age = views[-1].time - views[0].time
            if age <= _MEMORY_IF_MOVED or (age <= _MEMORY and not views[0].is_far_from(views[-1])):
                break
            views.popleft()
        before = len(views) if self.since == inf else sum(old.time < self.since for old in views)
        views.append(_View(time, detection))
        differs = before and all(self._differs(views[number]) for number in range(max(before // 4 - 1, 0), -1, -2))
        self.since = min(self.since, time) if differs else inf
        return time - self.since >= _LASTING

    def began(self) -> float:
        """The last time before a change at which there was hardly a trace of it.

        A head that turns or moves leaves its first look too, but comes no nearer to the newcomer's. Nor does one
        that dips to black, but that loses its contrast. In grey that test comes too late, so there any drift
        towards the newcomer counts.
        """
        first, last = self._views[0], self._views[-1]
        if not (has_colour(first.patch) and has_colour(last.patch)):
            change = (last.colours - first.colours) * _WEIGHTS
            trace = _TRACE * np.vdot(change, last.colours - first.colours)
            earlier = (view for view in self._views if view.time < self.since)
            return max(view.time for view in earlier if np.vdot(change, view.colours - first.colours) <= trace)
        faded = _FADED * self._views[0].contrast
        before = [view for view in self._views if view.time < self.since and view.contrast > faded]
        distances = [sqrt(max(_colour_distance(view, self._views[-1]) ** 2 - 1, 0)) for view in before]  # 0 if alike
        far = _UNTOUCHED * max(distances)
        return max(view.time for view, distance in zip(before, distances, strict=True) if distance >= far)

    def _differs(self, old: _View) -> bool:
        new = self._views[-1]
        if pattern_distance(new.patch, old.patch) < _ALIKE:
            return False
        distances = [measure(new, old) + 1e-6 for measure in (_colour_distance, _structure_distance, _tone_distance)]
        bias = _BIAS if has_colour(new.patch) and has_colour(old.patch) else _GREY_BIAS
        limit = self._limit + _MOVED * old.is_far_from(new) - _HYSTERESIS * (self.since < inf)
        excess = bias + np.log(distances) @ _BY_DISTANCE - limit
        explained = _NOISE + _PER_MOVEMENT * new.movement(old)
        # The usual step is costly, and can only lower the odds.
        return excess + _BY_EXPECTED * log(explained) > 0 and excess + _BY_EXPECTED * log(explained + self._step()) > 0

    def _step(self) -> float:
        """The usual structure distance from view to view: under the median, as some steps may be the change itself."""
        steps = []
        for earlier, later in pairwise(list(self._views)[-_RECENT - 1 :]):
            later.step = later.step or float(_mismatches(later.blocks, earlier.blocks).mean())
            steps.append(later.step)
        return sorted(steps)[round(0.4 * (len(steps) - 1))]
