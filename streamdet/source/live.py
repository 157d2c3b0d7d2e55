"""A camera or stream, which does not wait for its reader.

A thread decodes all the time and keeps only the newest few frames, so a slow reader sees fewer but never old ones.
The same thread notices silence and connects again.
"""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice

import av
from av.format import Flags

from streamdet.errors import StreamdetError
from streamdet.source.address import Address
from streamdet.source.base import FALLBACK_RATE, Notice, Source, SourceInfo
from streamdet.source.decode import Decoder
from streamdet.source.demux import Demuxer
from streamdet.source.frame import Frame
from streamdet.source.opening import UnreadableError
from streamdet.source.packets import Connection, Timed, route
from streamdet.source.sound import Sound
from streamdet.source.times import Window

FIRST_PAUSE, MAX_PAUSE = 0.5, 15.0
"""Seconds between attempts to connect again. The pause doubles each time."""
MAX_LAG = 1.0
"""If decoding itself falls this many seconds behind, it skips to the next keyframe."""
MAX_WAIT = 0.1
"""Seconds after which a frame that has not been read gives way to a newer one."""
_MAX_BURST = 4
_POLL = 0.1


class LiveSource(Source):
    """`first` is the first connection, or the reason why there is none. With `wait`, it may yet fail."""

    def __init__(
        self,
        address: Address,
        timeout: float,
        window: Window,
        reconnect: float,
        first: Demuxer | str,
        wait: bool = False,
    ) -> None:
        super().__init__(window)
        self._address, self._timeout, self._reconnect = address, timeout, reconnect
        self._mail: deque[tuple[float, Frame | Notice]] = deque(maxlen=1000)
        """Each with the time at which it was posted."""
        self._arrived = threading.Condition()
        self._ended = False
        self._error: Exception | None = None
        self._earlier_damage = self._next_index = 0
        self._last_time = -1.0
        self._link: _Link | None = None
        self.info = SourceInfo(address.name, 0, 0, FALLBACK_RATE, None, live=True, rotate=address.rotate)
        self.sound = Sound(window, [], 0)
        self.listeners.append(self.sound.receive)
        self._first_gop: deque[Timed] | None = deque(maxlen=10_000)
        """Until the frames are read, the packets since the last keyframe, for listeners that are yet to come."""
        reason = first if isinstance(first, str) else None
        try:
            if isinstance(first, Demuxer):
                self._connect(first)
        except UnreadableError as error:
            if not (wait and reconnect and error.may_come):
                raise
            reason = error.reason
        self._began = time.monotonic()
        self._thread = threading.Thread(target=self._run, args=(reason,), name="live source", daemon=True)
        self._thread.start()

    @property
    def damaged(self) -> int:
        return self._earlier_damage + (self._link.damaged if self._link else 0)

    def __iter__(self) -> Iterator[Frame | Notice]:
        with self._arrived:
            held, self._first_gop = self._first_gop or (), None
            for timed in held:
                self._pass_on(timed)
        while not self._stopped:
            with self._arrived:
                if not self._mail:
                    if self._ended:
                        break
                    self._arrived.wait(_POLL)  # `interrupt` cannot notify: a signal handler must not take the lock
                    continue
                self._drop_stale()
                _, item = self._mail.popleft()
            yield item
        if self._error:
            raise self._error
        self.complete = self._ended and not self._stopped and not self.problem

    def close(self) -> None:
        super().close()
        self._thread.join(0.5)  # if it is waiting on the network, it closes the connection when that times out

    def _run(self, reason: str | None) -> None:
        try:
            reason = reason or self._receive(0.0)
            while reason and self._connect_again(reason):
                reason = self._receive(max(self._clock(), self._last_time + 0.001))
        except Exception as error:
            self._error = error
        finally:
            with self._arrived:
                self._ended = True
                self._arrived.notify()

    def _receive(self, offset: float) -> str | None:
        """Pass on a connection's frames, with `offset` added to their times. Returns why it was lost, if it was."""
        link, first_index = self._link, self._next_index
        assert link
        with closing(link.demuxer) as demuxer:
            route(demuxer, link.connection, link.origin - offset, [self._pass_on])
            for frame in link.frames():
                frame.index += first_index
                frame.time = self._last_time = max(frame.time + offset, self._last_time + 0.001)
                if self._stopped or self.window.is_over(frame.time):
                    return None
                passed_over, self._next_index = frame.index - self._next_index, frame.index + 1
                if not self.window.sampled and frame.time >= self.window.start:
                    self.dropped += passed_over
                if self.window.takes(frame.time):
                    self._post(frame)
        return demuxer.failure or "the stream ended"

    def _connect_again(self, reason: str) -> bool:
        self._post(Notice("lost", self._clock(), time.time(), reason))
        lost, pause = time.monotonic(), FIRST_PAUSE
        while time.monotonic() - lost < self._reconnect and not self.window.is_over(self._clock()):
            due = time.monotonic() + pause
            while time.monotonic() < due and not self._stopped:
                time.sleep(min(pause, _POLL))
            if self._stopped:
                return False
            pause = min(2 * pause, MAX_PAUSE)
            try:
                demuxer = Demuxer(self._address, self._timeout)
                if not demuxer.live:  # a broadcast that is over, and is now offered as a recording
                    demuxer.close()
                    if self._link:
                        return False
                    raise demuxer.refusal("it has come up as a recording, not a stream; run this again")
                self._connect(demuxer)
            except StreamdetError as error:
                if not self._link and not (isinstance(error, UnreadableError) and error.may_come):
                    raise  # such as a wrong password, which could not be told while it was down
                continue
            self._post(Notice("reconnected", self._clock(), time.time()))
            return True
        self.problem = (
            f"{self.info.name} {'was lost and did not come back' if self._link else 'did not come'}: {reason}"
        )
        return False

    def _connect(self, demuxer: Demuxer) -> None:
        try:
            link = _Link(demuxer)
        except BaseException:
            demuxer.close()
            raise
        if self.sound and not self._link:
            self.info = replace(self.info, width=link.first.width, height=link.first.height, fps=link.rate)
            self.sound.tracks, self.sound.unreadable = link.connection.audio, demuxer.unreadable_audio
        self._earlier_damage, self._link, self.connection = self.damaged, link, link.connection

    def _pass_on(self, timed: Timed) -> None:
        with self._arrived:
            if self._first_gop is None:
                for listener in tuple(self.listeners):
                    listener(timed)
                return
            if timed.track is None and timed.packet.is_keyframe:
                self._first_gop.clear()
            self._first_gop.append(timed)

    def _clock(self) -> float:
        return max(time.monotonic() - self._began, self._last_time)

    def _post(self, item: Frame | Notice) -> None:
        with self._arrived:
            self._mail.append((time.monotonic(), item))
            self._drop_stale()
            self._arrived.notify()

    def _drop_stale(self) -> None:
        """A short burst may wait its turn. A reader that has fallen behind goes straight to the newest frame."""
        waiting = [entry for entry in self._mail if isinstance(entry[1], Frame)]
        if waiting and (len(waiting) > _MAX_BURST or time.monotonic() - waiting[0][0] > MAX_WAIT):
            for entry in waiting[:-1]:
                self._mail.remove(entry)
                self.dropped += 1


