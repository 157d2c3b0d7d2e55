"""Choosing a format, and writing it to a file, a folder or standard output."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from streamdet.destination import AnyPath, check_outputs, writing
from streamdet.errors import StreamdetError
from streamdet.export.coco import write_coco
from streamdet.export.cvat import write_cvat
from streamdet.export.files import standard_output, text_file
from streamdet.export.runs import Run, Runs
from streamdet.export.tables import write_csv, write_mot, write_people, write_tracks
from streamdet.export.webvtt import write_webvtt

TABLES: dict[str, Callable[[Iterable[Run], TextIO], None]] = {
    "csv": write_csv,
    "tracks": write_tracks,
    "people": write_people,
}
"""Formats that hold any number of runs in one file."""
WRITERS: dict[str, Callable[[Run, TextIO], None]] = {
    "mot": write_mot,
    "coco": write_coco,
    "cvat": write_cvat,
    "webvtt": write_webvtt,
}
"""Formats that describe one video."""
BY_SUFFIX = {".csv": "csv", ".txt": "mot", ".json": "coco", ".xml": "cvat", ".vtt": "webvtt"}
FORMATS = (*TABLES, *WRITERS, "crops", "frames")


def export(
    saved: AnyPath | Iterable[AnyPath],
    output: AnyPath | None,
    format: str | None = None,
    *,
    labels: Collection[str] = (),
    source: AnyPath | None = None,
    align: bool = False,
    overwrite: bool = False,
) -> None:
    """Write the events in `saved`, files or folders, as one of FORMATS: by default as `output`'s extension says.

    With no `output` they go to standard output. With `labels`, other objects are left out. Pictures are cut from
    `source`, or else from the video that the events name.
    """
    output = None if output == "-" else output
    format = format or BY_SUFFIX.get(Path(output or "").suffix.lower())
    if format not in FORMATS:
        raise StreamdetError(f"give --format ({', '.join(FORMATS)}), or an output that ends in {', '.join(BY_SUFFIX)}")
    if align and format != "crops":
        raise StreamdetError("--align is for --format crops")
    runs = Runs([saved] if isinstance(saved, str | os.PathLike) else saved, labels, source)
    if format in TABLES or (format in WRITERS and not runs.several):
        check_outputs([output], inputs=[*runs.paths, source], overwrite=overwrite)
        with _opened(output) as file:
            if format in TABLES:
                TABLES[format](runs, file)
            else:
                WRITERS[format](next(iter(runs)), file)
    elif output is None or (Path(output).suffix.lower() in BY_SUFFIX and not Path(output).is_dir()):
        each = "a file for each video" if format in WRITERS else "pictures"
        raise StreamdetError(f"this writes {each}: give --format {format} -o FOLDER")
    elif format in WRITERS:
        _write_each(runs, Path(output), format, overwrite)
    else:
        from streamdet.export.pictures import Pictures

        pictures = Pictures(runs, Path(output), source, overwrite)
        if format == "crops":
            pictures.write_crops(align)
        else:
            pictures.write_frames()


def _write_each(runs: Runs, folder: Path, format: str, overwrite: bool) -> None:
    suffix = next(suffix for suffix, name in BY_SUFFIX.items() if name == format)
    paths = [folder / f"{name}{suffix}" for name in runs.names]
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    check_outputs(paths, inputs=runs.paths, overwrite=overwrite)
    for run, path in zip(runs, paths, strict=True):
        with text_file(path) as file:
            WRITERS[format](run, file)


@contextmanager
def _opened(output: AnyPath | None) -> Iterator[TextIO]:
    if output is not None:
        with text_file(output) as file:
            yield file
        return
    with standard_output() as file:
        yield file
