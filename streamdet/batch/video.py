"""The work on one video, which is the same on this machine and on a cluster. It runs in a worker process."""

import shutil
import tempfile
from collections import Counter
from contextlib import closing

import msgspec

from streamdet.batch.index import Outcome, read_outcome
from streamdet.batch.plan import Task
from streamdet.destination import atomic, writing
from streamdet.errors import StreamdetError
from streamdet.events import End, Start, type_of
from streamdet.pipeline import events_of, open_configured
from streamdet.settings import Settings
from streamdet.sinks import EventFile
from streamdet.temporal.models import load_models


class VideoSearcher:
    """Making it loads the kernels and checks the settings."""

    def __init__(self, settings: Settings) -> None:
        load_models(settings)

    def search(self, task: Task, cores: int) -> Outcome:
        """Write the task's event file, whole or not at all. Bad input is an outcome, not an exception."""
        try:
            _search(task, cores)
        except StreamdetError as error:
            return task.failed(error)
        return read_outcome(task.events) or task.failed(f"{task.events} cannot be read back")


def _search(task: Task, cores: int) -> None:
    settings = msgspec.structs.replace(task.settings, source=str(task.source), workers=cores if cores > 1 else 0)
    counts = Counter[str]()
    with (
        open_configured(settings, threads=cores) as source,
        closing(events_of(source, settings)) as pairs,
        writing(task.events),
        tempfile.TemporaryFile(dir=task.events.parent) as draft,  # it has no name, so a killed process leaves nothing
    ):
        if source.info.live:
            raise StreamdetError("it is a live source, which has no end")
        saved = EventFile(draft, brief=settings.appearances, also=frozenset({"start"}), name=str(task.events))
        for event, _ in pairs:
            counts[type_of(event)] += 1
            if isinstance(event, Start):
                event.batch = task.key
            elif isinstance(event, End):
                event.tracks, event.cuts, event.problem = (
                    counts["enter"],
                    counts["cut"],
                    source.problem or msgspec.UNSET,
                )
            saved.write(event)
        draft.seek(0)
        with atomic(task.events) as partial, partial.open("wb") as file:
            shutil.copyfileobj(draft, file)
