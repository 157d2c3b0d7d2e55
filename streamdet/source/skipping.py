"""Decoding no more than the wanted frames need: from the keyframe before each, and only what others refer to.

This only saves work. Which frames are given is decided afterwards, by their times.
"""

from collections.abc import Iterable, Iterator

import av

from streamdet.source.decode import Decoder
from streamdet.source.frame import Frame
from streamdet.source.times import Window

_MAX_MINI_GOP = 64
_MAX_HELD_BYTES = 1 << 26
"""Where keyframes are farther apart than this, packets are decoded in case they are needed."""

MiniGop = list[av.Packet]
"""A frame, and those after it in the file that are shown before it. Mini-GOPs follow each other in time."""


def decode_sparingly(decoder: Decoder, packets: Iterable[av.Packet], window: Window, in_step: bool) -> Iterator[Frame]:
    """The frames that `window` wants, among others. `in_step` says that the decoder has had the packets before."""
    held = _Held(decoder, in_step)
    latest = -1.0
    for group in mini_gops(packets):
        times = {packet.pts: decoder.time_of(packet.pts) for packet in group if packet.pts is not None}
        if times and window.is_over(min(times.values())):
            return
        visible = sorted(packet.pts for packet in group if packet.pts is not None and decoder.is_shown(packet))
        wanted = {pts for pts in visible if times[pts] <= latest or window.takes(times[pts])}
        latest = max([latest, *times.values()])
        first = group[0]
        if first.pts is not None and decoder.can_begin_at(first) and all(pts >= first.pts for pts in wanted):
            yield from held.forget(first.pts)
        held.add(group)
        if wanted or len(times) < len(group) or held.size > _MAX_HELD_BYTES:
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

    def add(self, group: MiniGop) -> None:
        self._packets += group
        self.size += sum(packet.size for packet in group)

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


def mini_gops(packets: Iterable[av.Packet]) -> Iterator[MiniGop]:
    group: MiniGop = []
    for packet in packets:
        if group and (len(group) == _MAX_MINI_GOP or packet.is_keyframe or (packet.pts or 0) > (group[0].pts or 0)):
            yield group
            group = []
        group.append(packet)
    if group:
        yield group
