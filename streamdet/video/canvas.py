"""A frame's own copy of its Y, U and V planes, to paint on and then to encode, with no trip through RGB."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import cv2
import numpy as np

from streamdet.source import Frame

if TYPE_CHECKING:  # see the package's `__getattr__`
    import av

Colour = tuple[int, int, int]
"""Y, U and V, of limited range."""
BLACK: Colour = (16, 128, 128)
WHITE: Colour = (235, 128, 128)


def yuv(red: int, green: int, blue: int) -> Colour:
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    return round(16 + luma * 219 / 255), round(128 + 0.4957 * (blue - luma)), round(128 + 0.6266 * (red - luma))


class Canvas:
    """`y` is (height, width), in the pixels that boxes use. `u` and `v` have half of each side, rounded up."""

    def __init__(self, width: int, height: int, matrix: int) -> None:
        self.width, self.height, self.matrix = width, height, matrix
        rows, columns = (height + 1) // 2, (width + 1) // 2  # H.264 takes only even sides
        self._packed = np.empty((3 * rows, 2 * columns), np.uint8)
        self.y = self._packed[:height, :width]
        self.u, self.v = self._packed[2 * rows :].reshape(2, rows, columns)
        self.planes = self.y, self.u, self.v

    @classmethod
    def of(cls, frame: Frame) -> "Canvas":
        canvas = cls(frame.width, frame.height, frame.display.matrix)
        for plane, values in zip(canvas.planes, frame.planes(), strict=True):
            plane[:] = values
        return canvas

    @classmethod
    def black(cls, width: int, height: int, matrix: int) -> "Canvas":
        canvas = cls(width, height, matrix)
        canvas.fill(0, 0, width, height, BLACK)
        return canvas

    def fill(self, left: int, top: int, right: int, bottom: int, colour: Colour) -> None:
        """Paint a rectangle, as much of it as lies in the picture."""
        left, top, right, bottom = max(left, 0), max(top, 0), max(right, 0), max(bottom, 0)
        self.y[top:bottom, left:right] = colour[0]
        halved = slice(top // 2, (bottom + 1) // 2), slice(left // 2, (right + 1) // 2)
        self.u[halved], self.v[halved] = colour[1:]

    def fitted(self, width: int, height: int) -> "Canvas":
        """The picture at another size, with black bars if that has another shape."""
        if (width, height) == (self.width, self.height):
            return self
        scale = min(width / self.width, height / self.height)
        fitted = Canvas.black(width, height, self.matrix)
        columns, rows = max(round(self.width * scale), 1), max(round(self.height * scale), 1)
        left, top = (width - columns) // 4 * 2, (height - rows) // 4 * 2
        for source, target, step in zip(self.planes, fitted.planes, (1, 2, 2), strict=True):
            area = target[top // step : -(-(top + rows) // step), left // step : -(-(left + columns) // step)]
            method = cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR
            area[:] = cv2.resize(source, area.shape[::-1], interpolation=method)
        return fitted

    def picture(self) -> "av.VideoFrame":
        """For an encoder, in the same memory. An odd side gains a copy of its last row or column."""
        import av

        if self.width % 2:
            self._packed[: self.height, -1] = self.y[:, -1]
        if self.height % 2:
            self._packed[self.height] = self._packed[self.height - 1]
        return av.VideoFrame.from_numpy_buffer(self._packed, format="yuv420p")

    def rgb(self) -> np.ndarray:
        from streamdet.source.pixels import to_rgb

        return to_rgb(self.planes, self.matrix)


Paint = Callable[[Canvas], object]
