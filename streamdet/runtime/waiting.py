"""Waits that give up when `stop` is set. They poll, since a signal handler cannot safely wake the thread it is in."""

import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, TypeVar

_POLL = 0.1

_Item = TypeVar("_Item")


def wait_for(future: Future[Any], stop: threading.Event) -> bool:
    """Whether the future was done first."""
    while not stop.is_set():
        try:
            future.exception(_POLL)
        except TimeoutError:
            continue
        return True
    return False


def items_of(items: queue.SimpleQueue[_Item], stop: threading.Event) -> Iterator[_Item]:
    """What is put in the queue, as it comes."""
    while not stop.is_set():
        try:
            item = items.get(timeout=_POLL)
        except queue.Empty:
            continue
        yield item


@contextmanager
def on_stop(stop: threading.Event, action: Callable[[], None]) -> Iterator[None]:
    """Within this, another thread does `action` if `stop` is set."""
    left = threading.Event()

    def watch() -> None:
        while not left.wait(_POLL):
            if stop.is_set():
                action()
                return

    threading.Thread(target=watch, name="streamdet stop", daemon=True).start()
    try:
        yield
    finally:
        left.set()
