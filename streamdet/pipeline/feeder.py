"""The thread that reads a source, copies its luma into shared memory, and submits jobs."""

import math
import queue
import sys
import threading
from concurrent.futures import Future
from typing import NamedTuple

from streamdet.pipeline.changes import Changes
from streamdet.pipeline.jobs import Job, Result, frames_in
from streamdet.pipeline.memory import SLOT_BYTES
from streamdet.pipeline.pool import SPARE_SLOTS, Pool
from streamdet.source import Frame, Notice, Source

KEY_SECONDS = 0.205
"""The longest time between key frames: five frames at 25 a second, and six at 29.97."""
LIVE_KEY_SECONDS = 0.095
"""Nothing can be followed backwards in a live source, so it is searched more often."""

_MOST_FOLLOWED, _MOST_SCANNED = 16, 4  # frames in a job
_SCANNED_PIXELS = 4 << 20


class Stamp(NamedTuple):
    """What is remembered of a frame while it is searched."""

    number: int
    time: float
    wall_time: float | None
    frame: Frame | None


class Submitted(NamedTuple):
    """A job under way."""

    slot: int
    stamps: list[Stamp]
    result: Future[Result]


class Feeder:
    """Puts jobs and notices in `out`, in order, and lastly None or an exception.

    It waits while no slot is free, so a slow reader holds a file back. A live source is asked for a frame only once
    there is a slot for it, so that the frame is the newest.
    """

    def __init__(self, source: Source, pool: Pool, *, following: bool, singly: bool, keep_frames: bool) -> None:
        self.out: queue.SimpleQueue[Submitted | Notice | Exception | None] = queue.SimpleQueue()
        self._source, self._pool = source, pool
        self._following, self._singly, self._keep_frames = following, singly or source.info.live, keep_frames
        self._free: queue.LifoQueue[int] = queue.LifoQueue()  # the slot used last is the likeliest to be in the cache
        live_slots = 1 if following else max(pool.size, 1)
        for slot in range(live_slots if source.info.live else pool.size + SPARE_SLOTS):
            self._free.put(slot)
        self._changes, self._key_time, self._closed = Changes(), -math.inf, False
        self._stamps: list[Stamp] = []
        self._slot, self._size = -1, (0, 0)
        self._thread = threading.Thread(target=self._run, name="streamdet feeder", daemon=True)
        self._thread.start()

    def release(self, slot: int) -> None:
        """A job is finished with its slot."""
        self._free.put(slot)

    def close(self) -> None:
        """Stop reading. Afterwards the source can be closed."""
        self._closed = True
        self._source.interrupt()
        self._free.put(-1)
        if self._thread is not threading.current_thread() and not sys.is_finalizing():
            self._thread.join()

    def _run(self) -> None:
        try:
            try:
                self._take_slot()
                for item in self._source:
                    if isinstance(item, Frame):
                        self._add(item)
                    else:
                        self.out.put(item)
            finally:  # the frames before a fault are still wanted
                if self._stamps and not self._closed:
                    self._submit()
        except _ClosedError:
            return
        except Exception as error:
            self.out.put(error)
        else:
            self.out.put(None)

    def _add(self, frame: Frame) -> None:
        luma = frame.luma()
        if self._stamps and (luma.shape != self._size or frame.time - self._key_time > KEY_SECONDS):
            self._submit()
            self._take_slot()
        if luma.shape != self._size:
            self._size, self._key_time = luma.shape, -math.inf
        count = len(self._stamps) + 1
        frames_in(self._pool.memory, self._slot, (count, *self._size))[-1] = luma
        self._stamps.append(Stamp(frame.index, frame.time, frame.wall_time, frame if self._keep_frames else None))
        most, pixels = (_MOST_FOLLOWED, SLOT_BYTES) if self._following else (_MOST_SCANNED, _SCANNED_PIXELS)
        late = frame.time - self._key_time > KEY_SECONDS
        if self._singly or late or count == most or (count + 1) * luma.size > pixels:
            self._submit()
            self._take_slot()

    def _submit(self) -> None:
        stamps, self._stamps = self._stamps, []
        shape, changed = (len(stamps), *self._size), None
        key = not self._source.info.live or stamps[-1].time - self._key_time > LIVE_KEY_SECONDS
        if key:
            self._key_time = stamps[-1].time
            if self._following:
                changed = self._changes.take(frames_in(self._pool.memory, self._slot, shape)[-1])
        self.out.put(Submitted(self._slot, stamps, self._pool.submit(Job(self._slot, shape, key, changed))))

    def _take_slot(self) -> None:
        self._slot = self._free.get()
        if self._closed:
            raise _ClosedError


class _ClosedError(Exception):
    """The feeder was closed while it waited."""
