"""Coefficients of the Haar wavelet transform, the features of Sahbi and Geman (2006)."""

from typing import ClassVar, Self

import cv2
import numpy as np

from streamdet.engine.checks import require, require_array
from streamdet.engine.pyramid import BLOCK
from streamdet.engine.scratch import scratch

_AROUND = 7  # cells
_DETAILS = np.arange(-128, 128)
_ROOTS = (64.5 + 5.3 * np.sign(_DETAILS) * np.sqrt(np.abs(_DETAILS))).astype(np.uint8)  # in seven bits


class Haar:
    """See `Features`. The transform's low band is the mean of each square of `cell` pixels.

    All windows lie on one grid of squares, so each mean is taken once and no integral image is needed.
    `details` drops the coarsest coefficients, which mostly hold the lighting: each cell has the signed square root of
    its difference from the mean of the 7×7 cells around it.
    """

    kind: ClassVar[str] = "haar"
    reduction: ClassVar[int] = 1
    channels = 1
    colour = False

    def __init__(self, *, cell: int, details: bool) -> None:
        require(cell in (2, 4), "Haar cells are out of range")
        self.cell, self.details = cell, details
        self.reach = cell * (_AROUND // 2) * details

    def compute(self, image: np.ndarray, margin: int, chroma: np.ndarray | None = None) -> np.ndarray:
        below, beside = (-side % BLOCK for side in image.shape)
        if below or beside:
            image = cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_REPLICATE)
        rows, columns = (side // self.cell for side in image.shape)
        means = cv2.resize(image, (columns, rows), interpolation=cv2.INTER_AREA)
        means = cv2.copyMakeBorder(means, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
        out = scratch("pong", *means.shape, 1)
        if self.details:
            around = cv2.blur(means, (_AROUND, _AROUND), borderType=cv2.BORDER_REPLICATE)
            out[..., 0] = cv2.LUT(cv2.addWeighted(means, 1, around, -1, 128), _ROOTS)
        else:
            np.right_shift(means, 1, out[..., 0])
        return out

    def arrays(self) -> dict[str, np.ndarray]:
        return {"settings": np.array([self.cell, self.details], np.int64)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        settings = arrays.get("settings", np.array([4, 0], np.int64))  # format 1 has none
        require_array("settings", settings, np.int64, 2)
        return cls(cell=int(settings[0]), details=bool(settings[1]))
