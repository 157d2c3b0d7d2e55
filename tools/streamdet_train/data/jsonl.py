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


def read_set(path: Path, label: str | None = None) -> list[Picture]:
    """Read the folder `path`, or `path`.zip, which holds a folder of the same name.

    With the `label` face, its people are left out, and with person its faces.
    """
    archive = path.with_suffix(".zip")
    folder = zipfile.Path(archive, f"{path.stem}/") if archive.is_file() and not path.is_dir() else path
    labels = folder / "labels.jsonl"
    if not labels.is_file():
        raise StreamdetError(f"{labels}: no such file")
    lines = []
    for number, text in enumerate(labels.read_text(encoding="utf-8-sig", errors="replace").split("\n"), 1):
        if not text.strip():
            continue
        try:
            lines.append(msgspec.json.decode(text, type=_Line, strict=False))
        except msgspec.DecodeError as error:
            raise StreamdetError(f"{labels}, line {number}: {error}") from None
    both = any(line.faces for line in lines) and any(line.people for line in lines)
    if both and label not in ("face", "person"):
        raise StreamdetError(f"{labels}: it lists both faces and people; choose the label face or person")
    pictures = []
    for line in lines:
        things = {"face": line.faces, "person": line.people}.get(label or "", line.faces + line.people)
        tags = {"source": line.source, "group": line.group}
        pictures.append(Picture(folder / line.image, things + line.objects, line.ignore, line.complete, tags))
    return pictures
