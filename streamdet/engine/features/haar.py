"""The low-frequency band of the Haar wavelet transform, the features of Sahbi and Geman (2006)."""

from typing import ClassVar, Self

import cv2
import numpy as np

from streamdet.engine.pyramid import BLOCK
from streamdet.engine.scratch import scratch


class Haar:
    """See `Features`. The 16×16 lowest coefficients of a 64×64 window are the means of its 4×4 squares.

    All windows lie on one grid of squares, so each mean is taken once and no integral image is needed.
    """

    kind: ClassVar[str] = "haar"
    reduction: ClassVar[int] = 1
    colour = False
    cell = 4
    channels = 1
    reach = 0

    def compute(self, image: np.ndarray, margin: int, chroma: np.ndarray | None = None) -> np.ndarray:
        below, beside = (-side % BLOCK for side in image.shape)
        if below or beside:
            image = cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_REPLICATE)
        rows, columns = (side // self.cell for side in image.shape)
        means = cv2.resize(image, (columns, rows), interpolation=cv2.INTER_AREA)
        out = scratch("pong", rows + 2 * margin, columns + 2 * margin, 1)
        np.right_shift(cv2.copyMakeBorder(means, margin, margin, margin, margin, cv2.BORDER_REPLICATE), 1, out[..., 0])
        return out

    def arrays(self) -> dict[str, np.ndarray]:
        return {}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        return cls()
