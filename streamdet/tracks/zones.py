"""Which detections the zones let through."""

from collections.abc import Sequence

import cv2
import numpy as np

from streamdet.errors import StreamdetError
from streamdet.tracks.settings import Zone


class Zones:
    """Zones laid on a picture. They stretch with it when its size changes."""

    def __init__(self, zones: Sequence[Zone], size: tuple[int, int]) -> None:
        self.size = size
        self._watched: list[tuple[str, np.ndarray]] = []
        self._ignored: list[np.ndarray] = []
        for number, zone in enumerate(zones, 1):
            in_shares = np.abs(zone.box or zone.corners).max() <= 1
            outline = (np.array(zone.corners) / (1 if in_shares else size)).astype(np.float32)
            if (outline.min(0) >= 1).any() or (outline.max(0) <= 0).any():
                raise StreamdetError(f"zone {zone.name or number} lies outside the {size[0]}×{size[1]} picture")
            if zone.ignore:
                self._ignored.append(outline)
            else:
                self._watched.append((zone.name, outline))

    def admits(self, row: Sequence[float]) -> bool:
        """Whether a box is in no ignored zone and, if any zones are watched, in one of them."""
        centre = self._centre(row)
        if any(_holds(outline, centre) for outline in self._ignored):
            return False
        return not self._watched or any(_holds(outline, centre) for _, outline in self._watched)

    def names(self, row: Sequence[float]) -> list[str]:
        """The named, watched zones that a box is in."""
        centre = self._centre(row)
        return [name for name, outline in self._watched if name and _holds(outline, centre)]

    def _centre(self, row: Sequence[float]) -> tuple[float, float]:
        x, y = (row[0] + row[2] / 2) / self.size[0], (row[1] + row[3] / 2) / self.size[1]
        return min(max(x, 1e-4), 1 - 1e-4), min(max(y, 1e-4), 1 - 1e-4)


def _holds(outline: np.ndarray, point: tuple[float, float]) -> bool:
    return cv2.pointPolygonTest(outline, point, False) >= 0
