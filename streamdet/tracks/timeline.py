"""The frames that are held back, in order, until no track can be added to them."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf

from streamdet.events import Event
from streamdet.rows import SCORE
from streamdet.tracks.observation import Row


@dataclass(slots=True, eq=False)
class HeldFrame:
    """A frame, and what has been reported in it so far."""

    index: int
    time: float
    size: tuple[int, int]
    observed: int  # how many frames had been observed, this one included
    before: "list[Event | Appearance]"  # the events that precede it; an appearance here has ended
    entries: "list[Entry]" = field(default_factory=list)
    released: bool = False


@dataclass(slots=True, eq=False)
class Appearance:
    """What is reported under one id."""

    label: str
    last: HeldFrame
    row: Row  # in that frame
    follows: "Appearance | None" = None  # the one that it was split from
    id: int = 0  # given when its first frame is released


@dataclass(slots=True)
class Entry:
    """An appearance in one frame."""

    appearance: Appearance
    row: Row
    filled: bool = False
    doubt: bool = False


class Timeline:
    """Holds frames, and interpolates across frames that were not observed and gaps of up to `fill` seconds."""

    def __init__(self, fill: float) -> None:
        self._fill = fill
        self._held: deque[HeldFrame] = deque()
        self._after: list[Event | Appearance] = []
        self._observed = 0

    def add(self, *items: Event | Appearance) -> None:
        """Queue events, or appearances that have ended, after the last frame."""
        self._after += items

    def open_frame(self, index: int, time: float, size: tuple[int, int], observed: bool) -> HeldFrame:
        """Queue a frame, as yet empty."""
        self._observed += observed
        frame = HeldFrame(index, time, size, self._observed, self._after)
        self._held.append(frame)
        self._after = []
        return frame

    def write(self, appearance: Appearance, frame: HeldFrame, row: Row) -> None:
        """Put an appearance in a frame that is still held, and in the gap before it."""
        if frame.index > appearance.last.index + 1:
            self._fill_gap(appearance, frame, row)
        frame.entries.append(Entry(appearance, row))
        appearance.last, appearance.row = frame, row

    def entries(self, appearance: Appearance, start: float, end: float = inf) -> Iterator[Entry]:
        """An appearance's entries in the held frames from `start` up to `end`."""
        for frame in reversed(self._held):
            if frame.time < start:
                break
            if frame.time < end:
                yield from (entry for entry in frame.entries if entry.appearance is appearance)

    def mark_doubt(self, appearance: Appearance, start: float, end: float = inf) -> None:
        """Mark those entries as doubtful."""
        for entry in self.entries(appearance, start, end):
            entry.doubt = True

    def release(self, before: float, max_held: float) -> list[Event | Appearance | HeldFrame]:
        """Take out the frames earlier than `before`, any beyond `max_held`, and what lies among them."""
        items: list[Event | Appearance | HeldFrame] = []
        held = self._held
        while held and (held[0].time < before or len(held) > max_held):
            frame = held.popleft()
            items += frame.before
            items.append(frame)
            frame.released, frame.before = True, []
        if not held:
            items += self._after
            self._after = []
        return items

    def _fill_gap(self, appearance: Appearance, frame: HeldFrame, row: Row) -> None:
        last, old = appearance.last, appearance.row
        length, missed = frame.time - last.time, frame.observed > last.observed + 1
        if last.size != frame.size or (missed and not length <= self._fill):
            return
        gap = []
        for between in reversed(self._held):
            if between.index <= last.index:
                break
            if between.index < frame.index:
                gap.append(between)
        for between in gap:
            share = (between.time - last.time) / length if length > 0 else 0.5
            guess = [a + share * (b - a) for a, b in zip(old, row, strict=False)]
            guess[SCORE] = min(old[SCORE], row[SCORE])
            between.entries.append(Entry(appearance, guess, filled=True))
