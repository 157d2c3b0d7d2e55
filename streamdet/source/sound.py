"""The source's sound, held as packets from the moment they are read until a writer takes them."""

import math
from collections import defaultdict, deque
from collections.abc import Iterator

from av.audio.stream import AudioStream

from streamdet.source.packets import Timed
from streamdet.source.times import Window

_MAX_HELD = 100_000
"""Packets for each track, or over half an hour. Only a live source whose picture is never read gets that far."""


class Sound:
    """One thread may add while another takes. Times are seconds on the clock of the source's frames."""

    def __init__(self, window: Window, tracks: list[AudioStream], unreadable: int) -> None:
        self._window = window
        self.tracks = tracks
        self.unreadable = unreadable
        """How many more tracks there are, which FFmpeg cannot make out."""
        self._held: dict[int, deque[Timed]] = defaultdict(lambda: deque(maxlen=_MAX_HELD))
        self.wanted = False
        """Set by a writer before the frames are read. Otherwise nothing is held."""
        self.last_frame: int | None = None
        """The index of the last frame given, once it is known that all remaining sound belongs with it."""

    def receive(self, timed: Timed) -> None:
        if self.wanted and timed.track is not None and self._window.start - 1 < timed.time < self._window.end:
            self._held[timed.track].append(timed)

    def reaches(self, track: int, time: float) -> bool:
        """Whether the track has been read as far as `time`, and is still held."""
        return bool(self._held[track]) and self._held[track][-1].time >= time

    def take(self, track: int, before: float = math.inf) -> Iterator[Timed]:
        held = self._held[track]
        while held and held[0].time < before:
            yield held.popleft()
