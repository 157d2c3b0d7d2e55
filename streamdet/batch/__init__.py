"""Searching an archive: one event file for each video, on this machine's cores or on a Dask cluster."""

import threading
from collections.abc import Generator, Iterable
from contextlib import closing
from pathlib import Path

from streamdet.batch.index import INDEX, Outcome, check_index, read_outcome, write_index
from streamdet.batch.plan import Task, plan
from streamdet.batch.runners import on_cluster, on_this_machine
from streamdet.destination import AnyPath, writing
from streamdet.settings import Settings

__all__ = ["Batch", "Outcome"]


class Batch:
    """The videos in `paths`, which are files or folders, and what is still to be done for them in the folder `out`."""

    def __init__(self, paths: Iterable[AnyPath], out: AnyPath, settings: Settings | None = None) -> None:
        self._settings = settings or Settings()
        self.index = Path(out).expanduser().absolute() / INDEX
        self.todo: list[Task] = []
        self.skipped: list[Outcome] = []
        """Finished earlier, from the same source and with the same settings."""
        tasks, self._refused = plan(paths, self.index.parent, self._settings)
        with writing(out):
            self.index.parent.mkdir(parents=True, exist_ok=True)
            check_index(self.index, overwrite=self._settings.overwrite)
        for task in tasks:
            earlier = None if self._settings.overwrite else read_outcome(task.events)
            if earlier and earlier.key == task.key and earlier.status == "done":
                self.skipped.append(earlier)
            elif not earlier and not self._settings.overwrite and task.events.exists():
                problem = f"{task.events} exists and is not a result of batch; give --overwrite to replace it"
                self._refused.append(task.failed(problem))
            else:
                self.todo.append(task)
        self.todo.sort(key=lambda task: -task.size)  # so that no long video is left to run alone at the end

    def run(self, *, cluster: str | None = None, stop: threading.Event | None = None) -> Generator[Outcome, None, None]:
        """Search what is left, and give each video's outcome as it comes. The index is written however this ends."""
        stop, outcomes = stop or threading.Event(), list(self._refused)
        try:
            yield from self._refused
            if self.todo:
                local = on_this_machine(self.todo, self._settings.workers, stop)
                with closing(on_cluster(self.todo, cluster, stop) if cluster else local) as results:
                    for outcome in results:
                        outcomes.append(outcome)
                        yield outcome
        finally:
            write_index(self.index, self.skipped + outcomes)
