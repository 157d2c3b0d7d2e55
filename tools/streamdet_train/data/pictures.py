"""A labelled picture, whatever format its labels came in."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np
from PIL import ExifTags, Image, ImageOps

from streamdet.errors import StreamdetError

Point = tuple[float, float]
Box = tuple[float, float, float, float]


class Thing(msgspec.Struct, frozen=True):
    """One labelled object. See Note [Coordinates]. Either the box or the points may be absent."""

    box: Box | None = None
    eyes: tuple[Point, Point] | None = None
    nose: Point | None = None
    mouth: Point | None = None
    points_by: str = "people"
    clear: bool = True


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
            with self.path.open("rb") as file, Image.open(file) as image:
                yield image
        except (OSError, Image.DecompressionBombError) as error:
            raise StreamdetError(f"{self.path}: not an image that can be read ({error})") from None
