"""Decoding no more than the wanted frames need: from the keyframe before each, and only what others refer to.

This only saves work. Which frames are given is decided afterwards, by their times.
"""

from collections.abc import Iterable, Iterator

import av

from streamdet.source.decode import Decoder
from streamdet.source.frame import Frame
from streamdet.source.times import Window

_LONGEST_RUN = 64
_MOST_HELD_BYTES = 1 << 26
"""Where keyframes are farther apart than this, packets are decoded in case they are needed."""

Run = list[av.Packet]
"""A frame, and those after it in the file that are shown before it. Runs follow each other in time."""


def decode_sparingly(decoder: Decoder, packets: Iterable[av.Packet], window: Window, in_step: bool) -> Iterator[Frame]:
    """The frames that `window` wants, among others. `in_step` says that the decoder has had the packets before."""
    held = _Held(decoder, in_step)
    latest = -1.0
    for run in _runs(packets):
        times = {packet.pts: decoder.time_of(packet.pts) for packet in run if packet.pts is not None}
        if times and window.is_over(min(times.values())):
            return
        visible = sorted(packet.pts for packet in run if packet.pts is not None and decoder.is_shown(packet))
        wanted = {pts for pts in visible if times[pts] <= latest or window.takes(times[pts])}
        latest = max([latest, *times.values()])
        first = run[0]
        if first.pts is not None and decoder.can_begin_at(first) and all(pts >= first.pts for pts in wanted):
            yield from held.forget(first.pts)
        held.add(run)
        if wanted or len(times) < len(run) or held.size > _MOST_HELD_BYTES:
            yield from held.decode(wanted)


class _Held:
    """The packets since the last keyframe that have not been decoded, because nothing has needed them yet."""

    def __init__(self, decoder: Decoder, in_step: bool) -> None:
        self._decoder = decoder
        self._packets: list[av.Packet] = []
        self._in_step = in_step
        """Whether the decoder has had every packet before these."""
        self._keyframe: int | None = None
        self.size = 0

    def add(self, run: Run) -> None:
        self._packets += run
        self.size += sum(packet.size for packet in run)

    def forget(self, keyframe: int) -> Iterator[Frame]:
        """Start afresh at the keyframe that comes next, unless that saves nothing."""
        if self._packets or not self._in_step:
            if self._in_step:
                yield from self._decoder.drain()
            self._decoder.next_index += sum(map(self._decoder.is_shown, self._packets))
            self._packets, self.size, self._in_step, self._keyframe = [], 0, False, keyframe

    def decode(self, wanted: set[int]) -> Iterator[Frame]:
        packets, self._packets, self.size, self._in_step = self._packets, [], 0, True
        for packet in packets:
            pts = packet.pts
            if pts is not None and self._keyframe is not None and pts < self._keyframe:
                self._decoder.skip(packet)  # it leans on frames before the keyframe
            else:
                yield from self._decoder.feed(packet, wanted=pts is None or pts in wanted)
        self._keyframe = None


def _runs(packets: Iterable[av.Packet]) -> Iterator[Run]:
    run: Run = []
    for packet in packets:
        if run and (len(run) == _LONGEST_RUN or packet.is_keyframe or (packet.pts or 0) > (run[0].pts or 0)):
            yield run
            run = []
        run.append(packet)
    if run:
        yield run
