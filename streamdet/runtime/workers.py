"""An object that lives in another process, and is made again if that process dies.

Note [Plain subprocesses]: `multiprocessing` would import the user's script again, which breaks one without a main
guard; it may not be used inside a Dask worker; and its shared memory outlives a killed parent. So a worker is an
ordinary subprocess with two pipes. It has its own session, so Ctrl-C reaches only the parent, which ends it.
"""

import logging
import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from streamdet.errors import StreamdetError

log = logging.getLogger(__name__)

TRIES = 3
"""A call fails once this many processes have died while it was the next to be answered."""

Callback = Callable[[Future[Any]], None]


@dataclass
class _Call:
    request: bytes
    future: Future[Any] = field(default_factory=Future)
    deaths: int = 0


class Worker:
    """The object is made by calling `factory`, which is `module:name`. Calls are answered in order."""

    def __init__(self, factory: str, *arguments: Any) -> None:
        self.ready: Future[None] = Future()
        """Done once the object has been made."""
        self._first_request = pickle.dumps((factory, arguments))
        self._calls: deque[_Call] = deque()
        self._lock, self._closed = threading.Lock(), False
        self._failure: BaseException | None = None
        self._start()
        self._thread = threading.Thread(target=self._attend, name="streamdet worker", daemon=True)
        self._thread.start()

    @property
    def load(self) -> int:
        """How many calls are not yet answered."""
        return len(self._calls)

    def call(self, method: str, *arguments: Any, then: Callback | None = None) -> Future[Any]:
        """Have the object's method called. `then` gets the future, before the next answer or death is seen."""
        call = _Call(pickle.dumps((method, arguments), pickle.HIGHEST_PROTOCOL))
        if then:
            call.future.add_done_callback(then)
        with self._lock:
            if self._failure:
                call.future.set_exception(self._failure)
            else:
                self._calls.append(call)
                self._send(call.request)
        return call.future

    def close(self) -> None:
        """End the process now. Calls that it has not answered fail."""
        self._closed = True
        self._process.kill()
        if self._thread is not threading.current_thread() and not sys.is_finalizing():
            self._thread.join()

    def _start(self) -> None:
        paths = [*map(str, filter(None, sys.path)), str(Path(__file__).parents[2])]
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "streamdet.runtime.serve"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        for request in (self._first_request, *(call.request for call in self._calls)):
            self._send(request)

    def _send(self, request: bytes) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError):  # it has died, which `_attend` sees to
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()

    def _attend(self) -> None:
        """Take answers, and replace the process when it dies, until it is closed or cannot be started."""
        false_starts = 0
        try:
            while True:
                started = self._listen()
                if self._closed:
                    raise StreamdetError("the workers were closed")
                status = self._process.returncode
                cause = f"signal {-status}" if status < 0 else f"status {status}"
                false_starts = 0 if started else false_starts + 1
                if false_starts == TRIES:
                    raise StreamdetError(f"a worker process died {TRIES} times as it started ({cause})")
                if started and self._calls:
                    self._calls[0].deaths += 1
                    if self._calls[0].deaths == TRIES:
                        error = StreamdetError(f"a worker process died {TRIES} times at the same place ({cause})")
                        self._calls.popleft().future.set_exception(error)
                log.warning("A worker process died (%s). Another takes over its work.", cause)
                with self._lock:
                    self._start()
                if self._closed:
                    self._process.kill()
        except Exception as error:
            with self._lock:
                self._failure = error
            if not self.ready.done():
                self.ready.set_exception(error)
            while self._calls:
                self._calls.popleft().future.set_exception(error)

    def _listen(self) -> bool:
        """Take answers until the process ends. Returns whether it got as far as making its object."""
        process, started = self._process, False
        assert process.stdin and process.stdout
        try:
            while True:
                try:
                    kind, value = pickle.load(process.stdout)
                except (EOFError, pickle.UnpicklingError):
                    return started
                if kind == "log":
                    log.log(value[0], "%s", value[1])
                elif started:
                    future = self._calls.popleft().future
                    (future.set_result if kind == "result" else future.set_exception)(value)
                elif kind == "error":
                    raise value
                else:
                    started = True
                    if not self.ready.done():
                        self.ready.set_result(None)
        finally:
            process.kill()
            process.wait()
            process.stdout.close()
            with suppress(OSError):
                process.stdin.close()


class Workers:
    """Like objects in several processes: one for each call that is under way at once. Threads may share it."""

    def __init__(self, factory: str, *arguments: Any) -> None:
        self._making = factory, *arguments
        self._all: list[Worker] = []
        self._idle: list[Worker] = []
        self._lock, self._closed = threading.Lock(), False

    def call(self, method: str, *arguments: Any) -> Any:
        """Wait for one of the objects to answer."""
        with self._lock:
            if self._closed:
                raise StreamdetError("the workers were closed")
            if not self._idle:
                self._all.append(Worker(*self._making))
                self._idle.append(self._all[-1])
            worker = self._idle.pop()
        try:
            return worker.call(method, *arguments).result()
        finally:
            self._idle.append(worker)

    def close(self) -> None:
        """End the processes now. Calls that they have not answered fail."""
        with self._lock:
            self._closed = True
        for worker in self._all:
            worker.close()
