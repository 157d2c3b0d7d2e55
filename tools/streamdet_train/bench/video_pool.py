"""What the pool of workers gains and costs, and where it stops scaling."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any
from unittest.mock import patch

import streamdet
from streamdet.events import encode
from streamdet.pipeline.searcher import Searcher
from streamdet_train.bench.timed import STREAMDET, Bench, Table, Video, timed

_SCANS = {"default": False, "--full-scan": True}


def pool(bench: Bench) -> Table:
    """By number of workers, on the first large clip: frames a second, and processor ms a frame without the start-up.

    With 0 the main process searches, so what 1 takes more is the pool's cost.
    """
    video = bench.large[0].looped(bench.seconds / 3, bench.folder)

    def cell(*flags: object) -> str:
        whole, start = (timed(*STREAMDET, "detect", video.path, *flags, *end) for end in ((), ("--end", 0.01)))
        return f"{video.frames / whole.wall:.0f} fps, {1000 * (whole.cpu - start.cpu) / video.frames:.2f} ms"

    rows = ((name, *(cell("--workers", n, *[name] * full) for n in range(3))) for name, full in _SCANS.items())
    return ("Search", "0", "1", "2"), rows


def serial(bench: Bench) -> Table:
    """Processor ms a frame in the parts that more workers cannot share, and the limits that follow from them.

    The main process demuxes, copies, tracks and prints, and one worker follows. Decoding is left out.
    """

    def rows() -> Iterator[tuple[object, ...]]:
        for clip in dict.fromkeys((bench.large[0], bench.large[-1])):
            video = clip.looped(max(bench.seconds / 6, 6), bench.folder)
            for name, full_scan in _SCANS.items():
                main, (search, following) = _main_cost(video, full_scan), _search_cost(video, full_scan)
                limit = max(main, following)
                costs = (f"{cost:.2f}" for cost in (search, main, following))
                yield clip.path.stem, name, *costs, f"{1000 / limit:.0f}", f"{search / limit:.1f}"

    return ("Clip", "Search", "All workers", "Main process", "Following", "Most fps", "Workers kept busy"), rows()


def _main_cost(video: Video, full_scan: bool) -> float:
    """Of this process's Python threads, over the middle of a run. The decoder's own threads are not among them."""
    marks = {video.frames // 10: 0.0, video.frames * 6 // 10: 0.0}
    for event in streamdet.detect(video.path, workers=1, full_scan=full_scan):
        encode(event)
        if event["type"] == "frame" and event["frame"] in marks:
            clocks = (time.pthread_getcpuclockid(thread.ident) for thread in threading.enumerate() if thread.ident)
            marks[event["frame"]] = sum(map(time.clock_gettime, clocks))
    (first, before), (last, after) = marks.items()
    return 1000 * (after - before) / (last - first)


def _search_cost(video: Video, full_scan: bool) -> tuple[float, float]:
    """Of all that workers do, and of the part of it that is done in order."""
    spent: Counter[str] = Counter()

    def counted(method: Callable[..., Any]) -> Any:
        def call(*arguments: Any) -> Any:
            began, result = time.thread_time_ns(), method(*arguments)
            spent[method.__name__] += time.thread_time_ns() - began
            return result

        return patch.object(Searcher, method.__name__, call)

    with counted(Searcher.find), counted(Searcher.finish):
        *_, end = streamdet.detect(video.path, workers=0, full_scan=full_scan)
    whole, parallel = (spent[name] / 1e6 / end["frames"] for name in ("finish", "find"))
    return whole, 0.0 if full_scan else whole - parallel
