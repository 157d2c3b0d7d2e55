"""A source that has an end and waits for its reader: a file, an image, a pipe, or a file on a server."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import av

from streamdet.source.base import Source, SourceInfo
from streamdet.source.decode import Decoder
from streamdet.source.demux import Demuxer
from streamdet.source.ending import is_cut_short
from streamdet.source.frame import Frame
from streamdet.source.packets import Connection, route
from streamdet.source.skipping import decode_sparingly
from streamdet.source.sound import Sound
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
        self._packets = self._watch(demuxer.packets())
        self._read_all = False
        self._faults_before_last = 0
        self._first = decoder.begin(self._packets, _FIRST_FRAMES)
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
        self._connection = Connection(demuxer)
        if demuxer.audio or demuxer.unreadable_audio:
            self.sound = Sound(window, self._connection.audio, demuxer.unreadable_audio)

    @property
    def damaged(self) -> int:
        return max(self._demuxer.damaged, self._decoder.faults)  # often both notice the same packet

    def __iter__(self) -> Iterator[Frame]:
        window, last, reached = self.window, None, 0.0
        self._route_sound()
        for frame in self._decoded():
            if self._stopped:
                return
            reached = frame.time
            if window.is_over(reached):
                break
            if window.takes(reached):
                last = frame.index
                yield frame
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

    def _decoded(self) -> Iterator[Frame]:
        decoder, window = self._decoder, self.window
        first, self._first = self._first, []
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
        elif is_cut_short(demuxer) or self._decoder.faults > self._faults_before_last:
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
