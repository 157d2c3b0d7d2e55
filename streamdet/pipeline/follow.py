"""Following one model's objects through a job.

Note [Search in time]: the tree searches only key frames, a fifth of a second apart, and there only the blocks that
have changed. A job is the frames up to and including a key frame. Objects that are known are followed forwards through
it by the verifiers alone, and objects that are new in the key frame are followed backwards to where they appeared, so
they are not reported late. The frames on both sides of a cut are searched in full.

Which frames are keys, and which blocks have changed, depends on the video alone. Key frames are searched by any
worker, but one worker does all the following, in order. So the results are the same for any number of workers.
"""

import math
from collections.abc import Sequence

import numpy as np

from streamdet.engine.pyramid import Pyramid
from streamdet.engine.search import Search
from streamdet.pipeline.leads import (
    NO_LEADS,
    NO_ROWS,
    apart,
    around,
    expected,
    renewed,
    reversed_in_time,
    worth_keeping,
)
from streamdet.rows import SCORE
from streamdet.tracks import weak_threshold

_FAINT = 0.5  # of the weak threshold: an object this faint is followed, unreported, in case it grows clearer
_MISSES = 3.0  # a lost object is given up at the first key frame after it has been missed so often


class Follower:
    """It keeps nothing between jobs: the leads are passed in and out."""

    def __init__(self, search: Search, threshold: float) -> None:
        self._search, self._threshold, self._weak = search, threshold, weak_threshold(threshold)
        self._faint = _FAINT * self._weak
        renewed(NO_LEADS, self._step(NO_ROWS, NO_ROWS, NO_LEADS), 0.0, 0.0)  # loads the kernels

    def find(self, pyramid: Pyramid, changed: np.ndarray | None = None, work: np.ndarray | None = None) -> np.ndarray:
        """Search a key frame."""
        return self._search.find(pyramid, self._faint, changed=changed, work=work)

    def follow(
        self,
        lumas: np.ndarray,
        cuts: Sequence[bool],
        found: Sequence[np.ndarray | None],
        changed: np.ndarray | None,
        leads: np.ndarray,
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """Each frame's rows, and the leads for the next job.

        `cuts` says which frames begin a shot, and `found` has what `find` gave for those that were searched:
        in full, or for the last frame in the blocks `changed`.
        """
        frames, turns = [], []
        for number, (luma, cut, new) in enumerate(zip(lumas, cuts, found, strict=True), 1):
            leads = NO_LEADS if cut else leads
            if new is not None:  # a doubtful object that the tree does not find again would be followed for ever
                leads = worth_keeping(leads, self._threshold, changed if number == len(lumas) else None)
            frames.append(self._step(NO_ROWS if new is None else new, luma, leads))
            # An object that was hidden for a moment may be back in blocks that count as unchanged at the key frame.
            leads = renewed(leads, frames[-1], self._weak, math.inf if new is None else _MISSES)
            turns.append(None if new is None else leads)
        back = NO_LEADS
        for number in range(len(frames) - 1, 0, -1):
            turn = turns[number]
            back = renewed(back, frames[number], self._weak, 1.0) if turn is None else reversed_in_time(turn)
            if not cuts[number]:
                frames[number - 1] = self._step(frames[number - 1], lumas[number - 1], back)
        return [rows[rows[:, SCORE] >= self._weak] for rows in frames], leads

    def _step(self, rows: np.ndarray, luma: np.ndarray, leads: np.ndarray) -> np.ndarray:
        """A frame's `rows`, with the objects added that `leads` from a neighbouring frame lead to."""
        if len(sought := apart(expected(leads, 0.0, math.inf), rows)):
            followed = self._search.follow(luma, sought, self._faint)
            rows = np.concatenate((rows, apart(followed, rows))) if len(rows) else followed
            if len(lost := apart(expected(leads, self._threshold, 0.0), rows[rows[:, SCORE] >= self._weak])):
                jumped = apart(self._search.follow(luma, around(lost), self._weak), rows[rows[:, SCORE] >= self._weak])
                rows = np.concatenate((apart(rows, jumped), jumped))
        return rows
