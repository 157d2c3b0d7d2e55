"""Spreading a batch's tasks over processes on this machine, or over a Dask cluster."""

import logging
import queue
import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from itertools import islice
from typing import Any

from streamdet.batch.index import Outcome
from streamdet.batch.plan import Task
from streamdet.errors import StreamdetError
from streamdet.runtime.cores import usable_cores
from streamdet.runtime.waiting import items_of
from streamdet.runtime.workers import Worker

log = logging.getLogger(__name__)

_MAX_SUBMITTED = 2000  # tasks that a cluster's scheduler holds at once
_CONNECT_SECONDS = 10
_SEARCHER = "streamdet.batch.video:VideoSearcher"

_local = threading.local()  # on a Dask worker: the process that each thread keeps


def on_this_machine(
    tasks: Sequence[Task], workers: int | None, stop: threading.Event
) -> Generator[Outcome, None, None]:
    """Each process searches whole videos, so a crash costs only its own. With few videos, each gets several cores."""
    cores = usable_cores() if workers is None else max(workers, 1)
    count, waiting = min(cores, len(tasks)), iter(tasks)
    share = -(-cores // count)
    done: queue.SimpleQueue[tuple[Worker, Task | None, Any]] = queue.SimpleQueue()
    started, left = 0, len(tasks)

    def start() -> None:
        worker = stack.enter_context(closing(Worker(_SEARCHER, tasks[0].settings)))
        worker.ready.add_done_callback(lambda future: done.put((worker, None, future)))

    def give(worker: Worker, task: Task) -> None:
        worker.call("search", task, share, then=lambda future: done.put((worker, task, future)))

    with ExitStack() as stack:
        start()
        for worker, task, future in items_of(done, stop):
            if task is None:
                future.result()
                for _ in range(0 if started else count - 1):  # the first has compiled the kernels for them
                    start()
                started += 1
            if following := next(waiting, None):
                give(worker, following)
            if task:
                yield _outcome(task, future.result)
                if not (left := left - 1):
                    return


def search_apart(task: Task) -> Outcome:
    """What a Dask worker runs. The search has a process of its own, as Dask blames every task on a worker that dies."""
    if getattr(_local, "settings", None) != task.settings:
        if hasattr(_local, "worker"):
            _local.worker.close()
        _local.worker, _local.settings = Worker(_SEARCHER, task.settings), task.settings
    outcome = _outcome(task, _local.worker.call("search", task, 1).result)
    if outcome.status == "failed":  # the process may be past use
        _local.settings = None
    return outcome


def on_cluster(tasks: Sequence[Task], address: str, stop: threading.Event) -> Generator[Outcome, None, None]:
    """Dask runs a task again if its worker dies. That is safe, as an event file appears whole or not at all."""
    try:
        from distributed import Client
    except ImportError:
        raise StreamdetError("--cluster needs Dask: pip install 'streamdet[cluster]'") from None

    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise StreamdetError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    done: queue.SimpleQueue[Any] = queue.SimpleQueue()
    waiting, submitted = iter(tasks), {}

    def submit(count: int) -> None:
        for task in islice(waiting, count):
            future = client.submit(search_apart, task, pure=False)
            submitted[future] = task
            future.add_done_callback(done.put)

    with client:
        if not client.nthreads():
            log.warning("The cluster has no workers yet. Waiting for some.")
        submit(_MAX_SUBMITTED)
        for future in items_of(done, stop):
            if future.cancelled():
                raise StreamdetError(f"the Dask scheduler at {address} was lost; run this again to go on")
            yield _outcome(submitted.pop(future), future.result)
            future.release()
            submit(1)
            if not submitted:
                return


def _outcome(task: Task, result: Callable[[], Outcome]) -> Outcome:
    """Whatever went wrong with one video, the others go on."""
    try:
        return result()
    except Exception as error:
        return task.failed(str(error).strip().rpartition("\n")[2] or type(error).__name__)
