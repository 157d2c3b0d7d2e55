"""Whether a picture is so like the last one that was looked at that the same answer will do."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

_SAMPLES = (24, 24)
_STILL = 0.3  # mean difference, in standard deviations: about what a shift by a twentieth of a face gives


class Stillness:
    """Samples of a user's array, in any colour order: of all of it, and of each box."""

    def __init__(self, image: np.ndarray, boxes: Iterable[Sequence[float]]) -> None:
        self._shape = image.shape
        self._parts: list[tuple[tuple[slice, slice], np.ndarray, float]] = []
        for x, y, width, height, *_ in (*boxes, (0, 0, image.shape[1], image.shape[0])):
            part = np.s_[max(int(y), 0) : max(int(y + height), 0), max(int(x), 0) : max(int(x + width), 0)]
            if image[part].size:
                samples = cv2.resize(image[part], _SAMPLES)
                self._parts.append((part, samples, _STILL * samples.size * cv2.meanStdDev(samples)[1].mean()))

    def holds(self, image: np.ndarray) -> bool:
        """Whether nothing has moved in this picture."""
        return (image.shape, image.dtype) == (self._shape, np.uint8) and all(
            cv2.norm(cv2.resize(image[part], _SAMPLES), samples, cv2.NORM_L1) <= most
            for part, samples, most in self._parts
        )
