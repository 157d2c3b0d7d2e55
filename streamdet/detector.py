"""Finding objects in one picture."""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from streamdet.engine.model import load_model
from streamdet.engine.pyramid import Pyramid
from streamdet.engine.scratch import scratch
from streamdet.engine.search import Search
from streamdet.errors import StreamdetError
from streamdet.limits import check_frame_size


@dataclass(frozen=True, slots=True)
class Detection:
    """One object. Pixels are counted from the picture's top-left corner."""

    label: str
    box: tuple[float, float, float, float]  # x, y, width, height; it may reach past the picture's edge
    score: float  # about the chance that it is right
    eyes: tuple[tuple[float, float], tuple[float, float]] | None  # first the one on the left of an upright face

    @property
    def tilt(self) -> float | None:
        """Degrees clockwise of the line through the eyes."""
        if self.eyes is None:
            return None
        (left_x, left_y), (right_x, right_y) = self.eyes
        return math.degrees(math.atan2(right_y - left_y, right_x - left_x))


class Detector:
    """A model, ready to search pictures. Threads may share one.

    `model` is a shipped model's name or a model file. `min_size` is the least box height that is searched for, in
    pixels, and `threshold` the least score that is reported; each defaults to the model's own.
    """

    def __init__(
        self, model: str | Path = "face", *, min_size: float | None = None, threshold: float | None = None
    ) -> None:
        if threshold is not None and not 0 <= threshold <= 1:
            raise StreamdetError(f"threshold is {threshold}, but must be from 0 to 1")
        self._search = Search(load_model(model), min_size=min_size)
        self._search.compile()
        self.threshold = self._search.model.header.threshold if threshold is None else threshold

    def detect(self, image: np.ndarray) -> list[Detection]:
        """Search a uint8 picture, (height, width) grey or (height, width, 3 or 4) RGB. Best first."""
        header = self._search.model.header
        return [
            Detection(header.label, (x, y, width, height), score, ((a, b), (c, d)) if header.has_eyes else None)
            for x, y, width, height, score, a, b, c, d in self._search.find(Pyramid(_luma(image)), self.threshold)[
                :, :9
            ].tolist()
        ]


def _luma(image: np.ndarray) -> np.ndarray:
    image = np.asarray(image)
    if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,), (4,)) or not image.size:
        raise StreamdetError(f"a picture must be uint8, grey or RGB, but this is {image.dtype} of shape {image.shape}")
    check_frame_size(image.shape[1], image.shape[0])
    if image.shape[2:] in ((3,), (4,)):
        return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY, scratch("luma", *image.shape[:2]))
    return image.reshape(image.shape[:2])
