"""Which blocks of the picture have changed since each was last searched."""

import cv2
import numpy as np

from streamdet.engine.pyramid import blocks_in

_STILL, _GRAIN = 1, 3  # grey levels by which a quarter of a block may differ, and more for each level of noise
_MAX_NOISE = 1.4
_NEIGHBOURS = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)
_COSTLY = 0.08  # this share of the blocks, scattered, costs about as much to search as all
_NEARLY_ALL = 0.3  # with this share of the blocks changed, their surroundings cover the rest


class Changes:
    """Compares with each block as it was last searched, not with the last frame, so that a slow fade adds up."""

    def __init__(self) -> None:
        self._shape: tuple[int, ...] = ()
        self._searched: np.ndarray = np.empty((0, 0), np.uint8)
        self.cost = 0.0
        """About what it cost to search the last changes, as a share of a full search."""

    def take(self, luma: np.ndarray, *, everything: bool = False) -> np.ndarray | None:
        """The blocks to search now, or None for all. They count as searched from then on."""
        grid = blocks_in(luma.shape[1]), blocks_in(luma.shape[0])
        samples = cv2.resize(luma, (4 * grid[0], 4 * grid[1]), interpolation=cv2.INTER_LINEAR)
        quarters = cv2.resize(samples, (2 * grid[0], 2 * grid[1]), interpolation=cv2.INTER_AREA)
        if luma.shape == self._shape and not everything:
            difference = cv2.absdiff(quarters, self._searched)
            noise = min(cv2.mean(np.minimum(difference, 2))[0], _MAX_NOISE)  # what moves counts for little in it
            moved = cv2.threshold(difference, _STILL + _GRAIN * noise, 255, cv2.THRESH_BINARY)[1]
            moved = cv2.bitwise_and(moved, cv2.dilate(moved, _NEIGHBOURS))  # one quarter alone is noise
            changed = cv2.resize(moved, grid, interpolation=cv2.INTER_AREA)
            share = cv2.countNonZero(changed) / changed.size
            self.cost = min(share / _COSTLY, 1.0)
            if share < _NEARLY_ALL:
                where = cv2.resize(changed, moved.shape[::-1], interpolation=cv2.INTER_NEAREST)
                cv2.copyTo(quarters, where, self._searched)
                return changed > 0
        self._shape, self._searched = luma.shape, quarters
        return None
