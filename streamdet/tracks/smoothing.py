"""The steady box and landmarks that are reported for a track."""

from operator import add, sub

from streamdet.rows import POINTS, SCORE
from streamdet.tracks.motion import Motion, centre_and_size

_SETTLE = 0.3  # seconds over which a still box is averaged
_MOVED = 0.035**2  # the squared drift at which the box follows its detections half way in one frame
_GROWN = 0.07**2
_CREEP = 0.25**2  # squared speeds well below this are taken for noise


class Smoother:
    """Smooths a track's boxes and landmarks: hard while the detections scatter, hardly at all once they drift."""

    __slots__ = ("_drift", "_points", "_state", "_time")

    def __init__(self) -> None:
        self._time = -1e6  # so long ago that the first detection is taken as it is
        self._state = (0.0, 0.0, 0.0, 0.0)  # centre, width and height
        self._drift = (0.0, 0.0, 0.0)  # running means of the errors in x, y and size
        self._points: list[float] = []  # from the box's centre

    def smooth(self, time: float, row: list[float], motion: Motion) -> list[float]:
        """The row to report for a detection that `motion` has just taken in."""
        step, self._time, size = max(time - self._time, 0.0), time, motion.size
        if step >= _SETTLE:
            self._state, self._drift, self._points = (*centre_and_size(row)[:2], row[2], row[3]), (0.0, 0.0, 0.0), []
            step = 0.0
        x, y, width, height = self._state
        speed = (motion.speed_x**2 + motion.speed_y**2) / size**2
        moved = step * speed / (speed + _CREEP)
        x, y = x + motion.speed_x * moved, y + motion.speed_y * moved
        seen_x, seen_y = row[0] + row[2] / 2, row[1] + row[3] / 2
        drift_x, drift_y, drift_size = self._drift
        drift_x = 0.6 * drift_x + 0.4 * (seen_x - x) / size
        drift_y = 0.6 * drift_y + 0.4 * (seen_y - y) / size
        drift_size = 0.6 * drift_size + 0.2 * (row[2] - width + row[3] - height) / size
        self._drift = (drift_x, drift_y, drift_size)
        min_gain = step / _SETTLE
        gain, size_gain = _gain(min_gain, (drift_x**2 + drift_y**2) / _MOVED), _gain(min_gain, drift_size**2 / _GROWN)
        x, y = x + gain * (seen_x - x), y + gain * (seen_y - y)
        width, height = width + size_gain * (row[2] - width), height + size_gain * (row[3] - height)
        self._state = (x, y, width, height)
        smoothed = [x - width / 2, y - height / 2, width, height, row[SCORE]]
        if len(row) == POINTS:
            return smoothed
        centre = (x, y) * ((len(row) - POINTS) // 2)
        points = list(map(sub, row[POINTS:], centre))
        if len(self._points) == len(points):
            error = max(map(abs, map(sub, points, self._points))) / size
            gain = _gain(2 * min_gain / (1 + min_gain), error**2 / _GROWN)
            points = [kept + gain * (seen - kept) for kept, seen in zip(self._points, points, strict=True)]
        self._points = points
        smoothed += map(add, points, centre)
        return smoothed


def _gain(min_gain: float, excess: float) -> float:
    return min_gain + (1 - min_gain) * excess**2 / (1 + excess**2)
