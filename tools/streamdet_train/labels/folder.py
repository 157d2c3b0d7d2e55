"""The files of a labelled folder, and what each format's reader makes of them."""

import json
from collections import defaultdict
from pathlib import Path, PureWindowsPath
from typing import NamedTuple
from unicodedata import normalize
from urllib.parse import unquote

from streamdet.errors import StreamdetError
from streamdet_train.data.pictures import Box

IMAGES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff", ".pgm", ".ppm")


class NamedBox(NamedTuple):
    """A box of any class. A doubtful one (a crowd, or marked difficult) is neither example nor background."""

    label: str
    box: Box
    doubtful: bool = False


class Labelled(NamedTuple):
    """One image, and what the label file `origin` says of it."""

    image: Path
    origin: Path
    boxes: list[NamedBox]
    size: tuple[int, int] | None = None
    in_fractions: bool = False


class Folder:
    """`source` is a folder, or one label file, whose images are then in its folder or the one above."""

    def __init__(self, source: Path) -> None:
        source = source.resolve()
        root = source if source.is_dir() else source.parent
        self._only = source if source.suffix.lower() == ".json" and source.is_file() else None
        self._files = _files_in(root)
        self.images = self.files(*IMAGES)
        if not self.images and root.name.lower() in ("annotations", "labels"):
            self.images = [path for path in _files_in(root.parent) if path.suffix.lower() in IMAGES]
        self._by_stem = defaultdict(list)
        for image in self.images:
            self._by_stem[_plain(image.stem)].append(image)

    def files(self, *suffixes: str) -> list[Path]:
        """The files with one of these endings."""
        files = [self._only] if self._only and suffixes != IMAGES else self._files
        return [path for path in files if path.suffix.lower() in suffixes]

    def image_named(self, name: str, origin: Path) -> Path:
        """The image that `origin` calls `name`, which may be a path on the machine where it was labelled."""
        for spelling in (PureWindowsPath(name), PureWindowsPath(unquote(name))):
            alike = [p for p in self._by_stem[_plain(spelling.stem)] if _plain(p.name) == _plain(spelling.name)]
            if alike:
                return _nearest(alike, origin, spelling.parts)
        raise StreamdetError(f"{origin}: its image {name} is missing")

    def image_for(self, origin: Path) -> Path | None:
        """The image with the same name as a label file, if there is one."""
        alike = self._by_stem[_plain(origin.stem)]
        return _nearest(alike, origin, ()) if alike else None


def read_text(path: Path, encoding: str = "utf-8") -> str:
    """UTF-16 and a byte-order mark are recognised, and win over `encoding`. What does not decode becomes U+FFFD."""
    content = path.read_bytes()
    found = json.detect_encoding(content)
    return content.decode(encoding if found == "utf-8" else found, "replace")


def _files_in(root: Path) -> list[Path]:
    def hidden(path: Path) -> bool:
        return any(part.startswith((".", "__MACOSX")) for part in path.relative_to(root).parts)

    return sorted(path for path in root.rglob("*") if path.is_file() and not hidden(path))


def _plain(name: str) -> str:
    """A name as Windows and macOS compare it."""
    return normalize("NFC", name).casefold()


def _nearest(images: list[Path], origin: Path, parts: tuple[str, ...]) -> Path:
    """Of images with one name, that which has most of the path `parts`, and then most of `origin`'s folders."""

    def likeness(image: Path) -> tuple[int, int, int, bool]:
        tail = sum(a == b for a, b in zip(image.parts[::-1], parts[::-1], strict=False))
        folders = len(set(image.parent.parts) & set(origin.parent.parts))
        return tail, folders, image.parent == origin.parent, image.parent.name in origin.stem

    best, *rest = sorted(images, key=likeness, reverse=True)
    if rest and likeness(rest[0]) == likeness(best):
        raise StreamdetError(f"{origin}: its image could be {best} or {rest[0]}")
    return best
