"""A few seconds of a file that can be decoded on their own, in any thread or process.

Note [Stretches]: a file's packets are cut at keyframes into stretches, which workers decode and search at the same
time. Each frame's number and time is worked out from its packet beforehand. A B-frame that no other frame refers to is
`skippable`: it is decoded only if its picture is asked for, as when its neighbours differ. A decoder gives the later
neighbour only once it is past the B-frame, so the stretch is then decoded anew, and in full from there on. That is
rare, since encoders begin a GOP at a cut, and B-frames beside an unusually large frame are never skippable.

Note [Damaged stretches]: what FFmpeg makes of a damaged picture depends on its threads, on the frames that are skipped,
and even on those that are still in use, whose memory it would reuse. So a damaged stretch's events always come from
one way of decoding it: one thread, no more frames than the search needs, and none kept. Any other way is `strict`, and
is given up at the first sign of damage. The search runs a few frames ahead of its results, so those before are sound.
"""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import av

from streamdet.source.display import Display, Displays
from streamdet.source.frame import Frame

_Decoded = tuple[int, av.VideoFrame, Display]  # with its timestamp


class Coded(NamedTuple):
    """A packet, in a form that can be pickled."""

    content: bytes
    pts: int
    duration: int
    needed: bool  # by another frame, or by the search


class Slot(NamedTuple):
    """A frame that is yet to be decoded."""

    pts: int
    number: int
    time: float
    skippable: bool


class Codec(NamedTuple):
    """What it takes to make another decoder for a stream."""

    name: str
    properties: dict[str, Any]
    displays: Displays
    tick: float
    rate: float
    threads: int  # the most that the source may use


@dataclass
class Stretch:
    """Its packets are in the order of decoding, and its slots in that of showing."""

    codec: Codec
    packets: list[Coded]
    slots: list[Slot]
    threads: int
    """For its decoder. It is more than 1 where too few stretches are left to fill the cores."""
    recovers: bool
    """Whether it begins at a recovery point, where a decoder may complain though nothing is wrong."""

    @property
    def size(self) -> int:
        """In bytes."""
        return sum(len(packet.content) for packet in self.packets)


class Damage(NamedTuple):
    """What a stretch's decoder met."""

    faults: int
    at_end: bool


class DamagedError(Exception):
    """A strict decoder has met damage."""


class StretchDecoder:
    """Gives a stretch's frames, once. With `every_frame` none is left until it is asked for."""

    def __init__(self, stretch: Stretch, *, every_frame: bool = False, threads: int = 1, strict: bool = False) -> None:
        self._stretch, self._threads, self._strict = stretch, threads, strict
        self._displays = copy.copy(stretch.codec.displays)
        self._every_frame, self.damage = every_frame, Damage(0, False)
        self._skipped: WeakValueDictionary[Slot, _Skippable] = WeakValueDictionary()
        self._begin(stretch.slots[0].pts)

    def __iter__(self) -> Iterator[Frame]:
        last = None
        for slot in self._stretch.slots:
            if slot.skippable and last:
                skippable = _Skippable(slot, last, self)
                if self._every_frame:
                    skippable.fill(self._frame(slot))
                else:
                    self._skipped[slot] = skippable
                yield skippable
            elif frame := self._frame(slot):
                yield (last := frame)
        for _ in self._pictures:  # to learn of damage at the end
            pass

    def fetch(self) -> None:
        """Decode the skipped frames that are still in use, and skip no more."""
        skipped, self._every_frame = list(self._skipped.items()), True
        self._begin(skipped[0][0].pts)
        for slot, frame in skipped:
            frame.fill(self._frame(slot))

    def _begin(self, first: int) -> None:
        self._pictures = self._decode(first if self._every_frame else None)
        self._next: _Decoded | None = None

    def _frame(self, slot: Slot) -> Frame | None:
        """None if its packet gave no picture."""
        while self._next is None or self._next[0] < slot.pts:
            if (following := next(self._pictures, None)) is None:
                return None
            self._next = following
        pts, picture, display = self._next
        if pts != slot.pts:
            return None
        codec = self._stretch.codec
        return Frame(slot.number, slot.time, picture.duration * codec.tick or 1 / codec.rate, picture, display)

    def _decode(self, all_from: int | None) -> Iterator[_Decoded]:
        codec, faults, failed = self._stretch.codec, 0, False
        context = av.CodecContext.create(codec.name, "r")
        assert isinstance(context, av.VideoCodecContext)
        for name, value in codec.properties.items():
            setattr(context, name, value)
        context.thread_type, context.thread_count = "AUTO", self._threads
        if self._strict and not self._stretch.recovers:  # or HEVC hides faults, and threads may lose `is_corrupt`
            context.options = context.options | {"err_detect": "explode"}
        packets = [
            each for each in self._stretch.packets if each.needed or (all_from is not None and each.pts >= all_from)
        ]
        started = False
        for number, coded in enumerate([*packets, None]):
            try:
                pictures = context.decode(coded and _packet(coded))
            except av.FFmpegError as error:
                pictures = []
                faults += started or self._stretch.slots[0].number > 0  # a recording may begin anywhere
                failed = number >= len(packets) - 1
                if isinstance(error, av.BlockingIOError):  # after faults in a row it can neither take nor give
                    context.flush_buffers()
            faults += sum(picture.is_corrupt for picture in pictures)
            if self._strict and (faults or failed):
                raise DamagedError
            for picture in pictures:
                started = True
                if picture.pts is not None:
                    yield picture.pts, picture, self._displays.of(picture, context)
        self.damage = Damage(faults, failed)


def _packet(coded: Coded) -> av.Packet:
    packet = av.Packet(len(coded.content))  # with the padding that decoders need
    packet.update(coded.content)
    packet.pts, packet.duration = coded.pts, coded.duration
    return packet


class _Skippable(Frame):
    """Its picture is fetched on first use. If it cannot be decoded, it shows the frame before."""

    __slots__ = ("__weakref__", "_before", "_decoder")

    def __init__(self, slot: Slot, before: Frame, decoder: StretchDecoder) -> None:
        self.index, self.time, self.wall_time, self.file, self.work_map = slot.number, slot.time, None, None, None
        self._before, self._decoder = before, decoder

    @property
    def skippable(self) -> bool:
        return True

    def fill(self, decoded: Frame | None) -> None:
        frame = decoded or self._before
        self.picture, self.display, self.duration = frame.picture, frame.display, frame.duration

    def __getattr__(self, name: str) -> Any:
        if name not in ("picture", "display", "duration"):
            raise AttributeError(name)
        self._decoder.fetch()
        return getattr(self, name)
