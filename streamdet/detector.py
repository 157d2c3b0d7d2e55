"""Finding objects in one picture."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from streamdet.engine.pyramid import Pyramid
from streamdet.rows import LANDMARKS, POINTS, SCORE
from streamdet.settings import load_settings
from streamdet.temporal.models import Models, load_models
from streamdet.yuv import Yuv, to_yuv

Point = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Detection:
    """One object. Pixels are counted from the picture's top-left corner."""

    label: str
    box: tuple[float, float, float, float]  # x, y, width, height; it may reach past the picture's edge
    score: float  # about the probability that it is right
    eyes: tuple[Point, Point] | None  # first the one on the picture's left, for an upright face
    landmarks: tuple[Point, ...] | None = None  # both eyes, the nose, both corners of the mouth
    track: int | None = None  # this and the rest come only from a Stream
    zones: tuple[str, ...] = ()
    person: int | None = None  # the person track that a face belongs to

    @property
    def xyxy(self) -> tuple[float, float, float, float]:
        """The box as left, top, right, bottom."""
        x, y, width, height = self.box
        return x, y, x + width, y + height

    @property
    def tilt(self) -> float | None:
        """Degrees clockwise of the line through the eyes."""
        if self.eyes is None:
            return None
        (left_x, left_y), (right_x, right_y) = self.eyes
        return math.degrees(math.atan2(right_y - left_y, right_x - left_x))


class Detector:
    """One model or several, ready to search pictures. Threads may share one.

    `model` is a shipped model's name or a model file, or a list of them. `min_size` is the least box height that is
    searched for, in pixels, and `threshold` the least score that is reported. Each is one number, or a dict by label,
    and defaults to the model's own.
    """

    def __init__(
        self,
        model: str | Path | Sequence[str | Path] = "face",
        *,
        min_size: float | Mapping[str, float] | None = None,
        threshold: float | Mapping[str, float] | None = None,
    ) -> None:
        self._models = load_models(load_settings(model=model, min_size=min_size, threshold=threshold))

    def detect(self, image: np.ndarray, *, bgr: bool = False) -> list[Detection]:
        """Search a uint8 picture, (height, width) grey or (height, width, 3 or 4) RGB, or else `bgr`. Best first."""
        pyramid = Pyramid(picture_for(self._models, image, bgr))
        found = [
            _detection(target.label, row)
            for target, search in self._models
            for row in search.find(pyramid, target.threshold).tolist()
        ]
        return sorted(found, key=lambda each: -each.score)


def picture_for(models: Models, image: np.ndarray, bgr: bool) -> Yuv:
    """A user's array as the models read it."""
    return to_yuv(image, bgr, grey=not any(search.model.header.colour for _, search in models))


def _detection(label: str, row: list[float]) -> Detection:
    x, y, width, height = row[:SCORE]
    points = tuple(
        point for point in zip(row[POINTS::2], row[POINTS + 1 :: 2], strict=True) if not math.isnan(point[0])
    )
    eyes = (points[0], points[1]) if points else None
    return Detection(label, (x, y, width, height), row[SCORE], eyes, points if len(points) == len(LANDMARKS) else None)
