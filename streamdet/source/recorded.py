"""A source that has an end and waits for its reader: a file, an image, a pipe, or a file on a server."""

import copy
import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import av

from streamdet.runtime.cores import usable_cores
from streamdet.source.base import Source, SourceInfo
from streamdet.source.decode import Decoder
from streamdet.source.demux import Demuxer
from streamdet.source.ending import is_cut_short
from streamdet.source.frame import Frame
from streamdet.source.packets import Connection, route
from streamdet.source.skipping import decode_sparingly
from streamdet.source.sound import Sound
from streamdet.source.splitting import CODECS, Splitter
from streamdet.source.stretch import Damage, Stretch
from streamdet.source.times import Window, format_time

_FIRST_FRAMES = 6
"""Decoded on opening, to see whether the timestamps can be trusted."""
_INTERLEAVE = 2.0
"""Seconds by which sound may lie from its picture in a file."""


class RecordedSource(Source):
    def __init__(self, demuxer: Demuxer, window: Window, threads: int) -> None:
        super().__init__(window)
        self._demuxer = demuxer
        self._decoder = decoder = Decoder(demuxer, threads)
        self._threads = threads or usable_cores()
        self._packets = self._watch(demuxer.packets())
        self._read_all = False
        self._damage = Damage(0, False)  # of the stretches
        self._early: list[av.Packet] = []  # those that the first frames took
        self._faults_before_last = 0
        self._first = decoder.begin(map(self._keep, self._packets), _FIRST_FRAMES)
        first, still = self._first[0], len(self._first) == 1
        duration = None if still else self._duration()
        info = SourceInfo(demuxer.address.name, first.width, first.height, decoder.rate, duration, still=still)
        self.info = replace(info, origin=decoder.origin, first_time=first.time, rotate=demuxer.address.rotate)
        self.timecode = demuxer.timecode
        if still and demuxer.address.kind == "file":
            self.files = (Path(demuxer.address.target),)
        if duration and window.start >= duration and demuxer.format == "mov" and demuxer.video.frames:
            raise demuxer.refusal(self._too_short(duration))
        if window.end <= first.time:
            began, end = format_time(first.time), format_time(window.end)
            raise demuxer.refusal(f"its picture begins at {began}, after the end at {end}")
        if decoder.warning:
            self.warnings.append(decoder.warning)
        self.connection = self._connection = Connection.of(demuxer)
        if demuxer.audio or demuxer.unreadable_audio:
            self.sound = Sound(window, self._connection.audio, demuxer.unreadable_audio)

    @property
    def damaged(self) -> int:
        return max(self._demuxer.damaged, self._decoder.faults + self._damage.faults)  # both may notice a packet

    def __iter__(self) -> Iterator[Frame]:
        return (part for part in self._read(None) if isinstance(part, Frame))

    def parts(self) -> Iterator[Stretch | Frame | None]:
        decoder, info, window = self._decoder, self.info, self.window
        is_file = self._demuxer.address.kind == "file"  # a pipe may come at the pace of a camera, and must not be held
        if not (is_file and decoder.countable and decoder.context.name in CODECS) or info.still or window.sampled:
            return self._read(None)
        return self._read(Splitter(decoder, window, self._threads, min(info.duration or math.inf, window.end)))

    def note(self, damage: Damage) -> None:
        self._damage = Damage(self._damage.faults + damage.faults, damage.at_end)

    def _read(self, splitter: Splitter | None) -> Iterator[Stretch | Frame | None]:
        window, last, reached = self.window, None, 0.0
        self._route_sound()
        for part in self._split(splitter) if splitter else self._decoded():
            if self._stopped:
                return
            if isinstance(part, Stretch):
                last = part.slots[-1].number
                yield part
            elif window.is_over(reached := part.time):
                break
            elif window.takes(reached):
                last = part.index
                yield part
        if splitter:
            reached = max(reached, splitter.reached)
            yield None
        if self._stopped:
            return
        if self._read_all and not window.is_over(reached):
            self._judge_ending()
        if last is None and window.start and not self.problem and self._read_all and reached < window.start:
            raise self._demuxer.refusal(self._too_short(self._demuxer.reached_seconds - self._decoder.origin))
        self.complete = self.problem is None
        if self.sound and self.sound.wanted:
            for _ in self._packets:
                if self._demuxer.reached_seconds - self._decoder.origin > window.end + _INTERLEAVE:
                    break
            self.sound.last_frame = last

    def interrupt(self) -> None:
        super().interrupt()
        self._demuxer.interrupt()

    def close(self) -> None:
        super().close()
        self._demuxer.close()

    def _keep(self, packet: av.Packet) -> av.Packet:
        self._early.append(packet)
        return packet

    def _split(self, splitter: Splitter) -> Iterator[Stretch | Frame]:
        first, early, self._first, self._early = self._first, self._early, [], []
        if self.window.start and self._seek():
            first, early = [], []
        return splitter.split(chain(early, self._packets), first, len(early))

    def _decoded(self) -> Iterator[Frame]:
        decoder, window = self._decoder, self.window
        first, self._first, self._early = self._first, [], []
        if decoder.countable and (window.start or window.sampled):
            if self._seek():
                first = []
            plan = copy.copy(window)
            for frame in first:
                plan.takes(frame.time)
            rest = decode_sparingly(decoder, self._packets, plan, in_step=bool(first))
        else:
            rest = chain.from_iterable(map(decoder.feed, self._packets))
        while first:
            yield first.pop(0)
        yield from rest
        yield from decoder.drain()

    def _watch(self, packets: Iterator[av.Packet]) -> Iterator[av.Packet]:
        for packet in packets:
            if self._stopped:
                return
            self._faults_before_last = self._decoder.faults
            yield packet
        self._read_all = True

    def _seek(self) -> bool:
        """Jump to a keyframe before the start, if the file lists all its frames so that those before can be counted.

        In other files the packets up to the start are read and counted, but not decoded.
        """
        demuxer, decoder = self._demuxer, self._decoder
        stream, entries = demuxer.video, demuxer.video.index_entries
        if demuxer.format != "mov" or not stream.frames or demuxer.container.size is None or self._read_all:
            return False
        stamp = int((decoder.origin + self.window.start - _INTERLEAVE) / decoder.tick)
        nearest = entries.search_timestamp(stamp)  # by time of decoding, so it may still be shown too late
        keyframe = entries.search_timestamp(entries[nearest].timestamp - 1) if nearest > 0 else -1
        if keyframe <= demuxer.video_packets:
            return False
        decoder.drain()
        read = demuxer.video_packets
        try:
            demuxer.container.seek(entries[keyframe].timestamp, stream=stream)
        except av.FFmpegError as error:
            raise demuxer.refusal(f"seeking failed: {error.strerror}") from None
        self._packets = self._watch(demuxer.packets())
        if packet := next(self._packets, None):
            assert packet.dts is not None  # this format times every packet
            here = entries.search_timestamp(packet.dts, any_frame=True)
            low, high = sorted((read, here))
            passed = sum(not entries[number].is_discard for number in range(low, high))
            decoder.next_index += passed if here == high else -passed
            self._packets = chain([packet], self._packets)
        return True

    def _route_sound(self) -> None:
        listeners = self.listeners + ([self.sound.receive] if self.sound and self.sound.wanted else [])
        route(self._demuxer, self._connection, self._decoder.origin, listeners)
        if not listeners:
            self._demuxer.ignore_sound()

    def _judge_ending(self) -> None:
        demuxer = self._demuxer
        where = format_time(max(demuxer.reached_seconds - self._decoder.origin, 0))
        if demuxer.failure:
            self.problem = f"{self.info.name} could not be read past {where}: {demuxer.failure}"
        elif is_cut_short(demuxer) or self._decoder.faults > self._faults_before_last or self._damage.at_end:
            self.problem = f"{self.info.name} is cut short, or damaged at its end, near {where}"
        elif demuxer.format == "avi" and len(demuxer.video.index_entries) > demuxer.video_packets:
            demuxer.damaged += 1  # it closes up around what it cannot parse

    def _duration(self) -> float | None:
        stream, container = self._demuxer.video, self._demuxer.container
        if stream.duration:
            end = ((stream.start_time or 0) + stream.duration) * self._decoder.tick
        elif container.duration:  # Matroska counts from 0, wherever its first frame is
            end = (container.duration + (self._demuxer.format != "matroska") * (container.start_time or 0)) / 1e6
        else:
            return None
        return end - self._decoder.origin if end > self._decoder.origin else None

    def _too_short(self, duration: float) -> str:
        return f"it ends at {format_time(max(duration, 0))}, before the start at {format_time(self.window.start)}"
