"""Noticing that a track's face has become someone else's, in a dissolve, a wipe, or a cut within part of the picture.

A head that turns or moves keeps its colours, and one whose light changes keeps its structure. Someone who is restless
comes to look different in any case. So several distances between two views of the head and shoulders are weighed
against the usual step from one view to the next. The weights are a logistic regression, on composed video.
"""

from collections import deque
from itertools import pairwise
from math import inf, log, sqrt
from typing import NamedTuple

import numpy as np

from streamdet.tracks.descriptor import has_colour, pattern_distance
from streamdet.tracks.likeness import WEIGHTS, View, colour_distance, step_distance, structure_distance, tone_distance
from streamdet.tracks.observation import Measurement

_STEP = 0.3  # seconds between the views that are compared
_LASTING = 0.9  # seconds for which they must differ
_MEMORY, _MEMORY_IF_MOVED = 8.0, 2.5  # seconds: someone who walks about comes to look different in any case
_RECENT = 12  # the views over which the usual step is measured
_ALIKE = 0.2  # a pattern distance under which nothing more need be measured
_BY_COLOUR, _BY_STRUCTURE, _BY_TONE = 4.5, 6.6, 3.4  # the weights of the logs of those distances
_BY_EXPECTED = -3.5  # and of the structure distance that noise, movement and the usual step would explain
_NOISE, _PER_MOVEMENT = 0.01, 0.1
_CAUTIOUS_LIMIT = -3.0  # the log-odds at which a cautious tracker takes it for another person
_MOVED = 4.0  # more for someone who has gone far: two people seldom take the same path through a dissolve
_HYSTERESIS = 1.0  # by which they may fall again
_UNTOUCHED = 0.85  # of the greatest distance from the newcomer, what is left while a change has hardly begun
_TRACE = 0.15  # in grey, the share of the whole change at which it has begun
_FADED = 0.7  # of its first contrast, what a view has once a dip is under way


class _Rule(NamedTuple):
    bias: float
    max_structure: float  # that counts: a turn of the head, or a hand, gives as much as a stranger does
    limit: float  # the log-odds at which it is another person


_IN_COLOUR, _IN_GREY = _Rule(-0.9, 0.25, -2.0), _Rule(4.1, 0.3, 0.0)


class ChangeFinder:
    """Watches one id. `since` is when it began to differ from its past, and infinite while it does not.

    If `cautious`, it would rather split one person than join two.
    """

    def __init__(self, cautious: bool) -> None:
        self.since = inf
        self._cautious = cautious
        self._views: deque[View] = deque()
        self._has_first = True

    def drop_glimpse(self) -> float | None:
        """Forget the first view if a change is from that alone, as from a face that was half hidden as it appeared.

        Returns the time up to which that view stood for the id.
        """
        views = self._views
        if not self._has_first:
            return None
        if views[1].time < self.since and (self.since - views[0].time > _LASTING or self._differs(views[1])):
            return None
        views.popleft()
        self.since, self._has_first = inf, False
        return views[0].time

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
            self._has_first = False
        before = len(views) if self.since == inf else sum(old.time < self.since for old in views)
        views.append(View(time, detection))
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
            change = (last.colours - first.colours) * WEIGHTS
            trace = _TRACE * np.vdot(change, last.colours - first.colours)
            earlier = (view for view in self._views if view.time < self.since)
            return max(view.time for view in earlier if np.vdot(change, view.colours - first.colours) <= trace)
        faded = _FADED * self._views[0].contrast
        before = [view for view in self._views if view.time < self.since and view.contrast > faded]
        distances = [sqrt(max(colour_distance(view, self._views[-1]) ** 2 - 1, 0)) for view in before]  # 0 if alike
        far = _UNTOUCHED * max(distances)
        return max(view.time for view, distance in zip(before, distances, strict=True) if distance >= far)

    def _differs(self, old: View) -> bool:
        new = self._views[-1]
        if pattern_distance(new.patch, old.patch) < _ALIKE:
            return False
        bias, most, limit = _IN_COLOUR if has_colour(new.patch) and has_colour(old.patch) else _IN_GREY
        limit = _CAUTIOUS_LIMIT if self._cautious else limit
        limit += _MOVED * old.is_far_from(new) - _HYSTERESIS * (self.since < inf)
        odds = bias + _BY_COLOUR * log(colour_distance(new, old)) + _BY_TONE * log(tone_distance(new, old) + 1e-6)
        explained = _NOISE + _PER_MOVEMENT * new.movement(old)

        def passes(structure: float, step: float) -> bool:
            return odds + _BY_STRUCTURE * log(max(structure, 1e-6)) + _BY_EXPECTED * log(explained + step) > limit

        # The structure and the usual step are costly, so each is measured only if the odds pass with it at its best.
        return (
            passes(most, 0.0)
            and passes(structure := min(structure_distance(new, old), most), 0.0)
            and passes(structure, self._step())
        )

    def _step(self) -> float:
        """The usual structure distance from view to view: under the median, as some steps may be the change itself."""
        steps = []
        for earlier, later in pairwise(list(self._views)[-_RECENT - 1 :]):
            later.step = later.step or step_distance(later, earlier)
            steps.append(later.step)
        return sorted(steps)[round(0.4 * (len(steps) - 1))]
