"""Users' own labels, as labelling tools save them: COCO, Pascal VOC, YOLO, or our labels.jsonl."""

from collections import Counter
from pathlib import Path

from streamdet.errors import StreamdetError
from streamdet.limits import check_frame_size
from streamdet_train.data.jsonl import read_set
from streamdet_train.data.pictures import Picture, Thing
from streamdet_train.labels import coco, voc, yolo
from streamdet_train.labels.folder import Folder, Labelled

_READERS = {"coco": coco.read, "voc": voc.read, "yolo": yolo.read}
FORMATS = ("jsonl", *_READERS)


def read_labels(source: Path, *, label: str | None = None, only_format: str | None = None) -> tuple[list[Picture], str]:
    """The pictures in a folder, or of one label file, and the name of the class that they are labelled for.

    `label` picks one class where there are several; the others are then background.
    """
    if not source.exists() and not source.with_suffix(".zip").exists():
        raise StreamdetError(f"{source}: no such file or folder")
    ours = source.parent if source.name == "labels.jsonl" else source
    if only_format in (None, "jsonl") and (
        (ours / "labels.jsonl").exists() or not ours.exists() or ours.suffix == ".zip"
    ):
        pictures = read_set(ours, label)
        for picture in pictures:
            _check(picture, ours / "labels.jsonl", picture.size())
        return pictures, label or "object"

    folder = Folder(source)
    found = {name: items for name, read in _READERS.items() if only_format in (None, name) and (items := read(folder))}
    if not found:
        raise StreamdetError(f"{source}: no COCO, Pascal VOC, YOLO or labels.jsonl labels were found")
    if len(found) > 1:
        raise StreamdetError(f"{source}: it has both {' and '.join(found)} labels; choose with --format")
    (items,) = found.values()
    label = _chosen_label(source, items, label)
    seen: dict[Path, Path] = {}
    for item in items:
        if seen.setdefault(item.image, item.origin) != item.origin:
            raise StreamdetError(
                f"{item.image}: labelled in both {seen[item.image]} and {item.origin}; keep or name one"
            )
    return [_picture(item, label) for item in items], label


def _chosen_label(source: Path, items: list[Labelled], label: str | None) -> str:
    counts = Counter(box.label for item in items for box in item.boxes)
    listed = ", ".join(f"{name} ({count})" for name, count in counts.most_common(20))
    if not counts:
        raise StreamdetError(f"{source}: its labels hold no boxes")
    if garbled := next((name for name in counts if "\ufffd" in name), None):
        raise StreamdetError(f"{source}: the class name {garbled!r} is in an unknown encoding; save it as UTF-8")
    if label is None and len(counts) > 1:
        raise StreamdetError(f"{source}: it has several classes, {listed}; choose one with --label")
    if label is not None and label not in counts:
        if len(counts) == 1 and next(iter(counts)).isdigit():  # a class known only by its number takes the name
            for item in items:
                item.boxes[:] = [box._replace(label=label) for box in item.boxes]
            return label
        raise StreamdetError(f"{source}: it has no class {label!r}, only {listed}")
    return label or next(iter(counts))


def _picture(item: Labelled, label: str) -> Picture:
    size = Picture(item.image, []).size()
    if item.size and item.size != size:
        cause = (
            "turned, perhaps by its EXIF orientation" if item.size == size[::-1] else "resized since it was labelled"
        )
        raise StreamdetError(
            f"{item.origin}: {item.image.name} is {size[0]}×{size[1]}, "
            f"not {item.size[0]}×{item.size[1]}: it was {cause}"
        )
    across, down = size if item.in_fractions else (1, 1)
    boxes = [
        ((x * across, y * down, width * across, height * down), doubtful)
        for name, (x, y, width, height), doubtful in item.boxes
        if name == label
    ]
    # A stray click leaves a box without area, and a double click the same box twice.
    things = [Thing(box) for box, doubtful in dict.fromkeys(boxes) if not doubtful and min(map(abs, box[2:])) >= 1]
    picture = Picture(item.image, things, [box for box, doubtful in boxes if doubtful])
    _check(picture, item.origin, size)
    return picture


def _check(picture: Picture, origin: Path, size: tuple[int, int]) -> None:
    try:
        check_frame_size(*size)
    except StreamdetError as error:
        raise StreamdetError(f"{picture.path}: {error}") from None
    for x, y, width, height in (thing.box for thing in picture.things if thing.box):
        inside = max(min(x + width, size[0]) - max(x, 0), 0) * max(min(y + height, size[1]) - max(y, 0), 0)
        if not (width > 0 and height > 0 and inside >= 0.4 * width * height):
            raise StreamdetError(
                f"{origin}: the box at {x:g}, {y:g} of size {width:g}×{height:g} lies outside "
                f"{picture.path.name}, which is {size[0]}×{size[1]}"
            )
