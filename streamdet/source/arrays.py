"""The caller's own arrays, as the frames of a video."""

from collections.abc import Iterable, Iterator
from itertools import chain

import av
import numpy as np

from streamdet.errors import StreamdetError
from streamdet.source.address import ARRAYS
from streamdet.source.base import Source, SourceInfo
from streamdet.source.display import Display, Presentation
from streamdet.source.frame import Frame
from streamdet.source.times import Window

_FORMATS = {1: ("gray", "gray"), 3: ("rgb24", "bgr24"), 4: ("rgba", "bgra")}
_NOTHING = object()


class ArraySource(Source):
    """Each array is copied as it comes, so the caller may use one buffer for all."""

    def __init__(self, arrays: Iterable[object], window: Window, fps: float, bgr: bool, rotate: int) -> None:
        super().__init__(window)
        self._fps, self._bgr, self._presentation = fps, bgr, Presentation(rotate=rotate, unused_alpha=True)
        self._display: Display | None = None
        if isinstance(arrays, np.ndarray) and (arrays.ndim < 3 or (arrays.ndim == 3 and arrays.shape[2] in _FORMATS)):
            raise StreamdetError(f"an array of shape {arrays.shape} is one picture; give a list of them, as in [frame]")
        rest = iter(arrays)
        if (array := next(rest, _NOTHING)) is _NOTHING:
            raise StreamdetError("there are no frames")
        first = self._frame(0, array)
        self._arrays = chain([array], rest)
        self.info = SourceInfo(ARRAYS, first.width, first.height, fps, None, rotate=rotate)

    def __iter__(self) -> Iterator[Frame]:
        for index, array in enumerate(self._arrays):
            if self._stopped:
                return
            if self.window.takes(index / self._fps):
                yield self._frame(index, array)
            if self.window.is_over((index + 1) / self._fps):
                break
        self.complete = True

    def _frame(self, index: int, given: object) -> Frame:
        array = np.asarray(given)
        channels = 1 if array.ndim == 2 else array.shape[2] if array.ndim == 3 else 0
        if array.dtype != np.uint8 or channels not in _FORMATS or not array.size:
            found = f"{array.dtype} of shape {array.shape}" if array.ndim else type(given).__name__
            raise StreamdetError(f"frame {index} is {found}; it must be uint8, (height, width) or (height, width, 3)")
        copy = np.array(array.reshape(array.shape[:2]) if channels == 1 else array, order="C")
        picture = av.VideoFrame.from_numpy_buffer(copy, _FORMATS[channels][self._bgr])
        if not self._display or not self._display.suits(picture, self._presentation):
            self._display = Display(picture, self._presentation)
        return Frame(index, index / self._fps, 1 / self._fps, picture, self._display)
