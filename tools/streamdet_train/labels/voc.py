"""Pascal VOC: one XML file an image. An image without one has not been labelled, and is left out."""

from pathlib import Path
from xml.etree import ElementTree

from streamdet.errors import StreamdetError
from streamdet_train.labels.folder import Folder, Labelled, NamedBox


def read(folder: Folder) -> list[Labelled]:
    """Every VOC file's image. Other XML files are passed over."""
    items = []
    for path in folder.files(".xml"):
        try:
            root = ElementTree.parse(path).getroot()
        except ElementTree.ParseError as error:
            raise StreamdetError(f"{path}: {error}") from None
        if root.tag == "annotation":
            # Files are renamed in pairs more often than the name inside is kept up.
            image = folder.image_for(path) or folder.image_named(root.findtext("filename", path.stem).strip(), path)
            width, height = (round(_number(root, f"size/{side}", path, "0")) for side in ("width", "height"))
            boxes = [_box(element, path) for element in root.findall("object")]
            items.append(Labelled(image, path, boxes, (width, height) if width and height else None))
    return items


def _box(element: ElementTree.Element, path: Path) -> NamedBox:
    (left, right), (top, bottom) = (
        sorted(_number(element, f"bndbox/{axis}{end}", path) for end in ("min", "max")) for axis in "xy"
    )
    difficult = element.findtext("difficult", "").strip().lower() in ("1", "true")
    return NamedBox(element.findtext("name", "object").strip(), (left, top, right - left, bottom - top), difficult)


def _number(element: ElementTree.Element, name: str, path: Path, default: str = "") -> float:
    text = element.findtext(name) or default
    try:
        return float(text.replace(",", "."))  # no coordinate is large enough for a thousands separator to be usual
    except ValueError:
        raise StreamdetError(f"{path}: {name} is {text.strip()!r}, not a number") from None
