"""Counts at lines and zones, beside those that a sequence's labels give."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from streamdet.events import EventDict
from streamdet.tracks import Line, Zone
from streamdet_train.tracking.scores import Tracks

LINES = (
    *(Line(name=f"x = {x}", points=((x, 1), (x, 0)), directions=("right", "left")) for x in (0.25, 0.5, 0.75)),
    Line(name="y = 0.45", points=((0, 0.45), (1, 0.45)), directions=("down", "up")),
)
ZONES = (Zone(name="middle", box=(0.35, 0.3, 0.3, 0.4)),)

Counts = Counter[tuple[str, str]]
"""By a line and a direction, or a zone and `enter`."""


def counted(events: Iterable[EventDict]) -> Counts:
    """What a run reported."""
    return Counter(
        (event["line"], event["direction"]) if event["type"] == "cross" else (event["zone"], "enter")
        for event in events
        if event["type"] in ("cross", "zone_enter")
    )


def labelled(truth: Tracks, size: tuple[int, int]) -> Counts:
    """Every time that a labelled box's centre changes sides, with no hysteresis."""
    paths = defaultdict(list)
    for rows in truth:
        for row in rows:
            paths[row[0]].append((row[1:3] + row[3:5] / 2) / size)
    counts: Counts = Counter()
    for path in map(np.array, paths.values()):
        for line in LINES:
            start, end = np.array(line.points)
            right = (path - start) @ (start[1] - end[1], end[0] - start[0]) > 0
            counts.update((line.name, line.directions[int(was)]) for was, now in pairwise(right) if was != now)
        for zone in ZONES:
            inside = ((path >= zone.corners[0]) & (path <= zone.corners[2])).all(1)
            counts[zone.name, "enter"] += sum(now and not was for was, now in pairwise(np.r_[False, inside]))
    return counts
