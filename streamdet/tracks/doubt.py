"""Whether an id is still on the object that it began on, for when a mistake would uncover someone.

An id can slip when objects touch, while one is hidden, and at a change of shot that is not a cut. At those times a
detection must look very like the track's trusted past, or it is in doubt until one does.
"""

from collections import deque
from collections.abc import Callable
from math import inf
from typing import NamedTuple

import numpy as np

from streamdet.tracks.cuts import differs
from streamdet.tracks.looks import unlikeness

LONGEST_DOUBT = 1.5
"""Seconds after which a doubted object is given a new id."""

_SAME, _NEAR, _OTHER = 0.24, 0.3, 0.5  # unlikeness: surely the same object, probably, and probably not
_LOOKS, _LOOK_EVERY, _OLD = 16, 0.2, 1.0


class _Trusted(NamedTuple):
    time: float
    look: bytes
    thumbnail: np.ndarray


class Doubt:
    """The trusted looks of one id. `since` is when its present doubt began, and infinite if there is none."""

    def __init__(self, time: float, look: bytes, thumbnail: np.ndarray) -> None:
        self.since = inf
        self._trusted = deque([_Trusted(time, look, thumbnail)], _LOOKS)
        self._last = look

    def judge(self, time: float, look: bytes, thumbnail: np.ndarray, at_risk: Callable[[], bool]) -> None:
        """Take in the next detection. `at_risk` tells whether the object was just hidden, or touches another."""
        distance = unlikeness([self._last, *(trusted.look for trusted in self._trusted)], look)
        doubted = distance > _SAME and (self.since < inf or distance > _OTHER or at_risk())
        if doubted or self._has_dissolved(time, look, thumbnail):
            self.since = min(self.since, time)
            return
        self.since, self._last = inf, look
        if time - self._trusted[-1].time >= _LOOK_EVERY:
            self._trusted.append(_Trusted(time, look, thumbnail))

    def _has_dissolved(self, time: float, look: bytes, thumbnail: np.ndarray) -> bool:
        """Whether both the object and the scene have become something else, however gradually."""
        old = [trusted for trusted in self._trusted if trusted.time <= min(time, self.since) - _OLD] or [
            self._trusted[0]
        ]
        return unlikeness([trusted.look for trusted in old], look) > _NEAR and differs(old[-1].thumbnail, thumbnail)
