"""Whether an id is still on the object that it began on, for when a mistake would uncover someone.

An id can slip when objects touch, and while one is hidden. At those times a detection must look very like the track's
trusted past, or it is in doubt until one does.
"""

from collections import deque
from collections.abc import Callable
from math import inf

from streamdet.tracks.descriptor import Patch, distance

MAX_DOUBT = 1.5
"""Seconds after which a doubted object is given a new id."""

_SAME, _OTHER = 0.28, 0.5  # appearance distances: surely the same object, and probably not
_GALLERY, _GALLERY_STEP = 16, 0.2


class Doubt:
    """The trusted patches of one id. `since` is when its present doubt began, and infinite if there is none."""

    def __init__(self, time: float, patch: Patch) -> None:
        self.since = inf
        self._gallery, self._gallery_time = deque([patch], _GALLERY), time
        self._last = patch

    def judge(self, time: float, patch: Patch, at_risk: Callable[[], bool]) -> None:
        """Take in the next detection. `at_risk` tells whether the object was just hidden, or touches another."""
        apart = distance([self._last], patch)
        if apart > _SAME:
            apart = min(apart, distance(self._gallery, patch))
        if apart > _SAME and (self.since < inf or apart > _OTHER or at_risk()):
            self.since = min(self.since, time)
            return
        self.since, self._last = inf, patch
        if time - self._gallery_time >= _GALLERY_STEP:
            self._gallery.append(patch)
            self._gallery_time = time
