"""Cutting a file's packets into stretches. See Note [Stretches].

Where that cannot be done, as when timestamps are out of order or keyframes too far apart, the source's own decoder
takes over until it can.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import chain

import av

from streamdet.source import bitstream
from streamdet.source.decode import Decoder
from streamdet.source.frame import MAX_STEP, Frame
from streamdet.source.skipping import MiniGop, mini_gops
from streamdet.source.stretch import Codec, Coded, Slot, Stretch
from streamdet.source.times import Window

CODECS = ("h264", "hevc", "mpeg1video", "mpeg2video", "vp9", "libdav1d")
"""Decoders that need nothing at a keyframe but the stream's header."""

_MIN_SECONDS, _ENOUGH_BYTES = 2.0, 8 << 20  # a stretch ends at the first keyframe after either
_MAX_PACKETS, _MAX_BYTES = 10_000, 64 << 20
_LARGE = 2.5  # times the recent size of reference frames: something has happened
_COLOUR = ("color_range", "colorspace", "color_primaries", "color_trc")
_PROPERTIES = ("extradata", "width", "height", "reorder_depth", *_COLOUR)


class Splitter:
    """`threads` is how many the source may use, and `end` the time at which the source or the window ends."""

    def __init__(self, decoder: Decoder, window: Window, threads: int, end: float) -> None:
        self._decoder, self._window, self._threads, self._end = decoder, window, threads, end
        self._headers = bitstream.Headers(decoder.context)
        self._held: list[tuple[MiniGop, list[int | None]]] = []  # each packet's `Headers.layer`
        self._packets = self._bytes = 0
        self._latest = -math.inf  # the highest timestamp so far
        self._usual_size = math.inf

    @property
    def reached(self) -> float:
        """The time of the latest frame that has been read."""
        return self._decoder.time_of(int(self._latest)) if self._latest > -math.inf else -math.inf

    def split(self, packets: Iterable[av.Packet], ready: list[Frame], fed: int) -> Iterator[Stretch | Frame]:
        """The decoder has had the first `fed` of the packets, and has given the frames that are `ready`.

        Stretches hold only frames of the window, but the frames that come singly may lie outside it.
        """
        decoder, groups = self._decoder, mini_gops(packets)
        self._number = 0 if ready else decoder.next_index
        self._first = decoder.first_stamp
        for group in groups:
            if self._window.is_over(self.reached):
                break
            layers, regular, boundary = self._read(group)
            if regular and boundary and self._is_enough(group):
                if stretch := self._stretch(group, layers):
                    yield stretch
                ready, fed = [], 0
            self._hold(group, layers)
            if not regular or self._packets > _MAX_PACKETS or self._bytes > _MAX_BYTES:
                yield from self._singly(groups, ready, fed)
                ready, fed = [], 0
        if self._held and (stretch := self._stretch([], [])):
            yield stretch

    def _read(self, group: MiniGop) -> tuple[list[int | None], bool, bool]:
        """Its packets' layers, whether its frames follow those before, and whether decoding can begin with it."""
        decoder, headers, first = self._decoder, self._headers, group[0]
        boundary = first.is_keyframe and decoder.can_begin_at(first) and headers.are_complete(first)
        layers = [headers.layer(packet, number > 0) for number, packet in enumerate(group)]
        stamps = {packet.pts for packet in group if packet.pts is not None}
        latest, self._latest = self._latest, max(stamps, default=self._latest)
        regular = len(stamps) == len(group) and min(stamps) > latest and not headers.have_state
        regular = regular and stamps.isdisjoint(decoder.guessed)
        in_reach = latest == -math.inf or (self._latest - latest) * decoder.tick < decoder.max_step
        return layers, regular and in_reach, boundary

    def _hold(self, group: MiniGop, layers: list[int | None]) -> None:
        self._held.append((group, layers))
        self._packets += len(group)
        self._bytes += sum(packet.size for packet in group)

    def _take(self) -> list[tuple[MiniGop, list[int | None]]]:
        held, self._held, self._packets, self._bytes = self._held, [], 0, 0
        return held

    def _is_enough(self, group: MiniGop) -> bool:
        if not self._held or _pts(group[0]) <= self._first:
            return False
        seconds = (_pts(group[0]) - _pts(self._held[0][0][0])) * self._decoder.tick
        return seconds >= _MIN_SECONDS or self._bytes >= _ENOUGH_BYTES

    def _stretch(self, following: MiniGop, layers: list[int | None]) -> Stretch | None:
        """What is held. In an open GOP, the frames that lead the `following` keyframe belong to it too."""
        decoder, window, held = self._decoder, self._window, self._take()
        first, end = self._first, _pts(following[0]) if following else math.inf
        if len(following) > 1:
            held.append((following, layers))
        if not self._number:  # the stretch will meet again what the first frames met
            decoder.faults = 0
        top = self._headers.top_layer
        packets, slots, spare = [], [], set()
        for group, layers in held:
            size, usual = group[0].size, self._usual_size
            if not group[0].is_keyframe:
                self._usual_size = size if usual == math.inf else 0.75 * usual + 0.25 * size
            quiet = group[0].is_keyframe or size < _LARGE * usual
            for packet, layer in zip(group, layers, strict=True):
                if _pts(packet) >= first or not (self._number and group is held[0][0]):
                    packets.append(packet)
                if layer == top and quiet and packet.size < usual:
                    spare.add(packet.pts)
        spare.discard(packets[-1].pts)  # a file that is cut short shows it there
        for pts in sorted(_pts(each) for each in packets if first <= _pts(each) < end and decoder.is_shown(each)):
            if window.takes(time := decoder.time_of(pts)):
                slots.append(Slot(pts, self._number, time, False))
            self._number += 1
        self._first = int(min(end, self._latest))
        if not slots:
            return None
        slots = _with_skippable(slots, spare)
        spare -= {slot.pts for slot in slots if not slot.skippable}
        coded = [Coded(bytes(each), _pts(each), each.duration or 0, each.pts not in spare) for each in packets]
        span = slots[-1].time - slots[0].time + 1 / decoder.rate
        left = max(self._end - slots[0].time, span) if following else span
        threads = min(math.ceil(self._threads * span / left), self._threads)
        return Stretch(self._codec(), coded, slots, threads, bitstream.is_recovery_point(packets[0], decoder.context))

    def _codec(self) -> Codec:
        decoder, context = self._decoder, self._decoder.context
        properties = {name: getattr(context, name) for name in _PROPERTIES} | {"options": decoder.options}
        return Codec(context.name, properties, decoder.displays.fixed(), decoder.tick, decoder.rate, self._threads)

    def _singly(self, groups: Iterator[MiniGop], ready: list[Frame], fed: int) -> Iterator[Frame]:
        """Decode what is held, and go on until a closed GOP begins in good order."""
        decoder, packets = self._decoder, [packet for group, _ in self._take() for packet in group]
        if not ready:
            decoder.drain()
            decoder.next_index = self._number
            if self._number:  # frames that lead the keyframe were in the stretch before
                lead = len(next(mini_gops(packets)))
                packets = [each for n, each in enumerate(packets) if n >= lead or _pts(each) >= self._first]
        yield from ready
        yield from chain.from_iterable(map(decoder.feed, packets[fed:]))
        fed -= len(packets)
        for group in groups:
            layers, regular, boundary = self._read(group)
            if regular and boundary and len(group) == 1 and fed <= 0:
                yield from decoder.drain()
                if decoder.time_of(_pts(group[0])) > decoder.last_time:
                    self._hold(group, layers)
                    self._number, self._first = decoder.next_index, _pts(group[0])
                    return
            yield from chain.from_iterable(map(decoder.feed, group[max(fed, 0) :]))
            fed -= len(group)
        yield from decoder.drain()


def _pts(packet: av.Packet) -> int:
    return packet.pts or 0


def _with_skippable(slots: list[Slot], spare: set[int | None]) -> list[Slot]:
    """Mark the `spare` ones, but for the ends and as many as keep the others close."""

    def thin(low: int, high: int) -> None:
        if high - low > 1 and slots[high].time - slots[low].time > MAX_STEP:
            thin(low, (low + high) // 2)
            thin((low + high) // 2, high)
        else:
            slots[low + 1 : high] = [Slot(*slot[:-1], True) for slot in slots[low + 1 : high]]

    low = 0
    for high, slot in enumerate(slots):
        if high and (slot.pts not in spare or high == len(slots) - 1):
            thin(low, high)
            low = high
    return slots
