"""YOLO: one text file an image, a class and a box in fractions a line. An image without one is background.

A longer line is either a box with keypoints or an outline, and the format does not mark which.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from streamdet.errors import StreamdetError
from streamdet_train.labels.folder import Folder, Labelled, NamedBox, read_text
from streamdet_train.recipe import load_yaml

_LOOKS_LIKE_A_LABEL = re.compile(r"\s*\d+(\.0*(e\+0+)?)?([\s,;]+-?[\d.]+(e[-+]?\d+)?){4}", re.IGNORECASE)
_MAX_VOTERS = 200  # lines of one length that decide how all of that length are read


class _Line(NamedTuple):
    place: str
    kind: int
    values: list[float]


def read(folder: Folder) -> list[Labelled]:
    """Every image of the folder, if any has a label file."""
    files = []
    for path in folder.files(".txt"):
        text, image = read_text(path), folder.image_for(path)
        if image:
            files.append((path, text, image))
        elif _LOOKS_LIKE_A_LABEL.match(text):
            raise StreamdetError(f"{path}: its image is missing")
    if not any(_LOOKS_LIKE_A_LABEL.search(text) for _, text, _ in files):
        return []
    description = _description(folder)
    names = _class_names(folder, description)
    lines = {path: list(_lines(path, text)) for path, text, _ in files}
    outlines = _outline_lengths([line for each in lines.values() for line in each], description)
    items = [
        Labelled(image, path, [_box(line, outlines, names) for line in lines[path]], in_fractions=True)
        for path, _, image in files
    ]
    labelled = {item.image for item in items}
    # Other folders hold plots, or pictures that are yet to be labelled.
    folders = {image.parent for image in labelled}
    return items + [Labelled(p, p, []) for p in folder.images if p not in labelled and p.parent in folders]


def _description(folder: Folder) -> dict[str, Any]:
    """The data set's YAML file, if it has one."""
    contents: Iterator[Any] = (load_yaml(path, object) for path in folder.files(".yaml", ".yml"))
    return next((each for each in contents if isinstance(each, dict) and {"names", "kpt_shape"} & each.keys()), {})


def _class_names(folder: Folder, description: dict[str, Any]) -> dict[str, str]:
    if isinstance(names := description.get("names"), list | dict):
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        return {str(number): str(name).strip() for number, name in pairs}
    for path in folder.files(".txt", ".names", ".labels"):
        if path.suffix.lower() != ".txt" or path.stem.lower() in ("classes", "labels"):
            return {str(number): line.strip() for number, line in enumerate(read_text(path).strip().splitlines())}
    return {}


def _lines(path: Path, text: str) -> Iterator[_Line]:
    for number, line in enumerate(text.splitlines(), 1):
        place = f"{path}, line {number}"
        if not (words := line.partition("#")[0].strip("\ufeff\x1a").split()):
            continue
        try:
            kind, *values = (float(word.replace(",", ".")) for word in words)
        except ValueError:
            raise StreamdetError(f"{place}: expected numbers with spaces between, not {line!r}") from None
        if len(values) < 4:
            raise StreamdetError(f"{place}: expected a class and four numbers, not {len(values)}")
        if not kind.is_integer():
            raise StreamdetError(f"{place}: the class must be a whole number, not {words[0]}")
        yield _Line(place, int(kind), values)


def _outline_lengths(lines: list[_Line], description: dict[str, Any]) -> set[int]:
    """The lengths of line that hold outlines. Lines of any other length begin with a box."""
    by_length = defaultdict(list)
    for line in lines:
        if len(line.values) > 5:  # a fifth value is a confidence
            by_length[len(line.values)].append(line)
    if "kpt_shape" in description:
        return {length for length in by_length if not description["kpt_shape"]}
    if len(by_length) > 2:  # a set's objects all have the same keypoints, with or without their visibility
        return set(by_length)
    votes = {
        length: sum(_fits_outline(line.values) - _fits_keypoints(line.values) for line in alike[:_MAX_VOTERS])
        for length, alike in by_length.items()
    }
    for length, vote in votes.items():
        if not (vote or sum(votes.values())):
            raise StreamdetError(
                f"{by_length[length][0].place}: this could be a box with keypoints, or an outline; say which in "
                "data.yaml, as in `kpt_shape: [5, 2]` for five points of two values, or `kpt_shape: []` for outlines"
            )
    return {length for length, vote in votes.items() if (vote or sum(votes.values())) > 0}


def _fits_keypoints(values: list[float]) -> bool:
    """Whether these can be a box inside the picture, and points of two or three values that lie about in it."""
    centre, size, rest = np.array(values[:2]), np.array(values[2:4]), values[4:]
    if (size <= 0).any() or (np.abs(centre - 0.5) + size / 2 > 0.52).any():
        return False
    for step in (2, 3):
        if len(rest) % step <= 1:  # one value over is a confidence
            points = np.reshape(rest[: len(rest) // step * step], (-1, step))[:, :2]
            points = points[(points > 0).all(axis=1)]  # a missing one is 0 or -1
            inside = (np.abs(points - centre) <= 0.6 * size).all(axis=1)
            if inside.sum() >= 0.8 * len(points) and (len(points) < 3 or (np.ptp(points, axis=0) > size / 5).any()):
                return True
    return False


def _fits_outline(values: list[float]) -> bool:
    """Whether these can be the corners of a polygon that does not cross itself, nor has a spike at its second."""
    corners = _corners(values)
    if (np.abs(corners - 0.5) > 0.75).any():
        return False
    others = np.delete(corners, 1, axis=0)
    if np.linalg.norm(others - corners[1], axis=1).min() > 1.5 * np.linalg.norm(np.ptp(others, axis=0)):
        return False
    edges, offsets = np.roll(corners, -1, axis=0) - corners, corners[None] - corners[:, None]
    side = edges[:, None, 0] * offsets[..., 1] - edges[:, None, 1] * offsets[..., 0]  # of edge i, for corner j
    straddles = side * np.roll(side, -1, axis=1) < 0
    return not (straddles & straddles.T).any()


def _corners(values: list[float]) -> np.ndarray:
    return np.reshape(values[: len(values) // 2 * 2], (-1, 2))  # one value over is a confidence


def _box(line: _Line, outlines: set[int], names: dict[str, str]) -> NamedBox:
    if len(line.values) in outlines:
        corners = _corners(line.values)
        (left, top), (width, height) = corners.min(axis=0).tolist(), np.ptp(corners, axis=0).tolist()
    else:
        x, y, width, height = line.values[:4]
        left, top = x - width / 2, y - height / 2
    if not all(abs(value) <= 1.5 for value in (width, height)):
        raise StreamdetError(f"{line.place}: the box lies outside its picture; YOLO's numbers run 0 to 1")
    return NamedBox(names.get(str(line.kind), str(line.kind)), (left, top, width, height))
