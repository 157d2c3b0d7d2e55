"""Where a track is expected next, and the steady box that is reported for it.

Distances are in object sizes (the square root of a box's area), so that one set of constants fits every resolution.
The arithmetic is on plain floats, which for a handful of tracks is several times as fast as arrays.
"""

from math import exp, isnan, log, sqrt

from streamdet.rows import POINTS

_NOISE = 0.08**2  # the variance of a detection's centre
_FIRST_SPEED = 2.0**2  # the variance of a new track's speed, in sizes a second
_AGILITY = (0.05, 2.0, 60.0)  # least, first and most variance that speed gains in a second
_COAST = 4.0  # seconds over which an unseen object's speed fades
_SLACK = 0.08**2  # added to the expected variance when matching, for what the model leaves out
_SIZE_NOISE, _SIZE_DRIFT = 0.1**2, 0.15**2  # variances of log size: of a detection, and gained in a second
_TAILS = 4.0  # degrees of freedom: jerks and badly placed boxes are far commoner than a Gaussian allows


class Motion:
    """A Kalman filter of a box's centre and speed, which learns how agile its object is."""

    __slots__ = ("_agility", "_error", "_variances", "size", "speed_x", "speed_y", "time", "x", "y")

    def __init__(self, time: float, row: list[float]) -> None:
        self.time = time
        self.x, self.y, self.size = centre_and_size(row)
        self.speed_x = self.speed_y = 0.0
        self._variances = (_NOISE, 0.0, _FIRST_SPEED)  # of position, of both, of speed; the same along x and y
        self._agility = _AGILITY[1]
        self._error = (0.0, 0.0)

    def expect(self, time: float) -> tuple[float, float, float]:
        """The centre at `time`, and its variance."""
        step = max(time - self.time, 0.0)
        moved = step / (1 + step / (2 * _COAST))
        position, both, speed = self._variances
        variance = position + moved * (2 * both + moved * (speed + self._agility * moved / 3))
        return self.x + self.speed_x * moved, self.y + self.speed_y * moved, variance

    def surprise(self, time: float, expected: tuple[float, float, float], seen: tuple[float, float, float]) -> float:
        """The negative log-likelihood of a centre and size, from 0 for a sure and perfect prediction."""
        variance = expected[2] + _SLACK
        distance = ((seen[0] - expected[0]) ** 2 + (seen[1] - expected[1]) ** 2) / (self.size * seen[2])
        growth = log(seen[2] / self.size) ** 2 / (_SIZE_NOISE + _SIZE_DRIFT * max(time - self.time, 0.0))
        return log(variance / _SLACK) + (_TAILS + 3) / 2 * log(1 + (distance / variance + growth) / _TAILS)

    def correct(self, time: float, row: list[float], strong: bool) -> None:
        """Take in a detection."""
        step = max(time - self.time, 0.0)
        x, y, position = self.expect(time)
        _, both, speed = self._variances
        both += step * (speed + self._agility * step / 2)
        speed += self._agility * step
        both = min(both, sqrt(position * speed))
        seen_x, seen_y, size = centre_and_size(row)
        total = position + (_NOISE if strong else 3 * _NOISE)
        gain, speed_gain = position / total, both / total
        error_x, error_y = seen_x - x, seen_y - y
        self.x, self.y, self.time = x + gain * error_x, y + gain * error_y, time
        self.speed_x += speed_gain * error_x
        self.speed_y += speed_gain * error_y
        self.size += (size - self.size) * (step + 0.01) / (step + 0.1)
        self._variances = (position * (1 - gain), both * (1 - gain), speed - speed_gain * both)
        # Errors that keep their direction mean that the filter is too slow; ones that alternate, too quick.
        unit = self.size * sqrt(total)
        error_x, error_y = error_x / unit, error_y / unit
        agreement = error_x * self._error[0] + error_y * self._error[1]
        self._agility = min(max(self._agility * exp(0.3 * min(agreement, 3.0) - step), _AGILITY[0]), _AGILITY[2])
        self._error = (error_x, error_y)

    def rescale(self, across: float, down: float) -> None:
        """Follow a change of the picture's size."""
        self.x, self.y, self.size = self.x * across, self.y * down, self.size * sqrt(across * down)
        self.speed_x, self.speed_y = self.speed_x * across, self.speed_y * down


def centre_and_size(row: list[float]) -> tuple[float, float, float]:
    """Of the box that `row` starts with."""
    return row[0] + row[2] / 2, row[1] + row[3] / 2, sqrt(row[2] * row[3]) or 1e-3


_SETTLE = 0.3  # seconds over which a still box is averaged
_MOVED = 0.035**2  # the squared drift at which the box follows its detections half way in one frame
_GROWN = 0.07**2
_CREEP = 0.25**2  # squared speeds well below this are taken for noise


class Steady:
    """Smooths a track's boxes and eyes: hard while the detections scatter about it, hardly at all once they drift."""

    __slots__ = ("_drift", "_eyes", "_state", "_time")

    def __init__(self) -> None:
        self._time = -1e6  # so long ago that the first detection is taken as it is
        self._state = (0.0, 0.0, 0.0, 0.0)  # centre, width and height
        self._drift = (0.0, 0.0, 0.0)  # running means of the errors in x, y and size
        self._eyes: list[float] = []  # from the box's centre

    def smooth(self, time: float, row: list[float], motion: Motion) -> list[float]:
        """The row to report for a detection that `motion` has just taken in."""
        step, self._time, size = max(time - self._time, 0.0), time, motion.size
        if step >= _SETTLE:
            self._state, self._drift, self._eyes = (*centre_and_size(row)[:2], row[2], row[3]), (0.0, 0.0, 0.0), []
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
        least = step / _SETTLE
        gain, size_gain = _gain(least, (drift_x**2 + drift_y**2) / _MOVED), _gain(least, drift_size**2 / _GROWN)
        x, y = x + gain * (seen_x - x), y + gain * (seen_y - y)
        width, height = width + size_gain * (row[2] - width), height + size_gain * (row[3] - height)
        self._state = (x, y, width, height)
        smoothed = [x - width / 2, y - height / 2, width, height, row[4]]
        if isnan(row[POINTS]):
            return smoothed
        left_x, left_y, right_x, right_y = row[POINTS : POINTS + 4]
        eyes = [left_x - x, left_y - y, right_x - x, right_y - y]
        if self._eyes:
            errors = [seen - kept for seen, kept in zip(eyes, self._eyes, strict=True)]
            gain = _gain(2 * least / (1 + least), (max(map(abs, errors)) / size) ** 2 / _GROWN)
            eyes = [kept + gain * error for kept, error in zip(self._eyes, errors, strict=True)]
        self._eyes = eyes
        return [*smoothed, x + eyes[0], y + eyes[1], x + eyes[2], y + eyes[3]]


def _gain(least: float, excess: float) -> float:
    return least + (1 - least) * excess**2 / (1 + excess**2)
