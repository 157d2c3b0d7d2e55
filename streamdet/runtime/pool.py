"""Worker threads, which any number of streams may share. Kernels and decoders release the interpreter's lock."""

import queue
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self, TypeVar

from streamdet.runtime.cores import usable_cores

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Pool:
    """Calls are begun in the order they come. With `size` 0 they are made in the caller's thread. A context manager."""

    def __init__(self, size: int | None = None) -> None:
        self.size = usable_cores() if size is None else size
        self._threads = ThreadPoolExecutor(self.size, "streamdet worker") if self.size else None

    def call(self, function: Callable[..., _Result], *arguments: Any) -> _Result:
        """Wait for a worker to call the function."""
        return self._threads.submit(function, *arguments).result() if self._threads else function(*arguments)

    def map(self, function: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
        """Results in order. Items are taken only a little ahead of them."""
        if not self._threads:
            yield from map(function, items)
            return
        futures: deque[Future[_Result]] = deque()
        for item in items:
            futures.append(self._threads.submit(function, item))
            while futures and (futures[0].done() or len(futures) > self.size):
                yield futures.popleft().result()
        while futures:
            yield futures.popleft().result()

    def start(self, items: Generator[_Item, None, None]) -> Generator[_Item, None, None]:
        """Have a worker run through a generator, without waiting for its items to be taken from what this returns."""
        if not self._threads:
            return items
        made: queue.SimpleQueue[Any] = queue.SimpleQueue()
        future = self._threads.submit(lambda: deque(map(made.put, items), 0))
        future.add_done_callback(made.put)

        def take() -> Generator[_Item, None, None]:
            while (item := made.get()) is not future:
                yield item
            future.result()

        return take()

    def close(self) -> None:
        """Drop the calls that have not begun, and wait for the others."""
        if self._threads:
            self._threads.shutdown(cancel_futures=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
