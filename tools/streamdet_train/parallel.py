"""Spreading a loop over the cores."""

import multiprocessing
import sys
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import cv2
from tqdm import tqdm

from streamdet.runtime.cores import usable_cores

T = TypeVar("T")

_CHUNK = 32
_MIN_ITEMS = 2000  # fewer are done before the workers would pay
_inherited: list[Callable[[int], Any]] = []


def parallel_map(function: Callable[[int], T], count: int, title: str) -> list[T]:
    """`function` of each number below `count`. On Linux it runs in forked workers, so it need not be picklable."""
    return list(tqdm(_results(function, count), title, count, disable=None, leave=False))


def _results(function: Callable[[int], T], count: int) -> Iterator[T]:
    if sys.platform != "linux" or count < _MIN_ITEMS:
        yield from map(function, range(count))
        return
    cv2.setNumThreads(0)  # its threads do not survive a fork
    yield function(0)  # compiles the kernels once for all the workers
    _inherited[:] = [function]
    with multiprocessing.get_context("fork").Pool(usable_cores()) as pool:
        yield from pool.imap(_call, range(1, count), _CHUNK)


def _call(number: int) -> Any:
    return _inherited[0](number)
