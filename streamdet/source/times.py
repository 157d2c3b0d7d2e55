"""Times as people type them, and which frames a choice of times selects."""

import math
import re
from bisect import bisect_right
from collections.abc import Sequence

from streamdet.errors import StreamdetError

SLACK = 0.00051
"""A time that was rounded to milliseconds, as in events, still names its frame."""

_TIMECODE = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+\.?\d*|\.\d+)s?", re.ASCII)


def parse_time(text: str | float) -> float:
    """Seconds from `90`, `1:30`, or `00:01:30.5`."""
    if isinstance(text, int | float):
        seconds = float(text)
    elif match := _TIMECODE.fullmatch(text.strip()):
        hours, minutes, seconds = (float(part or 0) for part in match.groups())
        if (match[2] and seconds >= 60) or (match[1] and minutes >= 60):
            raise StreamdetError(f"{text!r} is not a time: minutes and seconds after a colon run up to 59")
        seconds += 3600 * hours + 60 * minutes
    else:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise StreamdetError(f"{text!r} is not a time: give seconds, as in 90.5, or [hours:]minutes:seconds")
    return seconds


def format_time(seconds: float, decimals: int = 1) -> str:
    """`1:02:03.4`, without the hours if there are none. `parse_time` reads it."""
    minutes, rest = divmod(round(seconds, decimals), 60)
    hours, minutes = divmod(int(minutes), 60)
    tail = f"{rest:0{decimals + 3 if decimals else 2}.{decimals}f}"
    return f"{hours}:{minutes:02}:{tail}" if hours else f"{minutes}:{tail}"


class Window:
    """Picks the wanted frames out of all, given their times in order. It remembers, so each pass needs its own copy."""

    def __init__(
        self, start: float | None, end: float | None, every: float | None, at: Sequence[float] | None = None
    ) -> None:
        self.start = start or 0.0
        self.end = math.inf if end is None else end
        if self.end <= self.start:
            raise StreamdetError(f"the end, {self.end:g} s, is not after the start, {self.start:g} s")
        if every is not None and not every > 0:
            raise StreamdetError(f"the time between samples must be above 0, not {every:g}")
        self.every = every
        self._at = None if at is None else sorted(at)
        if self._at:
            self.start = max(self.start, self._at[0])
        self.sampled = every is not None or at is not None
        self._slot = -1

    def is_over(self, time: float) -> bool:
        """Whether nothing from `time` on is wanted."""
        return time + SLACK >= self.end or (self._at is not None and self._slot == len(self._at) - 1)

    def takes(self, time: float) -> bool:
        """Whether the next frame, at `time`, is wanted."""
        time += SLACK
        if not self.start <= time < self.end:
            return False
        if self._at is not None:
            slot = bisect_right(self._at, time) - 1
        elif self.every is not None:
            slot = int((time - self.start) / self.every)
        else:
            return True
        taken, self._slot = slot > self._slot, max(slot, self._slot)
        return taken
