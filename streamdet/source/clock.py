"""Repairing timestamps, on packets, so that a frame's time is known before it is decoded.

A stray is a packet whose timestamp leaves the clock while the packets after it do not. It is put back in the hole that
it left. A discontinuity is where the clock itself jumps, as between two recordings that were joined. Time runs on
across it, and the streams share one correction so that sound stays in step. Each needs a look ahead, which is taken
only when a timestamp is suspect, and never in a live source.
"""

import math
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from itertools import islice, pairwise

import av

_MAX_B_FRAMES = 16
_LOOK_AHEAD = 2 * _MAX_B_FRAMES
"""Packets of the same stream in which the clock must come back, for a timestamp to count as a stray."""
_MAX_HELD = 1000
_MAX_STEP_BACK = 0.5
"""Seconds. A longer step back is a discontinuity."""
_MAX_OVERLAP = 0.1
"""Seconds of sound that may be lost at a join, so that the picture keeps its pace."""


class Lookahead:
    """Packets of several streams, with a view of those to come."""

    def __init__(self, packets: Iterator[av.Packet], limit: int = _MAX_HELD) -> None:
        self._packets, self._limit = packets, limit
        self._held: deque[av.Packet] = deque()

    def __iter__(self) -> Iterator[av.Packet]:
        while (packet := self._held.popleft() if self._held else next(self._packets, None)) is not None:
            yield packet

    def coming(self, stream: int) -> Iterator[av.Packet]:
        yield from [packet for packet in self._held if packet.stream_index == stream]
        while len(self._held) < self._limit and (packet := next(self._packets, None)) is not None:
            self._held.append(packet)
            if packet.stream_index == stream:
                yield packet


def without_strays(
    packets: Iterator[av.Packet], reorder_depths: Mapping[int, int], guessed: set[int]
) -> Iterator[av.Packet]:
    """`reorder_depths` has, for each stream to repair, how many frames may be decoded before one shown earlier.

    Where frames are reordered, two strays may be put in each other's holes, which only their decoder can tell. So
    such timestamps are added to `guessed`.
    """
    ahead = Lookahead(packets)
    streams = {index: _Strays(index, depth, ahead, guessed) for index, depth in reorder_depths.items()}
    for packet in ahead:
        if stream := streams.get(packet.stream_index):
            stream.repair(packet)
        yield packet


