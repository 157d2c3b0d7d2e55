"""CSV for spreadsheets and pandas, with a row for each detection, track or person; and MOTChallenge's text format."""

import csv
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, TextIO

from streamdet.errors import StreamdetError
from streamdet.events import Cut, Detection, FrameEvent
from streamdet.export.runs import Run
from streamdet.export.tracks import Summary
from streamdet.rows import LANDMARKS

BOX_COLUMNS = ("x", "y", "width", "height")
POINT_COLUMNS = tuple(f"{name}_{axis}" for name in LANDMARKS for axis in "xy")


def write_csv(runs: Iterable[Run], file: TextIO) -> None:
    """A row for each detection. What an object lacks is left empty."""
    write = table(
        file,
        *("frame", "time", "track", "label", *BOX_COLUMNS, "score", *POINT_COLUMNS[:4], "tilt", "filled", "zones"),
        *(*POINT_COLUMNS[4:], "identity", "person", "source", "shot", "file"),
    )
    for run in runs:
        shot, source = 1, as_text(run.start.source)
        for event in run.events:
            shot += isinstance(event, Cut)
            if not isinstance(event, FrameEvent):
                continue
            for one in event.detections:
                known = event.frame, event.time, one.track, as_text(one.label), *one.box, one.score
                points, zones = coordinates(one), as_text(";".join(one.zones or ()))
                place = as_text(one.identity), one.person, source, shot, as_text(event.file)
                write((*known, *points[:4], one.tilt, int(one.filled), zones, *points[4:], *place))


def write_tracks(runs: Iterable[Run], file: TextIO) -> None:
    """A row for each track, with its best view."""
    write = table(
        file,
        *("source", "shot", "track", "label", "identity", "person", "first_frame", "last_frame", "first_time"),
        *("end_time", "screen_time", "frames", "mean_score", "zones", "file", "best_frame", "best_time"),
        *(*BOX_COLUMNS, *POINT_COLUMNS),
    )
    for run in runs:
        for number, track in Summary(run.start, run.events).tracks.items():
            what = as_text(run.start.source), track.shot, number, as_text(track.label), as_text(track.identity)
            times = (round(time, 3) for time in (track.first_time, track.end_time, track.screen_time))
            when = track.first_frame, track.last_frame, *times, track.frames
            where, best = (as_text(";".join(track.zones)), as_text(track.file)), track.best
            view = best.frame, best.time, *best.detection.box, *coordinates(best.detection)
            write((*what, track.person, *when, round(track.score_sum / track.frames, 3), *where, *view))


def write_people(runs: Iterable[Run], file: TextIO) -> None:
    """A row for each person in each source. Those who are longest on screen, over all sources, come first."""
    rows, totals, faces = [], defaultdict[str, float](float), False
    for run in runs:
        people = defaultdict(list)
        for track in Summary(run.start, run.events).tracks.values():
            faces |= track.label == "face"
            if track.identity:
                people[track.identity].append(track)
        for name, tracks in people.items():
            seconds = sum(track.screen_time for track in tracks)
            totals[name] += seconds
            span = tracks[0].first_time, round(max(track.end_time for track in tracks), 3)
            counts = len(tracks), len({track.shot for track in tracks})
            rows.append((name, as_text(run.start.source), round(seconds, 3), *counts, *span))
    if faces and not rows:
        raise StreamdetError("no face in these events has an identity; run `streamdet group` on them first")
    write = table(file, "identity", "source", "screen_time", "tracks", "shots", "first_time", "end_time")
    for name, *rest in sorted(rows, key=lambda row: (-totals[row[0]], row[0])):
        write((as_text(name), *rest))


def write_mot(run: Run, file: TextIO) -> None:
    """Frames and pixels count from 1. The format has no place for labels or landmarks."""
    for event in run.events:
        if isinstance(event, FrameEvent):
            for one in event.detections:
                x, y, width, height = one.box
                box = f"{round(x + 1, 6)},{round(y + 1, 6)},{width},{height}"
                file.write(f"{event.frame + 1},{one.track},{box},{one.score},-1,-1,-1\n")


def table(file: TextIO, *columns: str) -> Callable[[Iterable[Any]], object]:
    """Write the header, and return what writes a row."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(columns)
    return writer.writerow


def coordinates(one: Detection) -> list[float | None]:
    """The values of POINT_COLUMNS."""
    known: list[float | None] = [value for point in one.landmarks or one.eyes or () for value in point]
    return known + [None] * (len(POINT_COLUMNS) - len(known))


def as_text(text: str | None) -> str:
    """Keep a spreadsheet from running a name as a formula."""
    text = (text or "").replace("\r", " ")
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
