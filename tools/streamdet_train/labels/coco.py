"""COCO: JSON files that each list images, annotations and categories."""

import json
from pathlib import Path
from typing import Annotated

import msgspec

from streamdet.errors import StreamdetError
from streamdet_train.data.pictures import Box
from streamdet_train.labels.folder import Folder, Labelled, NamedBox, read_text

_Side = Annotated[float, msgspec.Meta(ge=0, le=1e9)]


class _Image(msgspec.Struct):
    id: int | str
    file_name: str
    width: _Side | None = None
    height: _Side | None = None


class _Annotation(msgspec.Struct):
    image_id: int | str
    bbox: Box
    category_id: int | str = 0
    iscrowd: bool | None = False


class _Category(msgspec.Struct):
    id: int | str
    name: str
    keypoints: list[object] | None = None


class _File(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category] = []


def read(folder: Folder) -> list[Labelled]:
    """Every COCO file's images. Passed over are files without boxes, and keypoints of images that have instances."""
    instances: list[Labelled] = []
    keypoints: list[Labelled] = []
    for path in folder.files(".json"):
        if file := _parse(path):
            has_keypoints = file.categories and all(category.keypoints for category in file.categories)
            (keypoints if has_keypoints else instances).extend(_items(file, path, folder))
    labelled = {item.image for item in instances}
    return instances + [item for item in keypoints if item.image not in labelled]


def _parse(path: Path) -> _File | None:
    try:
        content = json.loads(read_text(path))
        if not (isinstance(content, dict) and {"images", "annotations"} <= content.keys()):
            return None
        annotations = content["annotations"]
        if annotations and isinstance(annotations, list) and all(map(_is_of_another_task, annotations)):
            return None
        return msgspec.convert(content, _File, strict=False)
    except ValueError as error:
        raise StreamdetError(f"{path}: {error}") from None


def _is_of_another_task(annotation: object) -> bool:
    """Captions and panoptic segments are laid out as instances are, but have no box."""
    return isinstance(annotation, dict) and "bbox" not in annotation


def _items(file: _File, path: Path, folder: Folder) -> list[Labelled]:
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
