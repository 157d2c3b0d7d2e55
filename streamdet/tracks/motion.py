"""Where a track is expected next.

Distances are in object sizes (the square root of a box's area), so that one set of constants fits every resolution.
The arithmetic is on plain floats, which for a handful of tracks is several times as fast as arrays.
"""

from collections.abc import Sequence
from math import exp, log, sqrt

_NOISE = 0.08**2  # the variance of a detection's centre
_FIRST_SPEED = 2.0**2  # the variance of a new track's speed, in sizes a second
_PROCESS_NOISE = (0.05, 2.0, 60.0)  # min, first and max variance that speed gains in a second
_COAST = 4.0  # seconds over which an unseen object's speed fades
_SLACK = 0.08**2  # added to the expected variance when matching, for what the model leaves out
_SIZE_NOISE, _SIZE_DRIFT = 0.1**2, 0.15**2  # variances of log size: of a detection, and gained in a second
_WHOLE = 0.88  # of a track's size: a smaller box may be only a part of its object
_PART_NOISE, _PART_SETTLE = 4.0, 0.5  # the error of its centre over what it lacks, and seconds to take on its size
_TAILS = 4.0  # degrees of freedom: jerks and badly placed boxes are far commoner than a Gaussian allows

Place = tuple[float, float, float, float]
"""A box's centre, size and height."""


class Motion:
    """A Kalman filter of a box's centre and speed, which adapts its process noise to its object."""

    __slots__ = ("_error", "_process_noise", "_variances", "height", "size", "speed_x", "speed_y", "time", "x", "y")

    def __init__(self, time: float, row: Sequence[float]) -> None:
        self.time = time
        self.x, self.y, self.size, self.height = centre_and_size(row)
        self.speed_x = self.speed_y = 0.0
        self._variances = (_NOISE, 0.0, _FIRST_SPEED)  # of position, of both, of speed; the same along x and y
        self._process_noise = _PROCESS_NOISE[1]
        self._error = (0.0, 0.0)

    def predict(self, time: float) -> tuple[float, float, float]:
        """The centre at `time`, and its variance."""
        step = max(time - self.time, 0.0)
        moved = step / (1 + step / (2 * _COAST))
        position, both, speed = self._variances
        variance = position + moved * (2 * both + moved * (speed + self._process_noise * moved / 3))
        return self.x + self.speed_x * moved, self.y + self.speed_y * moved, variance

    def cost(self, time: float, predicted: tuple[float, float, float], seen: Place, *, by_height: bool) -> float:
        """The negative log-likelihood of a centre and size, from 0 for a sure and perfect prediction.

        With `by_height` the height must agree too. A body that is half out of the picture has the area of one that is
        further off, but not its height.
        """
        variance = predicted[2] + _SLACK
        distance = ((seen[0] - predicted[0]) ** 2 + (seen[1] - predicted[1]) ** 2) / (self.size * seen[2])
        growth = max(log(seen[2] / self.size) ** 2, by_height * log(seen[3] / self.height) ** 2)
        growth /= _SIZE_NOISE + _SIZE_DRIFT * max(time - self.time, 0.0)
        return log(variance / _SLACK) + (_TAILS + 3) / 2 * log(1 + (distance / variance + growth) / _TAILS)

    def correct(self, time: float, row: Sequence[float], strong: bool) -> None:
        """Take in a detection."""
        step = max(time - self.time, 0.0)
        x, y, position = self.predict(time)
        _, both, speed = self._variances
        both += step * (speed + self._process_noise * step / 2)
        speed += self._process_noise * step
        both = min(both, sqrt(position * speed))
        seen_x, seen_y, size, height = centre_and_size(row)
        # A box that is suddenly smaller is often of the part that still shows, and says little about the whole.
        hidden = max(_WHOLE - size / self.size, 0.0)
        total = position + (_NOISE if strong else 3 * _NOISE) + (_PART_NOISE * hidden) ** 2
        gain, speed_gain = position / total, both / total
        error_x, error_y = seen_x - x, seen_y - y
        self.x, self.y, self.time = x + gain * error_x, y + gain * error_y, time
        self.speed_x += speed_gain * error_x
        self.speed_y += speed_gain * error_y
        pace = (step + 0.01) / (step + (_PART_SETTLE if hidden else 0.1))
        self.size += (size - self.size) * pace
        self.height += (height - self.height) * pace
        self._variances = (position * (1 - gain), both * (1 - gain), speed - speed_gain * both)
        # Errors that keep their direction mean that the filter is too slow; ones that alternate, too quick.
        unit = self.size * sqrt(total)
        error_x, error_y = error_x / unit, error_y / unit
        agreement = error_x * self._error[0] + error_y * self._error[1]
        self._process_noise = min(
            max(self._process_noise * exp(0.3 * min(agreement, 3.0) - step), _PROCESS_NOISE[0]), _PROCESS_NOISE[2]
        )
        self._error = (error_x, error_y)

    def is_part_of(self, whole: "Motion") -> bool:
        """Whether it is enough smaller to be only what shows of the other's object."""
        return self.size < _WHOLE * whole.size

    def rescale(self, across: float, down: float) -> None:
        """Follow a change of the picture's size."""
        self.x, self.y, self.size = self.x * across, self.y * down, self.size * sqrt(across * down)
        self.speed_x, self.speed_y, self.height = self.speed_x * across, self.speed_y * down, self.height * down


def centre_and_size(row: Sequence[float]) -> Place:
    """Of the box that `row` starts with."""
    return row[0] + row[2] / 2, row[1] + row[3] / 2, sqrt(row[2] * row[3]) or 1e-3, row[3] or 1e-3