class _Link:
    """One connection, whose frames count from 0 and are timed from its first."""

    def __init__(self, demuxer: Demuxer) -> None:
        self.demuxer, self.connection = demuxer, Connection.of(demuxer)
        self._decoder = Decoder(demuxer)
        self._heard = time.monotonic()
        self._packets = self._while_pictures_come(demuxer.packets())
        self._ready = self._decoder.begin(self._packets, 1)
        self.first, self.rate, self.origin = self._ready[0], self._decoder.rate, self._decoder.origin
        self._began = self._anchor = self._heard = time.monotonic()
        """The anchor is when the connection's time 0 would have come, had it been as prompt as the promptest frame."""
        self._untimed = demuxer.format == "mpjpeg" or demuxer.has(Flags.no_timestamps)
        self._in_bursts = demuxer.format in ("hls", "dash")

    @property
    def damaged(self) -> int:
        return max(self.demuxer.damaged, self._decoder.faults)

    def frames(self) -> Iterator[Frame]:
        decoder, arrival = self._decoder, time.time()
        yield from (self._stamp(frame, arrival) for frame in self._ready)
        lag_at_skip = None
        backlog = [] if self._untimed or self._in_bursts else self._backlog()
        keyframes = (n for n, packet in enumerate(backlog) if packet.is_keyframe and self._time(packet) > MAX_LAG)
        if newest := max(keyframes, default=0):
            yield from (self._stamp(frame, arrival) for frame in decoder.drain())
            decoder.next_index += sum(map(decoder.is_shown, backlog[:newest]))
        for packet in chain(backlog[newest:], self._packets):
            arrival, lag = time.time(), self._lag(packet)
            if lag_at_skip is not None and packet.is_keyframe:
                if lag >= lag_at_skip:  # skipping gained nothing, so the delay is the sender's
                    self._anchor += lag
                lag_at_skip = None
            elif lag_at_skip is None and lag > MAX_LAG:
                lag_at_skip = lag
                yield from (self._stamp(frame, arrival) for frame in decoder.drain())
            if lag_at_skip is None:
                yield from (self._stamp(frame, arrival) for frame in decoder.feed(packet))
            else:
                decoder.next_index += decoder.is_shown(packet)
                self._heard = time.monotonic()
        yield from (self._stamp(frame, arrival) for frame in decoder.drain())

    def _backlog(self) -> list[av.Packet]:
        """The packets that piled up while FFmpeg was making out the stream: those that come without a wait."""
        backlog, asked = [], time.monotonic()
        for packet in islice(self._packets, 1000):
            backlog.append(packet)
            if time.monotonic() - asked > 0.5 / self.rate or self._time(packet) > asked - self.demuxer.opened:
                break
            asked = time.monotonic()
        return backlog

    def _time(self, packet: av.Packet) -> float:
        return self._decoder.time_of(packet.dts) if packet.dts is not None else 0.0

    def _lag(self, packet: av.Packet) -> float:
        if self._untimed or self._in_bursts or packet.dts is None:
            return 0.0
        due = self._time(packet)
        self._anchor = min(self._anchor + 1e-5, time.monotonic() - due)  # it creeps, as a camera's clock may be slow
        return time.monotonic() - due - self._anchor

    def _stamp(self, frame: Frame, arrival: float) -> Frame:
        if self._untimed:
            frame.time = time.monotonic() - self._began if frame.index else 0.0
        elif self._in_bursts:  # a segment's frames come all at once: hand them on at their own pace, or a little faster
            due = 0.98 * frame.time
            self._anchor = max(self._anchor, time.monotonic() - due - 0.2)
            time.sleep(min(max(self._anchor + due - time.monotonic(), 0), 1.0))
            arrival = time.time()
        frame.wall_time, self._heard = arrival, time.monotonic()
        return frame

    def _while_pictures_come(self, packets: Iterator[av.Packet]) -> Iterator[av.Packet]:
        """A sender of nothing that decodes is as lost as a silent one, but the first keyframe may take a while."""
        patience = max(3 * self.demuxer.timeout, 10.0)
        for packet in packets:
            if time.monotonic() - self._heard > patience:
                self.demuxer.failure = f"nothing could be decoded for {patience:g} s"
                return
            yield packet
