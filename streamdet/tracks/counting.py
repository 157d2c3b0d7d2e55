"""Events for entering and leaving zones, and for crossing lines.

Both have hysteresis, so that someone who stands on an edge is counted once: a box's centre must get clear of the edge
to leave a zone or to be across a line.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from math import hypot

from streamdet.events import Cross, Event, LineOutline, ZoneEnter, ZoneLeave
from streamdet.tracks.observation import Row
from streamdet.tracks.timeline import Appearance, HeldFrame
from streamdet.tracks.zones import Layout, Point, Size

_CLEAR = 0.2  # of the box's shorter side


@dataclass(slots=True)
class _Passage:
    """One track's way past one line."""

    side: int = 0  # that it was last clearly on: 1 for the right, -1 for the left
    through: int = 0  # crossings between the line's ends since then, to the right less to the left
    along: float = 0.0  # its last place: as a share of the line's length
    off: float = 0.0  # and in pixels to the right

    def crosses(self, line: LineOutline, centre: Point, margin: float, size: Size) -> bool:
        """Move to `centre`. Going round an end of the line changes sides, but does not cross it."""
        (x, y), (end_x, end_y) = ((across * size[0], down * size[1]) for across, down in line.points)
        run, rise, x, y = end_x - x, end_y - y, centre[0] - x, centre[1] - y
        length = hypot(run, rise) or 1e-6
        along, off = (x * run + y * rise) / length**2, (y * run - x * rise) / length
        side = 1 if off > 0 else -1
        if (off > 0) != (self.off > 0) and 0 <= self.along + (along - self.along) * self.off / (self.off - off) <= 1:
            self.through += side
        self.along, self.off = along, off
        if abs(off) <= margin:
            return False
        crossed = side == -self.side and self.through * side > 0
        self.side, self.through = side, 0
        return crossed


@dataclass(slots=True)
class _Whereabouts:
    passages: list[_Passage]
    zones: list[str] = field(default_factory=list)


class Counter:
    """Follows the reported tracks over a layout."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._tracks: dict[Appearance, _Whereabouts] = {}
        self._inside = defaultdict[tuple[str, str], int](int)  # by zone and label
        self._crossed = defaultdict[tuple[str, str, str], int](int)  # by line, direction and label

    def see(self, appearance: Appearance, frame: HeldFrame, row: Row) -> list[Event]:
        """The events of a track's next box."""
        if appearance not in self._tracks:
            self._tracks[appearance] = _Whereabouts([_Passage() for _ in self.layout.lines])
        known, margin = self._tracks[appearance], _CLEAR * min(row[2], row[3])
        events: list[Event] = []
        for zone, depth in self.layout.depths(row, frame.size).items():
            if depth >= 0 and zone not in known.zones:
                known.zones.append(zone)
                events.append(self._moved(ZoneEnter, appearance, frame, zone))
            elif depth < -margin and zone in known.zones:
                known.zones.remove(zone)
                events.insert(0, self._moved(ZoneLeave, appearance, frame, zone))
        centre = row[0] + row[2] / 2, row[1] + row[3] / 2
        for line, passage in zip(self.layout.lines, known.passages, strict=True):
            if passage.crosses(line, centre, margin, frame.size):
                direction, label = line.directions[passage.side < 0], appearance.label
                count = self._crossed[line.name, direction, label] = self._crossed[line.name, direction, label] + 1
                events.append(
                    Cross(frame.index, round(frame.time, 6), appearance.id, label, line.name, direction, count)
                )
        return events

    def end(self, appearance: Appearance, last: HeldFrame) -> list[Event]:
        """The events of a track that has ended."""
        return [self._moved(ZoneLeave, appearance, last, zone) for zone in self._tracks.pop(appearance).zones]

    def _moved(self, kind: type[ZoneEnter | ZoneLeave], appearance: Appearance, frame: HeldFrame, zone: str) -> Event:
        key = zone, appearance.label
        self._inside[key] += 1 if kind is ZoneEnter else -1
        return kind(frame.index, round(frame.time, 6), appearance.id, appearance.label, zone, self._inside[key])
