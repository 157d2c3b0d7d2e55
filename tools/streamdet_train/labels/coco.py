"""COCO: JSON files that each list images, annotations and categories."""

import json
from pathlib import Path

import msgspec

from streamdet.errors import StreamdetError
from streamdet_train.data.pictures import Box
from streamdet_train.labels.folder import Folder, Labelled, NamedBox


class _Image(msgspec.Struct):
    id: int | str
    file_name: str
    width: float | None = None
    height: float | None = None


class _Annotation(msgspec.Struct):
    image_id: int | str
    bbox: Box
    category_id: int | str = 0
    iscrowd: bool | None = False


class _Category(msgspec.Struct):
    id: int | str
    name: str


class _File(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category] = []


def read(folder: Folder) -> list[Labelled]:
    """Every COCO file's images. Other JSON files are passed over."""
    return [item for path in folder.files(".json") for item in _read_file(path, folder)]


def _read_file(path: Path, folder: Folder) -> list[Labelled]:
    try:
        content = json.loads(path.read_bytes())
        if not (isinstance(content, dict) and {"images", "annotations"} <= content.keys()):
            return []
        file = msgspec.convert(content, _File, strict=False)
    except ValueError as error:
        raise StreamdetError(f"{path}: {error}") from None
    names = {str(category.id): category.name.strip() for category in file.categories}
    items = {}
    for image in file.images:
        if str(image.id) in items:
            raise StreamdetError(f"{path}: two images have the id {image.id}")
        size = (round(image.width), round(image.height)) if image.width and image.height else None
        items[str(image.id)] = Labelled(folder.image_named(image.file_name, path), path, [], size)
    for annotation in file.annotations:
        if str(annotation.image_id) not in items:
            raise StreamdetError(
                f"{path}: an annotation is for the image id {annotation.image_id}, which is not listed"
            )
        x, y, width, height = annotation.bbox  # a box dragged upwards or leftwards may be saved with a negative side
        box = (min(x, x + width), min(y, y + height), abs(width), abs(height))
        name = names.get(str(annotation.category_id), str(annotation.category_id))
        items[str(annotation.image_id)].boxes.append(NamedBox(name, box, bool(annotation.iscrowd)))
    return list(items.values())
