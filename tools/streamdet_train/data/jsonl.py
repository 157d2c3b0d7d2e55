"""Our own label format: labels.jsonl, one image a line, in a folder or a zip."""

import zipfile
from pathlib import Path

import msgspec

from streamdet.errors import StreamdetError
from streamdet_train.data.pictures import Box, Picture, Thing


class _Line(msgspec.Struct):
    image: str
    complete: bool = True
    ignore: list[Box] = []
    faces: list[Thing] = []
    people: list[Thing] = []
    objects: list[Thing] = []
    source: str = ""
    group: str = ""


def read_set(path: Path) -> list[Picture]:
    """Read the folder `path`, or `path`.zip, which holds a folder of the same name."""
    archive = path.with_suffix(".zip")
    folder = zipfile.Path(archive, f"{path.stem}/") if archive.is_file() and not path.is_dir() else path
    labels = folder / "labels.jsonl"
    if not labels.is_file():
        raise StreamdetError(f"{labels}: no such file")
    pictures = []
    for number, text in enumerate(labels.read_text(encoding="utf-8-sig", errors="replace").split("\n"), 1):
        if not text.strip():
            continue
        try:
            line = msgspec.json.decode(text, type=_Line, strict=False)
        except msgspec.DecodeError as error:
            raise StreamdetError(f"{labels}, line {number}: {error}") from None
        things, tags = line.faces + line.people + line.objects, {"source": line.source, "group": line.group}
        pictures.append(Picture(folder / line.image, things, line.ignore, line.complete, tags))
    return pictures
