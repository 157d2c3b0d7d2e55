"""Whether an id is still on the object that it began on, for when a mistake would uncover someone.

An id can slip when objects touch, and while one is hidden. At those times a detection must look very like the track's
trusted past, or far more like that than like its neighbours'. If not, it is in doubt until one does.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from math import inf

from streamdet.tracks.descriptor import Patch, distance

MAX_DOUBT = 1.5
"""Seconds after which a doubted object is given a new id."""

_SAME, _OTHER = 0.28, 0.5  # appearance distances: surely the same object, and probably not
_CLOSER = 0.65  # of the distance to a neighbour's past, the most that the distance to its own may be
_GALLERY, _GALLERY_STEP = 16, 0.2


class Doubt:
    """The trusted patches of one id. `since` is when its present doubt began, and infinite if there is none."""

    def __init__(self, time: float, patch: Patch) -> None:
        self.since = inf
        self._gallery, self._gallery_time = deque([patch], _GALLERY), time
        self._last = patch

    def judge(self, time: float, patch: Patch, was_hidden: bool, rivals: Iterable[Sequence[Patch]]) -> None:
        """Take in the next detection. `rivals` are the galleries of the tracks that it touches."""
        apart = distance([self._last], patch)
        if apart > _SAME:
            apart = min(apart, distance(self._gallery, patch))
        unsure = self.since < inf or apart > _OTHER or was_hidden
        if apart > _SAME and (unsure or any(apart > _CLOSER * distance(rival, patch) for rival in rivals)):
            self.since = min(self.since, time)
            return
        self.since, self._last = inf, patch
        if time - self._gallery_time >= _GALLERY_STEP:
            self._gallery.append(patch)
            self._gallery_time = time