class _Strays:
    """One stream's recent timestamps, in its own ticks."""

    def __init__(self, index: int, depth: int, ahead: Lookahead, guessed: set[int]) -> None:
        self._index, self._depth, self._ahead, self._guessed = index, depth, ahead, guessed
        self._recent: deque[int] = deque(maxlen=_MAX_B_FRAMES + 1)
        self._dts: int | None = None
        self._reach = _MAX_B_FRAMES + 1.5 if depth else 1.5
        """Frames by which a packet may be shown from those around it."""

    def repair(self, packet: av.Packet) -> None:
        if (pts := packet.pts) is None:
            self._recent.clear()
            return
        if recent := sorted(self._recent):
            steps = [b - a for a, b in pairwise(recent)]
            step = (sorted(steps)[len(steps) // 2] if len(steps) > 4 else packet.duration) or math.inf
            leading = self._recent[0] - self._reach * step  # an open GOP's first frames
            floor = recent[-self._depth - 1] if len(recent) > self._depth else leading
            settled = steps[: len(steps) - self._depth]
            is_steady = len(settled) > 8 and sum(abs(each - step) > 0.1 * step for each in settled) <= 1
            frames = (pts - recent[-1]) / step
            is_off_beat = is_steady and abs(frames - round(frames)) > 0.2
            is_taken = self._depth and pts in recent
            if frames > 2 * self._depth + 1.4 or pts < floor or is_taken or is_off_beat:
                pts = self._move(packet, self._place(pts, recent, floor, step, is_steady), step)
            if pts < floor:  # the clock has started anew
                self._recent.clear()
        self._recent.append(pts)
        self._dts = packet.dts

    def _move(self, packet: av.Packet, pts: int, step: float) -> int:
        if pts != packet.pts:
            if self._depth:
                self._guessed |= {pts, *(stamp for stamp in self._recent if stamp == packet.pts)}
            if packet.dts is not None and self._dts is not None:
                packet.dts = min(self._dts + round(step), pts) if self._depth else pts
            packet.pts = pts
        return pts

    def _place(self, pts: int, recent: list[int], floor: float, step: float, is_steady: bool) -> int:
        """The timestamp that a suspect packet should have, which is its own unless it is a stray."""
        top = recent[-1]
        coming = [each.pts for each in islice(self._ahead.coming(self._index), _LOOK_AHEAD)]
        stamps = [stamp for stamp in coming if stamp is not None]
        if not stamps or len(stamps) < len(coming) or step == math.inf:
            return pts
        if pts > floor and pts not in recent:
            # Frames that are shown first may follow, but only so many can have been decoded before any one of them.
            back = [n for n, stamp in enumerate(stamps) if top < stamp < pts]
            overtaken = max((1 + sum(other > stamps[n] for other in stamps[:n]) for n in back), default=0)
            nearest = min(abs(stamp - pts) for stamp in (*recent, *stamps)) / step
            neighbours = sum(abs(stamp - pts) < 0.9 * step for stamp in stamps)
            is_crowded = neighbours > 1 and len(back) > 2 * self._depth
            is_alone = (
                back and nearest > _MAX_B_FRAMES and len(stamps) < _LOOK_AHEAD
            )  # too near the end to be overtaken
            is_out_of_line = is_steady and (is_crowded or is_alone)
            if len(back) <= _MAX_B_FRAMES and overtaken <= self._depth and nearest and not is_out_of_line:
                return pts
        elif not any(stamp > top for stamp in stamps[:_MAX_B_FRAMES]):
            return pts
        known = sorted(stamp for stamp in {*recent, *stamps} if stamp >= floor)
        for before, after in pairwise(known):
            missing = round((after - before) / step)
            if before <= top + self._reach * step and 1 < missing <= _LOOK_AHEAD:
                return before + round((after - before) / missing)
        return (top + stamps[0]) // 2 if not self._depth and stamps[0] > top + 1 else pts  # an uneven rate


class Joiner:
    """Carries time on across discontinuities. A gap in all streams of over `max_gap` seconds is taken for one."""

    def __init__(self, ticks: Mapping[int, float], video: int, max_gap: float, live: bool) -> None:
        self._ticks, self._video, self._max_gap, self._live = ticks, video, max_gap, live
        self._offset = 0.0
        self._offsets: dict[int, float] = {}
        """Each stream takes up the newest offset when its own packets reach the join."""
        self._due: dict[int, float] = {}
        """When each stream's next packet should be decoded."""
        self._ends: dict[int, float] = defaultdict(lambda: -math.inf)
        """Until when each stream has been shown or heard."""

    def join(self, packets: Iterator[av.Packet]) -> Iterator[av.Packet]:
        ahead = Lookahead(packets, 0 if self._live else _MAX_HELD)
        for packet in ahead:
            index = packet.stream_index
            if index in self._ticks and packet.dts is not None:
                self._follow(packet, ahead)
            if shift := index in self._offsets and round(self._offsets[index] / self._ticks[index]):
                packet.dts, packet.pts = (
                    None if stamp is None else stamp + shift for stamp in (packet.dts, packet.pts)
                )
            yield packet

    def _follow(self, packet: av.Packet, ahead: Lookahead) -> None:
        index = packet.stream_index
        decoded, shown, duration = self._times(packet)
        offset = self._offsets.get(index, self._offset)
        if index in self._due:
            due, latest = self._due[index], max(self._due.values())
            offset = min(offset, self._offset, key=lambda each: abs(decoded + each - due))
            # Sound that overlaps is cut by the writer, which is better than putting it out of step.
            is_adopted = index != self._video and offset != self._offsets[index]
            earliest = due - (min(self._max_gap, 10.0) if is_adopted else _MAX_STEP_BACK)
            if not earliest <= decoded + offset <= latest + self._max_gap:
                offset = self._offset = self._offset_after_join(packet, ahead)
        self._offsets[index], self._due[index] = offset, decoded + offset + duration
        self._ends[index] = max(self._ends[index], shown + offset + duration)

    def _offset_after_join(self, packet: av.Packet, ahead: Lookahead) -> float:
        """The smallest with which no stream runs back into what came before."""
        own = packet.stream_index
        decoded, shown, _ = self._times(packet)
        for each in islice(ahead.coming(own), 4):  # an open GOP's first frames come later
            if each.dts is not None and self._times(each)[0] > decoded:
                shown = min(shown, self._times(each)[1])
        offsets = {own: self._ends[own] - shown}
        for index in self._due.keys() - {own}:
            due, end = (time - self._offsets[index] for time in (self._due[index], self._ends[index]))
            for each in (each for each in ahead.coming(index) if each.dts is not None):
                other_decoded, other_shown, duration = self._times(each)
                if not -_MAX_STEP_BACK <= other_decoded - due <= self._max_gap:
                    if abs(other_decoded - decoded) < 10:
                        offsets[index] = end + self._offsets[index] - other_shown
                    break
                due, end = other_decoded + duration, max(end, other_shown + duration)
        picture, largest = offsets.get(self._video, -math.inf), max(offsets.values())
        return picture if largest - picture <= _MAX_OVERLAP else largest

    def _times(self, packet: av.Packet) -> tuple[float, float, float]:
        tick, dts = self._ticks[packet.stream_index], packet.dts or 0
        return dts * tick, (dts if packet.pts is None else packet.pts) * tick, min((packet.duration or 0) * tick, 1.0)
