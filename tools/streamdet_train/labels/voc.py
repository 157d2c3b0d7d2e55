"""Pascal VOC: one XML file an image. An image without one has not been labelled, and is left out."""

import math
import re
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from streamdet.errors import StreamdetError
from streamdet_train.labels.folder import Folder, Labelled, NamedBox, read_text

_DECLARED = re.compile(r"""\s*<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")


def read(folder: Folder) -> list[Labelled]:
    """Every VOC file's image. Other XML files are passed over."""
    items = []
    for path in folder.files(".xml"):
        root = _parse(path)
        if root.tag == "annotation":
            # Files are renamed in pairs more often than the name inside is kept up.
            image = folder.image_for(path) or folder.image_named(root.findtext("filename", path.stem).strip(), path)
            width, height = (round(_number(root, f"size/{side}", path, "0")) for side in ("width", "height"))
            boxes = [_box(element, path) for element in root.findall("object")]
            items.append(Labelled(image, path, boxes, (width, height) if width and height else None))
    return items


def _parse(path: Path) -> ElementTree.Element:
    """Python's parser reads no multi-byte encoding but Unicode's, so it is given text."""
    text = read_text(path)
    try:
        # A declaration of UTF-16 that is legible is either obeyed already, or untrue.
        if (declared := _DECLARED.match(text)) and not declared[1].lower().startswith("utf"):
            text = read_text(path, declared[1])
        return ElementTree.fromstring(text.lstrip())
    except (ElementTree.ParseError, LookupError) as error:
        raise StreamdetError(f"{path}: {error}") from None


def _box(element: ElementTree.Element, path: Path) -> NamedBox:
    (left, right), (top, bottom) = (
        sorted(_number(element, f"bndbox/{axis}{end}", path) for end in ("min", "max")) for axis in "xy"
    )
    difficult = element.findtext("difficult", "").strip().lower() in ("1", "true")
    return NamedBox(element.findtext("name", "object").strip(), (left, top, right - left, bottom - top), difficult)


def _number(element: ElementTree.Element, name: str, path: Path, default: str = "") -> float:
    text = element.findtext(name) or default
    with suppress(ValueError):  # no coordinate is large enough for a comma to be a thousands separator
        if math.isfinite(number := float(text.replace(",", "."))):
            return number
    raise StreamdetError(f"{path}: {name} is {text.strip()!r}, not a number")
