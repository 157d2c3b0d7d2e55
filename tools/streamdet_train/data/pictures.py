"""A labelled picture, whatever format its labels came in."""

import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import IO

import msgspec
import numpy as np
from PIL import ExifTags, Image, ImageOps

from streamdet.errors import StreamdetError
from streamdet.rows import LANDMARKS
from streamdet.yuv import Yuv, to_yuv

Point = tuple[float, float]
Box = tuple[float, float, float, float]

_SURE = 0.7


class Thing(msgspec.Struct, frozen=True):
    """One labelled object. See Note [Coordinates]. Either the box or the points may be absent."""

    box: Box | None = None
    eyes: tuple[Point, Point] | None = None
    nose: Point | None = None
    mouth: Point | None = None
    mouth_corners: tuple[Point, Point] | None = None
    points_by: str = "people"
    score: float = 1.0  # of the model that labelled it
    clear: bool = True

    @property
    def doubtful(self) -> bool:
        """Whether a model labelled it so unsurely that it may be no object, and its points are of no use."""
        return self.score < _SURE

    def landmarks(self) -> list[Point]:
        """Its points in the order of rows.LANDMARKS, NaN where unknown."""
        unknown = (np.nan, np.nan)
        if self.doubtful or not self.eyes:
            return [unknown] * len(LANDMARKS)
        return [*self.eyes, self.nose or unknown, *(self.mouth_corners or (unknown, unknown))]


@dataclass(frozen=True)
class Picture:
    """An image file and what is in it. Only a `complete` one is background outside its boxes."""

    path: Path | zipfile.Path
    things: list[Thing]
    ignore: list[Box] = field(default_factory=list)
    complete: bool = True
    tags: dict[str, str] = field(default_factory=dict)

    def boxes(self) -> np.ndarray:
        """Those of its things that have one, (n, 4)."""
        return np.reshape([thing.box for thing in self.things if thing.box], (-1, 4))

    def fingerprint(self) -> tuple:
        """What changes when the picture or its labels do."""
        if isinstance(self.path, zipfile.Path):
            size = self.path.root.getinfo(self.path.at).file_size
        else:
            size = self.path.stat().st_size
        return self.path.name, size, self.things, self.ignore, self.complete

    def size(self) -> tuple[int, int]:
        """Width and height as a viewer shows it, from the file's header."""
        with self._opened() as image:
            return image.size[::-1] if image.getexif().get(ExifTags.Base.Orientation, 1) > 4 else image.size

    def grey(self) -> np.ndarray:
        """The picture as a viewer shows it, uint8 (height, width)."""
        return self._pixels("L")

    def rgb(self) -> np.ndarray:
        """The same in colour, uint8 (height, width, 3)."""
        return self._pixels("RGB")

    def yuv(self, colour: bool) -> Yuv:
        """The same as a Detector gives it to a model that reads `colour`, or does not."""
        return to_yuv(self.rgb(), grey=not colour)

    def _pixels(self, mode: str) -> np.ndarray:
        with self._opened() as image:
            upright = ImageOps.exif_transpose(image)
            if upright.mode.startswith("I"):  # 16 bits, which `convert` would clip
                upright = Image.fromarray((np.array(upright) >> 8).astype(np.uint8))
            return np.array(upright.convert(mode))

    @contextmanager
    def _opened(self) -> Iterator[Image.Image]:
        if not self.path.is_file():
            raise StreamdetError(f"{self.path}: the image is missing")
        try:
            with _open(self.path) as file, Image.open(file) as image:
                yield image
        except (OSError, Image.DecompressionBombError) as error:
            raise StreamdetError(f"{self.path}: not an image that can be read ({error})") from None


def _open(path: Path | zipfile.Path) -> IO[bytes]:
    if isinstance(path, Path):
        return path.open("rb")
    return _reopened(path.root, os.getpid()).open(path.at)


@lru_cache
def _reopened(archive: zipfile.ZipFile, process: int) -> zipfile.ZipFile:
    """Forked processes would otherwise share one position in the file."""
    return zipfile.ZipFile(str(archive.filename))
