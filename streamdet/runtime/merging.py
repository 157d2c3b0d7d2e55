"""Running generators side by side in threads, and merging what they give."""

import queue
import threading
from collections.abc import Generator, Iterable
from contextlib import closing, suppress
from typing import TypeVar

_Item = TypeVar("_Item")


def merged(
    lanes: Iterable[Iterable[Generator[_Item, None, None]]], stop: threading.Event, room: int = 32
) -> Generator[_Item, None, None]:
    """The items of all runs, as they come. Lanes go side by side, and each does its runs in turn.

    The runs must end soon after `stop` is set. That is done when one raises, whose exception follows the others' last
    items, and when this generator is closed, which waits for them. The threads get at most `room` items ahead.
    """
    items: queue.Queue[_Item | None] = queue.Queue(room)
    faults: list[BaseException] = []
    running = 0

    def work(lane: Iterable[Generator[_Item, None, None]]) -> None:
        try:
            for run in lane:
                if not stop.is_set():
                    with closing(run):
                        for item in run:
                            items.put(item)
        except BaseException as error:
            faults.append(error)
            stop.set()
        finally:
            items.put(None)

    def take() -> Generator[_Item, None, None]:
        nonlocal running
        while running:
            with suppress(queue.Empty):
                item = items.get(timeout=0.5)  # on Windows, no signal is handled during a wait without end
                running -= item is None
                if item is not None:
                    yield item

    try:
        for lane in lanes:
            threading.Thread(target=work, args=(lane,), name="streamdet source", daemon=True).start()
            running += 1
        yield from take()
    finally:
        stop.set()
        for _ in take():
            pass
    if faults:
        raise faults[0]
