"""The work on one video, which is the same on this machine and on a cluster. It runs in the caller's process."""

import shutil
import tempfile
from collections import Counter
from contextlib import closing

import msgspec

from streamdet.batch.index import Outcome, read_outcome
from streamdet.batch.plan import Task
from streamdet.destination import atomic, writing
from streamdet.errors import StreamdetError
from streamdet.events import encode
from streamdet.pipeline.loop import run
from streamdet.pipeline.outputs import is_wanted, open_configured
from streamdet.pipeline.pool import Pool
from streamdet.settings import Settings


def search_video(task: Task, threads: int = 1) -> Outcome:
    """Write the task's event file, whole or not at all. Bad input is an outcome, not an exception."""
    try:
        _search(task, threads)
    except StreamdetError as error:
        return task.failed(error)
    return read_outcome(task.events) or task.failed(f"{task.events} cannot be read back")


def _search(task: Task, threads: int) -> None:
    settings, counts = msgspec.structs.replace(task.settings, source=str(task.source)), Counter[str]()
    with (
        open_configured(settings, threads=threads) as source,
        closing(run(source, settings)) as pairs,
        writing(task.events),
        tempfile.TemporaryFile(dir=task.events.parent) as draft,  # it has no name, so a killed process leaves nothing
    ):
        if source.info.live:
            raise StreamdetError("it is a live source, which has no end")
        for event, _ in pairs:
            kind = event["type"]
            counts[kind] += 1
            if kind == "start":
                event["batch"] = task.key
            elif kind == "end":
                event |= {"tracks": counts["enter"], "cuts": counts["cut"]}
                event |= {"problem": source.problem} if source.problem else {}
            if kind in ("start", "end") or is_wanted(event, settings):
                draft.write(encode(event))
        draft.seek(0)
        with atomic(task.events) as partial, partial.open("wb") as file:
            shutil.copyfileobj(draft, file)


class VideoSearcher:
    """What a worker process of a local batch holds. Making it loads the kernels and checks the settings."""

    search = staticmethod(search_video)

    def __init__(self, settings: Settings) -> None:
        Pool(settings).close()
