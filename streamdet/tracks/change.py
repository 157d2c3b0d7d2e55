"""Noticing that a track's face has become someone else's, in a dissolve, a wipe, or a cut within part of the picture.

A head that turns or moves keeps its colours, and one whose light changes keeps its structure. So it is another person
when both differ, around the head and shoulders, from how they were some seconds ago, and go on differing.
"""

from collections import deque
from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from math import exp, hypot, inf, log, sqrt
from statistics import median_low

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from streamdet.tracks.descriptor import COLUMNS, ROWS, Patch, has_colour, pattern_distance, planes_of
from streamdet.tracks.motion import Motion

_STEP = 0.3  # seconds between the views that are compared
_LASTING = 0.9  # seconds for which they must differ
_MEMORY, _MEMORY_IF_MOVED = 8.0, 2.5  # seconds: someone who walks about comes to look different in any case
_PATTERN, _COLOUR, _STRUCTURE = 0.15, 3.8, 0.11  # the distances of another person
_MOVED_PATTERN = 0.45  # for someone who has moved, and so has other surroundings
_GREY_STRUCTURE, _CAUTIOUS_GREY_STRUCTURE = 0.24, 0.18  # with no colour to bear it out
_CALM_COLOUR, _CALM_STRUCTURE = 1.8, 0.04  # the distances from one view to the next of someone at rest
_UNTOUCHED = 0.85  # of the greatest distance from the newcomer, what is left while a change has hardly begun
_TRACE = 0.15  # in grey, the share of the whole change at which it has begun
_FADED = 0.7  # of its first contrast, what a view has once a dip is under way
_RECENT = 12  # the views over which the usual step is measured
_FADING = 0.15  # the change of log contrast from one view to the next
_ALLOWANCE, _CAUTIOUS_ALLOWANCE = 4.0, 2.0  # times the usual step's excess over that of rest

_SHAPE = ROWS // 2, COLUMNS // 2


def _window(row: float, down: float, across: float) -> np.ndarray:
    y, x = np.indices(_SHAPE)
    weights = np.exp(-0.5 * (((y - row) / down) ** 2 + ((x - (_SHAPE[1] - 1) / 2) / across) ** 2)).ravel()
    return (weights / weights.sum()).astype(np.float32)


_WEIGHTS = (2 * _window(4.4, 2.2, 1.7) + _window(12, 2.6, 2.8)) / 3  # the head, and the shoulders
_NEIGHBOURS = sliding_window_view(np.pad(np.arange(_WEIGHTS.size).reshape(_SHAPE), 2, "edge"), _SHAPE).reshape(25, -1)
_SHIFTED = sliding_window_view(np.pad(np.arange(ROWS * COLUMNS).reshape(ROWS, COLUMNS), 3, "edge"), (8, 8))
_BLOCKS = np.array([_SHIFTED[y : y + 7, x : x + 7].reshape(49, 64) for y in (0, 4, 8, 12, 17, 22) for x in (3, 8, 13)])


class _View:
    def __init__(self, time: float, patch: Patch, motion: Motion) -> None:
        self.time, self.patch = time, patch
        self.x, self.y, self.size = motion.x, motion.y, motion.size
        self.steps: dict[_Measure, float] = {}  # from the view before, as far as they have been needed

    @cached_property
    def luma(self) -> np.ndarray:
        return cv2.GaussianBlur(planes_of(self.patch)[0], (5, 5), 0.8)

    @cached_property
    def colours(self) -> np.ndarray:
        """Luma, which light changes most and so counts least, Cb and Cr: (3, cells)."""
        luma = 0.35 * cv2.resize(self.luma, _SHAPE[::-1], None, 0, 0, cv2.INTER_AREA)
        return np.concatenate((luma[None], planes_of(self.patch)[1])).reshape(3, -1)

    @cached_property
    def contrast(self) -> float:
        return float(self.luma.std()) + 1

    def is_far_from(self, other: "_View") -> bool:
        return hypot(self.x - other.x, self.y - other.y) > 1.5 * self.size or abs(log(self.size / other.size)) > 0.35


_Measure = Callable[[_View, _View], float]


def _colour_distance(view: _View, other: _View) -> float:
    """The geometric mean, in levels, of each cell's distance to the most similar one near it in the other view."""
    total = 0.0
    for cells, around in ((view.colours, other.colours), (other.colours, view.colours)):
        errors = around.take(_NEIGHBOURS, 1) - cells[:, None]
        total += np.log1p(np.einsum("cnk,cnk->nk", errors, errors).min(0)) @ _WEIGHTS
    return exp(total / 4)


def _structure_distance(view: _View, other: _View) -> float:
    """The median, over blocks, of 1 less the correlation with the best match nearby."""
    first, second = (np.log(each.luma + 8).take(_BLOCKS) for each in (view, other))
    first, second = (blocks - blocks.mean(2, keepdims=True) for blocks in (first, second))
    flat, unshifted, medians = 0.03, _BLOCKS.shape[1] // 2, []
    for blocks, around in ((first[:, unshifted], second), (second[:, unshifted], first)):
        energies = (np.einsum("bk,bk->b", blocks, blocks)[:, None] + flat) * (
            np.einsum("bsk,bsk->bs", around, around) + flat
        )
        medians.append(np.median(((np.einsum("bk,bsk->bs", blocks, around) + flat) / np.sqrt(energies)).max(1)))
    return 1 - float(np.mean(medians))


class ChangeFinder:
    """Watches one id. `since` is when it began to differ from its past, and infinite while it does not.

    If `cautious`, it allows less for someone whose colours change all the time, as in a walk through sun and shade,
    and in grey it would rather split one person than join two.
    """

    def __init__(self, cautious: bool) -> None:
        self.since = inf
        self._cautious = cautious
        self._allowance = _CAUTIOUS_ALLOWANCE if cautious else _ALLOWANCE
        self._grey_limit = _CAUTIOUS_GREY_STRUCTURE if cautious else _GREY_STRUCTURE
        self._views: deque[_View] = deque()

    @property
    def glimpsed(self) -> bool:
        """Whether a change is from only one view, which is often of a face that was half hidden as it appeared."""
        return self._views[1].time >= self.since

    def has_changed(self, time: float, patch: Patch, motion: Motion) -> bool:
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
        views.append(_View(time, patch, motion))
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
        moved = not self._cautious and old.is_far_from(new)
        if pattern_distance(new.patch, old.patch) < (_MOVED_PATTERN if moved else _PATTERN):
            return False
        if not (has_colour(new.patch) and has_colour(old.patch)):
            return not moved and self._exceeds(_structure_distance, old, self._grey_limit, _CALM_STRUCTURE)
        return (
            self._exceeds(_colour_distance, old, _COLOUR, _CALM_COLOUR) and _structure_distance(new, old) > _STRUCTURE
        )

    def _exceeds(self, measure: _Measure, old: _View, limit: float, calm: float) -> bool:
        """Whether a distance is over its limit, with an allowance for the usual step. Those of a fade are left out."""
        if (excess := measure(self._views[-1], old) - limit) < 0:
            return False
        steps = []
        for earlier, later in pairwise(list(self._views)[-_RECENT:]):
            if abs(log(later.contrast / earlier.contrast)) < _FADING:
                if measure not in later.steps:
                    later.steps[measure] = measure(later, earlier)
                steps.append(later.steps[measure])
        return len(steps) < 2 or excess > self._allowance * (median_low(steps) - calm)
