"""Drawing in RGB colours on a Canvas's planes, or on a user's array. Lines and letters grow with the picture."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, Self

import cv2
import numpy as np

from streamdet.video.canvas import Canvas, yuv

Rgb = tuple[int, int, int]
DARK: Rgb = (0, 0, 0)

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_MAX_CAPTION = 60  # characters


class Pen:
    """`planes` pairs each array with the pixels that one of its samples spans. `values` gives a colour in each."""

    def __init__(self, planes: Sequence[tuple[np.ndarray, int]], values: Callable[[Rgb], Sequence[Any]]) -> None:
        self._planes, self._values = planes, values
        self.height, self.width = planes[0][0].shape[:2]
        side = min(self.width, self.height)
        self.line, self.letters = 2 * max(round(side / 540), 1), max(round(side / 48), 11)

    @classmethod
    def on_canvas(cls, canvas: Canvas) -> Self:
        return cls([(canvas.y, 1), (canvas.u, 2), (canvas.v, 2)], _yuv)

    @classmethod
    def on_array(cls, image: np.ndarray, bgr: bool) -> Self:
        """A fourth channel is left as it is."""
        if image.ndim == 2 or image.shape[2] == 1:
            return cls([(image, 1)], lambda rgb: [max(rgb)])
        return cls([(image[..., :3], 1)], lambda rgb: [rgb[::-1] if bgr else rgb])

    def fill(self, left: int, top: int, right: int, bottom: int, colour: Rgb, *, luma_only: bool = False) -> None:
        """Paint a rectangle, as much of it as lies in the picture."""
        left, top, right, bottom = max(left, 0), max(top, 0), max(right, 0), max(bottom, 0)
        for (plane, step), value in zip(self._planes[: 1 if luma_only else 3], self._values(colour), strict=False):
            plane[top // step : -(-bottom // step), left // step : -(-right // step)] = value

    def outline(self, left: int, top: int, right: int, bottom: int, colour: Rgb) -> None:
        """A coloured frame with a dark rim, which shows on any background."""
        for out, width, ink in ((self.line // 2, self.line // 2, DARK), (0, self.line, colour)):
            x, y, far_x, far_y = left - out, top - out, right + out, bottom + out
            sides = (x, y, far_x, y + width), (x, far_y - width, far_x, far_y)
            for side in (*sides, (x, y, x + width, far_y), (far_x - width, y, far_x, far_y)):
                self.fill(*side, ink, luma_only=bool(out))

    def stroke(self, paths: Sequence[np.ndarray], colour: Rgb, width: int) -> None:
        """Join the points of each path."""
        for (plane, step), value in zip(self._planes, self._values(colour), strict=True):
            points = [(path / step).clip(-1e6, 1e6).round().astype(np.int32) for path in paths]
            cv2.polylines(plane, points, False, value, max(width // step, 1), cv2.LINE_AA)

    def caption(self, text: str, left: int, bottom: int, colour: Rgb) -> None:
        """A tab that stands on a point, moved as far as it takes to stay in the picture."""
        if not text:
            return
        values = self._values(colour)[0], self._values(DARK)[0]
        tab = _tab(text[-_MAX_CAPTION:], self.letters, *values)[: self.height, : self.width]
        height, width = tab.shape[:2]
        left = max(min(left, self.width - width), 0) // 2 * 2
        top = max(min(bottom, self.height) - height, 0) // 2 * 2
        self.fill(left, top, left + width, top + height, colour)
        area = self._planes[0][0][top : top + height, left : left + width]
        area[:] = tab.reshape(area.shape)


@lru_cache(maxsize=64)
def _yuv(colour: Rgb) -> Sequence[int]:
    return yuv(*colour)


@lru_cache(maxsize=512)
def _tab(text: str, height: int, paper: int | Rgb, ink: int | Rgb) -> np.ndarray:
    """A caption whose digits are `height` pixels tall: (rows, columns, channels)."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    weight, pad = 1 + height // 11, max(height // 4, 2)
    scale = height / cv2.getTextSize("0", _FONT, 1.0, weight)[0][1]
    width = cv2.getTextSize(text, _FONT, scale, weight)[0][0]
    tab = np.zeros(((height + 2 * pad + 1) // 2 * 2, (width + 2 * pad + 1) // 2 * 2), np.uint8)
    cv2.putText(tab, text, (pad, pad + height - 1), _FONT, scale, [255], weight, cv2.LINE_AA)
    share = tab[..., None] / np.float32(255)
    return (np.multiply(paper, 1 - share) + np.multiply(ink, share) + 0.5).astype(np.uint8)
