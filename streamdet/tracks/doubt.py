"""Whether an id is still on the object that it began on, for when a mistake would uncover someone.

An id can slip when objects touch, and while one is hidden. At those times a detection must look very like the track's
trusted past, or far more like that than like its neighbours'. If not, it is in doubt until one does.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from math import inf

from streamdet.tracks.descriptor import Patch, distance
from streamdet.tracks.likeness import View, colour_distance, step_distance
from streamdet.tracks.observation import Measurement

MAX_DOUBT = 1.5
"""Seconds after which a doubted object is given a new id."""

_SAME, _OTHER = 0.28, 0.5  # appearance distances: surely the same object, and probably not
_CLOSER = 0.65  # of the distance to a neighbour's past, the most that the distance to its own may be
_SAME_COLOUR, _SAME_STRUCTURE = 3.0, 0.12
_GALLERY, _GALLERY_STEP = 16, 0.2


class Doubt:
    """The trusted patches of one id. `since` is when its present doubt began, and infinite if there is none."""

    def __init__(self, time: float, detection: Measurement) -> None:
        self.since = inf
        self._gallery, self._gallery_time = deque([detection[1]], _GALLERY), time
        self._last = detection

    @property
    def glimpsed(self) -> bool:
        """Whether it trusts only the first moment, which is often of a face that was half hidden as it appeared."""
        return len(self._gallery) == 1

    def judge(self, time: float, detection: Measurement, was_hidden: bool, rivals: Iterable[Sequence[Patch]]) -> None:
        """Take in the next detection. `rivals` are the galleries of the tracks that it touches."""
        patch = detection[1]
        apart = distance([self._last[1]], patch)
        if apart > _SAME:
            apart = min(apart, distance(self._gallery, patch))
        unsure = self.since < inf or apart > _OTHER or was_hidden
        if (
            apart > _SAME
            and (unsure or any(apart > _CLOSER * distance(rival, patch) for rival in rivals))
            and not _is_reframed(View(time, detection), View(time, self._last))
        ):
            self.since = min(self.since, time)
            return
        self.since, self._last = inf, detection
        if time - self._gallery_time >= _GALLERY_STEP:
            self._gallery.append(patch)
            self._gallery_time = time


def _is_reframed(view: View, other: View) -> bool:
    """Whether two views are of much the same picture, though their boxes lie differently on it."""
    return colour_distance(view, other) < _SAME_COLOUR and step_distance(view, other) < _SAME_STRUCTURE
