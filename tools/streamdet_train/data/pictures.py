"""A labelled picture, whatever format its labels came in."""

import zipfile
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import msgspec
import numpy as np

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

    def grey(self) -> np.ndarray:
        """The picture as a viewer shows it, uint8 (height, width)."""
        try:
            content = self.path.read_bytes()
        except OSError as error:
            raise StreamdetError(f"{self.path}: {error.strerror or 'no such image'}") from None
        image = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR) if content else None
        if image is None:
            raise StreamdetError(f"{self.path}: not an image that can be read")
        return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
