"""What came of each video, and the CSV file that lists it."""

import csv
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from streamdet.destination import atomic, check_outputs
from streamdet.export.tables import as_text as as_text

INDEX = "index.csv"

_LINE = 1 << 16  # more than a start or an end event takes


class Outcome(NamedTuple):
    """One row of the index. The counts are None if the video failed."""

    source: str
    status: Literal["done", "incomplete", "failed"]
    events: str = ""  # the file's name
    seconds: float | None = None  # of video
    frames: int | None = None
    tracks: int | None = None
    cuts: int | None = None
    damaged: int | None = None
    problem: str = ""
    key: str = ""  # see Task


COLUMNS = Outcome._fields[:-1]


def read_outcome(events: Path) -> Outcome | None:
    """From the first and last lines of an event file, if a batch wrote it."""
    try:
        with events.open("rb") as file:
            start = msgspec.json.decode(file.readline(_LINE))
            key = start["batch"]
            file.seek(max(file.seek(0, os.SEEK_END) - _LINE, 0))
            last = file.read().splitlines()[-1]
    except (OSError, ValueError, KeyError, TypeError):
        return None
    try:
        end = msgspec.json.decode(last)
        counts = {name: end[name] for name in ("frames", "tracks", "cuts", "damaged")}
        status: Literal["done", "incomplete"] = "done" if end["complete"] else "incomplete"
        problem = end.get("problem", "")
        return Outcome(start["source"], status, events.name, start["duration"], **counts, problem=problem, key=key)
    except (ValueError, KeyError, TypeError):
        return Outcome(str(start.get("source")), "incomplete", events.name, problem="the event file has lost its end")


def check_index(path: Path, *, overwrite: bool) -> None:
    """An index that a batch wrote may be replaced. Any other file of that name is kept."""
    if path.is_file():
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            overwrite = overwrite or file.readline(_LINE).strip() == ",".join(COLUMNS)
    check_outputs([path], overwrite=overwrite)


def write_index(path: Path, outcomes: Iterable[Outcome]) -> None:
    """List `outcomes`, and the results that earlier runs left in the same folder."""
    rows = list(outcomes)
    known, sources = {row.events for row in rows}, {row.source for row in rows if row.status == "failed"}
    for events in path.parent.glob("[!.]*.jsonl"):
        if events.name not in known and (earlier := read_outcome(events)) and earlier.source not in sources:
            rows.append(earlier)
    with atomic(path) as partial, partial.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        for row in sorted(rows, key=lambda row: row.source):
            writer.writerow(as_text(cell) if isinstance(cell, str) else cell for cell in row[: len(COLUMNS)])
