"""Choosing a format, and writing it to a file, a folder or standard output."""

import io
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TextIO

from streamdet.destination import AnyPath, atomic, check_outputs, write_bytes, writing
from streamdet.errors import StreamdetError
from streamdet.events import Event, read_events
from streamdet.export.coco import write_coco
from streamdet.export.cvat import write_cvat
from streamdet.export.tables import write_csv, write_mot
from streamdet.export.tracks import summarise
from streamdet.export.webvtt import write_webvtt

WRITERS: dict[str, Callable[[Iterable[Event], TextIO], None]] = {
    "csv": write_csv,
    "mot": write_mot,
    "coco": write_coco,
    "cvat": write_cvat,
    "webvtt": write_webvtt,
}
BY_SUFFIX = {".csv": "csv", ".txt": "mot", ".json": "coco", ".xml": "cvat", ".vtt": "webvtt"}


def export(
    saved: AnyPath,
    output: AnyPath | None,
    format: str | None = None,
    *,
    labels: Collection[str] = (),
    source: AnyPath | None = None,
    overwrite: bool = False,
) -> None:
    """Write the events in `saved` as one of WRITERS or as `crops`, by default as `output`'s extension says.

    With no `output` they go to standard output. With `labels`, other objects are left out. Crops are cut from
    `source`, or else from the video that the events name.
    """
    format = format or BY_SUFFIX.get(Path(output or "").suffix.lower())
    if format not in (*WRITERS, "crops"):
        raise StreamdetError(
            f"give --format ({', '.join(WRITERS)} or crops), or an output that ends in {', '.join(BY_SUFFIX)}"
        )
    events: Iterator[Event] = read_events(Path(saved))
    start = next(events)
    events = chain([start], _only(events, labels) if labels else events)
    if format == "crops":
        _write_crops(start, events, saved, output, source, overwrite)
    elif output is None or output == "-":
        out = io.TextIOWrapper(sys.stdout.buffer, "utf-8", newline="")
        try:
            WRITERS[format](events, out)
        finally:
            out.detach()
    else:
        check_outputs([output], inputs=[saved, source], overwrite=overwrite)
        with atomic(output) as partial, partial.open("w", encoding="utf-8", newline="") as file:
            WRITERS[format](events, file)


def _only(events: Iterable[Event], labels: Collection[str]) -> Iterator[Event]:
    found: set[str] = set()
    for event in events:
        if event["type"] == "frame":
            found.update(one["label"] for one in event["detections"])
            event["detections"] = [one for one in event["detections"] if one["label"] in labels]
        yield event
    if found and found.isdisjoint(labels):
        raise StreamdetError(f"nothing is labelled {' or '.join(labels)}; the labels are {', '.join(sorted(found))}")


def _write_crops(
    start: Event,
    events: Iterable[Event],
    saved: AnyPath,
    output: AnyPath | None,
    video: AnyPath | None,
    overwrite: bool,
) -> None:
    from streamdet.source import source_files
    from streamdet.video.replay import crops_at, find_video, open_video

    if output is None or output == "-":
        raise StreamdetError("crops are files: give -o FOLDER")
    video, folder, tracks = video or find_video(start, saved), Path(output), summarise(events)
    paths = {key: folder / f"{_NOT_PLAIN.sub('_', track.label)[:40]}-{key:04}.jpg" for key, track in tracks.items()}
    wanted = {key: (track.best_time, track.best_box) for key, track in tracks.items()}
    with open_video(start, video, at=[time for time, _ in wanted.values()] or [0.0]) as source:
        with writing(folder):
            folder.mkdir(exist_ok=True)
        check_outputs(paths.values(), inputs=[saved, *source_files(video)], overwrite=overwrite)
        for key, jpeg in crops_at(source, wanted):
            write_bytes(paths.pop(key), jpeg)
    if paths:
        raise StreamdetError(f"{source.info.name} ends before {len(paths)} of the {len(tracks)} tracks")


_NOT_PLAIN = re.compile(r"\W+")
