"""The program that a worker process runs: it makes one object, and answers calls to its methods in order."""

import logging
import os
import pickle
import pkgutil
import queue
import threading
import traceback
from typing import Any, BinaryIO

from streamdet.errors import StreamdetError
from streamdet.runtime.process import loading, prepare_process


def main() -> None:
    """Requests are pickles on standard input: first (class name, arguments), then each (method name, arguments)."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for standard in (0, 1):  # out of the reach of any library
        os.dup2(os.open(os.devnull, os.O_RDWR), standard)
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    outbox = _Outbox(replies)
    logging.getLogger("streamdet").addHandler(outbox)

    prepare_process()
    served = None
    while True:
        try:
            name, arguments = pickle.loads(inbox.get())
            if served is None:
                with loading():
                    served, result = pkgutil.resolve_name(name)(*arguments), None
            else:
                result = getattr(served, name)(*arguments)
        except (StreamdetError, OSError, MemoryError) as error:
            outbox.send("error", error)
        except Exception:
            outbox.send("error", RuntimeError(f"a worker failed:\n{traceback.format_exc()}"))
        else:
            outbox.send("result", result)


def _listen(requests: BinaryIO, inbox: "queue.SimpleQueue[bytes]") -> None:
    """Keep the pipe drained, and end the process the moment that its parent is gone, whatever it is busy with."""
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:
        os._exit(0)


class _Outbox(logging.Handler):
    """Sends replies, and the log, to the parent."""

    def __init__(self, replies: BinaryIO) -> None:
        super().__init__()
        self._replies, self._turn = replies, threading.Lock()

    def emit(self, record: logging.LogRecord) -> None:
        self.send("log", (record.levelno, record.getMessage()))

    def send(self, kind: str, value: Any) -> None:
        message = pickle.dumps((kind, value), pickle.HIGHEST_PROTOCOL)
        try:
            with self._turn:
                self._replies.write(message)
                self._replies.flush()
        except OSError:
            os._exit(0)


if __name__ == "__main__":
    main()
