"""The workers of one run, and which of them gets each job."""

from __future__ import annotations

import logging
import threading
from collections import deque
from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING, Any

from streamdet.errors import StreamdetError
from streamdet.pipeline.cores import usable_cores
from streamdet.pipeline.memory import SLOT_BYTES, Handle, shared
from streamdet.pipeline.waiting import wait_for
from streamdet.pipeline.workers import Inline, Relay, Worker
from streamdet.settings import Settings

if TYPE_CHECKING:
    from streamdet.pipeline.jobs import Found, Job, Result

log = logging.getLogger(__name__)

SPARE_SLOTS = 2
"""Jobs under way beyond one for each worker: one that is being filled, and one that waits."""

_MOST_FOLLOWING, _MOST_SCANNING = 4, 8  # beyond these the main process is the limit; see docs/performance.md


def default_workers(cores: int, *, following: bool) -> int:
    """Following costs less than decoding, which gets the other cores. A full scan costs more."""
    return min(max(cores // 2, 1), _MOST_FOLLOWING) if following else min(cores, _MOST_SCANNING)


class Pool:
    """Starts one worker at once, which alone compiles the kernels if need be. `widen` adds the rest. A context manager.

    With `settings.workers` 0 there are no processes, and a job is done as it is submitted.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings, self._relay, self._following = settings, Relay(held=True), False
        self._trail: bytes | None = None
        self._waiting: deque[tuple[Job, Future[Found] | None, Future[Result]]] = deque()
        self._lock = threading.RLock()
        self.size = default_workers(usable_cores(), following=False) if settings.workers is None else settings.workers
        self._handle = Handle(SPARE_SLOTS * SLOT_BYTES)
        try:
            if self.size:
                self._handle = shared(self.size + SPARE_SLOTS)
            self.memory = self._handle.map()
        except OSError as error:
            log.warning("Memory cannot be shared with workers (%s), so this process searches alone.", error.strerror)
            self._handle.close()
            self.size, self._handle = 0, Handle(SPARE_SLOTS * SLOT_BYTES)
        self._workers: list[Worker | Inline] = []
        try:
            self._add_worker()
        except BaseException:
            self.close()
            raise

    def wait(self, stop: threading.Event) -> bool:
        """Whether the first worker became ready before `stop` was set. It raises what kept the worker from starting.

        Only now is a compile announced, so that a source that cannot be read gets its one line and no other.
        """
        self._relay.release()
        ready = self._workers[0].ready
        return wait_for(ready, stop) and ready.result() is None

    def widen(self, *, following: bool, most: int) -> None:
        """Start the other workers; unless a number was set, no more than `most` in all. They join in when ready."""
        self._following = following
        if self._settings.workers is None:
            self.size = min(self.size, default_workers(usable_cores(), following=following), most)
        while len(self._workers) < self.size:
            self._add_worker()

    def submit(self, job: Job) -> Future[Result]:
        """Have a job done. Jobs are submitted in the order of their frames, by one thread."""
        first = self._workers[0]
        ready = [worker for worker in self._workers[1:] if worker.ready.done() and not worker.ready.exception()]
        idlest = min((*ready, first), key=lambda worker: worker.load)
        if not self._following:
            return idlest.call("finish", job)
        result: Future[Result] = Future()
        found = idlest.call("find", job) if job.key and idlest is not first else None
        with self._lock:
            self._waiting.append((job, found, result))
        if found:
            found.add_done_callback(lambda _: self._pass_on())
        else:
            self._pass_on()
        return result

    def close(self) -> None:
        """End the workers and release the memory."""
        for worker in self._workers:
            worker.close()
        self._handle.close()
        self._handle = Handle(0)
        self.__dict__.pop("memory", None)

    def __enter__(self) -> Pool:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _add_worker(self) -> None:
        def recipe() -> tuple[str, tuple[Any, ...]]:
            return "streamdet.pipeline.searcher:Searcher", (self._settings, self._handle, self._trail)

        if not self.size:
            inline = Inline(recipe)
            self.memory = inline.served.memory
            self._workers.append(inline)
            return
        try:
            inherit = (self._handle.file,) if self._handle.file >= 0 else ()
            self._workers.append(Worker(recipe, inherit=inherit, relay=self._relay))
        except OSError as error:
            raise StreamdetError(f"a worker process cannot be started: {error.strerror}") from None

    def _pass_on(self) -> None:
        """Give the first worker, in order, the jobs whose key frame no other worker is still searching."""
        with self._lock:
            while self._waiting and ((found := self._waiting[0][1]) is None or found.done()):
                job, _, result = self._waiting.popleft()
                if found and (error := found.exception()):
                    result.set_exception(error)
                else:
                    self._workers[0].call("finish", job, found and found.result(), then=partial(self._finish, result))

    def _finish(self, result: Future[Result], answer: Future[Result]) -> None:
        if error := answer.exception():
            result.set_exception(error)
        else:
            self._trail = answer.result().trail
            result.set_result(answer.result())
