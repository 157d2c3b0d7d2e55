"""YOLO: one text file an image, a class and a box in fractions a line. An image without one is background."""

import re
from pathlib import Path
from typing import Any

from streamdet.errors import StreamdetError
from streamdet_train.labels.folder import Folder, Labelled, NamedBox
from streamdet_train.recipe import load_yaml

_LOOKS_LIKE_A_LABEL = re.compile(r"\s*\d+([\s,;]+-?[\d.]+){4}")


def read(folder: Folder) -> list[Labelled]:
    """Every image of the folder, if any has a label file."""
    files = []
    for path in folder.files(".txt"):
        text, image = _text(path), folder.image_for(path)
        if image:
            files.append((path, text, image))
        elif _LOOKS_LIKE_A_LABEL.match(text):
            raise StreamdetError(f"{path}: its image is missing")
    if not any(_LOOKS_LIKE_A_LABEL.search(text) for _, text, _ in files):
        return []
    names = _class_names(folder)
    items = [Labelled(image, path, _boxes(path, text, names), in_fractions=True) for path, text, image in files]
    labelled = {item.image for item in items}
    # Other folders hold plots, or pictures that are yet to be labelled.
    folders = {image.parent for image in labelled}
    return items + [Labelled(p, p, []) for p in folder.images if p not in labelled and p.parent in folders]


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def _class_names(folder: Folder) -> dict[int, str]:
    for path in folder.files(".yaml", ".yml"):
        content: Any = load_yaml(path, object)
        if isinstance(content, dict) and isinstance(names := content.get("names"), list | dict):
            pairs = names.items() if isinstance(names, dict) else enumerate(names)
            return {int(number): str(name) for number, name in pairs}
    for path in folder.files(".txt", ".names", ".labels"):
        if path.suffix != ".txt" or path.stem.lower() in ("classes", "labels"):
            return dict(enumerate(line.strip() for line in _text(path).strip().splitlines()))
    return {}


def _boxes(path: Path, text: str, names: dict[int, str]) -> list[NamedBox]:
    boxes = []
    for number, line in enumerate(text.splitlines(), 1):
        if not (words := line.partition("#")[0].split()):
            continue
        try:
            kind, *values = (float(word.replace(",", ".")) for word in words)
        except ValueError:
            raise StreamdetError(f"{path}, line {number}: expected numbers with spaces between, not {line!r}") from None
        if len(values) in (4, 5):  # the fifth is a confidence
            left, top, width, height = values[0] - values[2] / 2, values[1] - values[3] / 2, values[2], values[3]
        elif len(values) >= 6 and len(values) % 2 == 0:  # an outline, or a turned box
            left, top = min(values[::2]), min(values[1::2])
            width, height = max(values[::2]) - left, max(values[1::2]) - top
        else:
            raise StreamdetError(f"{path}, line {number}: expected a class and four numbers, not {len(values)}")
        if not kind.is_integer() or not all(abs(value) <= 1.5 for value in (width, height)):
            raise StreamdetError(f"{path}, line {number}: the box lies outside its picture; YOLO's numbers run 0 to 1")
        boxes.append(NamedBox(names.get(int(kind), str(int(kind))), (left, top, width, height)))
    return boxes
