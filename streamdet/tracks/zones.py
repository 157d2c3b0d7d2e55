"""Zones and lines, laid on a picture."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from streamdet.errors import StreamdetError
from streamdet.events import LineOutline, ZoneOutline
from streamdet.tracks.settings import Line, Zone

Point = tuple[float, float]
Size = tuple[int, int]


class Layout:
    """Outlines in shares of the picture, so that they stretch with it.

    `size` is that of the first frame. If it is not known yet, and so is 0, those that are given in pixels are left out.
    """

    def __init__(self, zones: Sequence[Zone], lines: Sequence[Line], size: Size) -> None:
        self.zones: list[ZoneOutline] = []
        self.lines: list[LineOutline] = []
        self._named = {zone.name for zone in zones}
        for number, zone in enumerate(zones, 1):
            name = zone.name or str(number)
            if corners := _shares(f"zone {name}", zone.corners, zone.box or zone.corners, size):
                self.zones.append(ZoneOutline(name, corners, zone.ignore))
        for number, line in enumerate(lines, 1):
            name = line.name or str(number)
            if ends := _shares(f"line {name}", line.points, line.points, size):
                self.lines.append(LineOutline(name, (ends[0], ends[1]), line.directions))
        self._watched = [(zone.name, tuple(zone.polygon)) for zone in self.zones if not zone.ignore]
        self._ignored = [tuple(zone.polygon) for zone in self.zones if zone.ignore]

    def ignores(self, row: Sequence[float], size: Size) -> bool:
        """Whether a box is in an ignored zone."""
        return any(_depth(outline, row, size) >= 0 for outline in self._ignored)

    def admits(self, row: Sequence[float], size: Size) -> bool:
        """Whether a box is to be reported. Lines need to see objects everywhere, so with them any place is watched."""
        if self.ignores(row, size):
            return False
        return bool(self.lines) or not self._watched or max(self.depths(row, size).values()) >= 0

    def names(self, row: Sequence[float], size: Size) -> list[str]:
        """The named, watched zones that a box is in."""
        return [name for name, depth in self.depths(row, size).items() if depth >= 0 and name in self._named]

    def depths(self, row: Sequence[float], size: Size) -> dict[str, float]:
        """For each watched zone, the pixels by which a box's centre is inside. Zones that share a name are one."""
        depths: dict[str, float] = {}
        for name, outline in self._watched:
            depths[name] = max(_depth(outline, row, size), depths.get(name, -np.inf))
        return depths


def _shares(name: str, points: Sequence[Point], numbers: Sequence[float] | Sequence[Point], size: Size) -> list[Point]:
    width, height = (1, 1) if np.abs(numbers).max() <= 1 else size
    if not width:
        return []
    outline = np.divide(points, (width, height))
    if (outline.min(0) >= 1).any() or (outline.max(0) <= 0).any():
        raise StreamdetError(f"{name} lies outside the {f'{size[0]}×{size[1]} ' * bool(size[0])}picture")
    return [(x, y) for x, y in outline.round(6).tolist()]


@lru_cache(256)
def _in_pixels(outline: tuple[Point, ...], size: Size) -> np.ndarray:
    return np.multiply(outline, size).astype(np.float32)


def _depth(outline: tuple[Point, ...], row: Sequence[float], size: Size) -> float:
    x, y = row[0] + row[2] / 2, row[1] + row[3] / 2
    centre = min(max(x, 0.1), size[0] - 0.1), min(max(y, 0.1), size[1] - 0.1)
    return cv2.pointPolygonTest(_in_pixels(outline, size), centre, True)
