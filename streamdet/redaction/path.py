"""Where one track's object is at any time: at its detections, in its gaps, and beyond its ends.

A detector loses a face just when it turns, blurs or is half hidden. So a path goes on where detections stop, and its
margin grows with the time from the nearest one. All of it varies smoothly with time, so covers do not jump.
"""

from bisect import bisect_left, bisect_right
from math import atan2, cos, degrees, radians, sin, sqrt
from operator import attrgetter
from typing import NamedTuple

from streamdet.tracks.motion import Motion

MAX_GAP = 2.0
"""Seconds: gaps are bridged up to this long, so this is how far ahead it is worth reading."""

_SMOOTH = 0.3  # seconds each way over which size and tilt are averaged
_SPREAD = 0.25  # sizes of margin for each second from the nearest detection
_MAX_SPREAD = 0.2  # sizes
_AROUND_DOUBT = 0.4  # seconds: an id may slip a little before that shows
_RUN_UP = 0.4  # seconds of detections that give the speed at an end
_MAX_TRAVEL = 1.5  # sizes beyond an end

_TIME = attrgetter("time")


class Mark(NamedTuple):
    """A detection."""

    time: float
    x: float  # of the centre
    y: float
    width: float
    height: float
    tilt: float  # degrees clockwise
    score: float
    doubt: bool


class Place(NamedTuple):
    """A box by its centre, and how far the object may be from there."""

    x: float
    y: float
    width: float
    height: float
    tilt: float  # from -90 to 90: a cover is the same upside down
    slack_x: float
    slack_y: float
    doubt: bool
    guessed: bool
    score: float  # the mean of the detections around this time, and 0 if it is guessed


class Path:
    """The recent detections of a track, in order of time."""

    def __init__(self, label: str) -> None:
        self.label = label
        self.marks: list[Mark] = []

    def forget(self, before: float) -> None:
        """Drop the detections that no longer bear on times from `before` on."""
        del self.marks[: bisect_left(self.marks, before - MAX_GAP - _RUN_UP, key=_TIME)]

    def place(self, time: float, reach: float, gap: float, shot: tuple[float, float]) -> Place | None:
        """Where the object is, in gaps of up to `gap` seconds and within `reach` of a detection in the same `shot`."""
        marks = self.marks
        at = bisect_left(marks, time, key=_TIME)
        if at < len(marks) and marks[at].time == time:
            return self._seen(at)
        before = time - marks[at - 1].time if at and marks[at - 1].time >= shot[0] else float("inf")
        after = marks[at].time - time if at < len(marks) and marks[at].time < shot[1] else float("inf")
        if before + after <= max(gap, 2 * reach):
            return self._between(at - 1, before, after)
        if min(before, after) > reach:
            return None
        return self._beyond(at - 1, before) if before < after else self._beyond(at, -after)

    def nearest(self, time: float, score: float) -> list[Mark]:
        """The last detection up to `time` that has this score, and the first after it."""
        at = bisect_right(self.marks, time, key=_TIME)
        sides = reversed(self.marks[:at]), self.marks[at:]
        return [found for side in sides if (found := next((mark for mark in side if mark.score >= score), None))]

    def _near(self, time: float, seconds: float) -> list[Mark]:
        marks = self.marks
        return marks[bisect_left(marks, time - seconds, key=_TIME) : bisect_right(marks, time + seconds, key=_TIME)]

    def _seen(self, index: int) -> Place:
        mark, near = self.marks[index], self._near(self.marks[index].time, _SMOOTH)
        total = width = height = turn_x = turn_y = nearness = 0.0
        for other in near:
            nearness += (share := 1.001 - abs(other.time - mark.time) / _SMOOTH)
            weight = share * (other.score + 0.01)
            total, width, height = total + weight, width + weight * other.width, height + weight * other.height
            turn_x += weight * cos(radians(2 * other.tilt))
            turn_y += weight * sin(radians(2 * other.tilt))
        # Motion blur and interlacing spread a face towards where it is in the neighbouring frames.
        steps = self._near(mark.time, _SMOOTH / 3)
        share = 0.5 / max(len(steps) - 1, 1)
        width, height = max(width / total, 0.9 * mark.width), max(height / total, 0.9 * mark.height)
        # A box that is much smaller than its neighbours is of the part that shows, and the rest may be on either side.
        return Place(
            mark.x,
            mark.y,
            width,
            height,
            degrees(atan2(turn_y, turn_x)) / 2,
            share * abs(steps[-1].x - steps[0].x) + max(0.9 * width - mark.width, 0) / 2,
            share * abs(steps[-1].y - steps[0].y) + max(0.9 * height - mark.height, 0) / 2,
            any(other.doubt for other in self._near(mark.time, _AROUND_DOUBT)),
            False,
            total / nearness - 0.01,
        )

    def _between(self, index: int, before: float, after: float) -> Place:
        first, last, share = self._seen(index), self._seen(index + 1), before / (before + after)
        x, y, width, height, _, slack_x, slack_y = (a + share * (b - a) for a, b in zip(first[:7], last, strict=False))
        tilt = first.tilt + share * ((last.tilt - first.tilt + 90) % 180 - 90)
        spread = _spread(width, height, min(before, after))
        unsteady = share * (1 - share)  # it may have made its move early or late
        slack_x += spread + unsteady * abs(last.x - first.x)
        slack_y += spread + unsteady * abs(last.y - first.y)
        return Place(x, y, width, height, tilt, slack_x, slack_y, first.doubt or last.doubt, True, 0.0)

    def _beyond(self, index: int, away: float) -> Place:
        """From where the object was at an end to where it would be `away` seconds later, or earlier if negative."""
        end, place, sign = self.marks[index], self._seen(index), 1 if away > 0 else -1
        run_up = [mark for mark in self._near(end.time, _RUN_UP)[::sign] if sign * (end.time - mark.time) >= 0]
        rows = [[m.x - m.width / 2, m.y - m.height / 2, m.width, m.height] for m in run_up]
        motion = Motion(sign * run_up[0].time, rows[0])
        for mark, row in zip(run_up[1:], rows[1:], strict=True):
            motion.correct(sign * mark.time, row, True)
        x, y, _ = motion.predict(sign * end.time + abs(away))
        limit = _MAX_TRAVEL * sqrt(place.width * place.height)
        half_x, half_y = (min(max(moved, -limit), limit) / 2 for moved in (x - motion.x, y - motion.y))
        spread = _spread(place.width, place.height, abs(away))
        return place._replace(
            x=place.x + half_x,
            y=place.y + half_y,
            slack_x=place.slack_x + abs(half_x) + spread,
            slack_y=place.slack_y + abs(half_y) + spread,
            guessed=True,
            score=0.0,
        )


def _spread(width: float, height: float, seconds: float) -> float:
    return sqrt(width * height) * min(_SPREAD * seconds, _MAX_SPREAD)
