"""Images in order of name: the frames of a video, or unrelated photos. Each may have its own format and size."""

import re
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import cv2
import numpy as np

from streamdet.errors import StreamdetError
from streamdet.runtime.cores import usable_cores
from streamdet.runtime.pool import Pool
from streamdet.source.address import Address, file_address, public_name
from streamdet.source.base import FALLBACK_RATE, Source, SourceInfo
from streamdet.source.decode import Decoder
from streamdet.source.demux import Demuxer
from streamdet.source.ending import is_cut_short
from streamdet.source.frame import Frame
from streamdet.source.times import Window

_PAIRS = 9
"""How many pairs of neighbours are compared, to tell frames from photos."""
_MAX_CHANGE = 0.3
"""The mean difference between neighbouring frames' thumbnails, as a share of their standard deviation."""
_MAX_WARNINGS = 20
_MAX_THREADS = 8  # each holds a decoded image


class SequenceSource(Source):
    """`fps` says that the images are a video's frames, and at what rate. Without it, that is judged by looking."""

    def __init__(self, address: Address, window: Window, fps: float | None, threads: int = 0) -> None:
        super().__init__(window)
        self.files, self._rotate, self._fps = address.images, address.rotate, fps or FALLBACK_RATE
        self._unreadable, self._threads = 0, min(threads or usable_cores(), _MAX_THREADS)
        duration = len(self.files) / self._fps
        if window.start >= duration:
            raise StreamdetError(f"{address.name} ends at {duration:g} s, before the start at {window.start:g} s")
        first = self._first_readable()
        photos = not (fps or address.is_numbered or self._are_frames())
        self.info = SourceInfo(
            address.name, first.width, first.height, self._fps, duration, photos=photos, rotate=address.rotate
        )

    @property
    def damaged(self) -> int:
        return self._unreadable

    def __iter__(self) -> Iterator[Frame]:
        indices = takewhile(lambda index: not self.window.is_over(index / self._fps), range(len(self.files)))
        with Pool(self._threads) as pool:
            for result in pool.map(self._try, (index for index in indices if self.window.takes(index / self._fps))):
                if self._stopped:
                    return
                if isinstance(result, Frame):
                    yield result
                else:
                    self._unreadable += 1
                    if self._unreadable <= _MAX_WARNINGS:
                        self.warnings.append(result)
        self.complete = True

    def _try(self, index: int) -> Frame | str:
        """The image, or why it cannot be read."""
        try:
            return self._read(index)
        except StreamdetError as error:
            return str(error)

    def _are_frames(self) -> bool:
        """Whether they are numbered, and most look like their neighbours. Tracking photos would lose faces."""
        if len(self.files) < 2 or len({re.sub(r"\d+", "0", path.stem) for path in self.files}) > 1:
            return False
        starts = np.unique(np.linspace(0, len(self.files) - 2, _PAIRS).round().astype(int)).tolist()
        unlike = 0
        for index in starts:
            with suppress(StreamdetError, OSError):
                unlike += _is_from_camera(self.files[index]) or not _are_alike(self._read(index), self._read(index + 1))
            if unlike > len(starts) / 3:
                return False
        return True

    def _first_readable(self) -> Frame:
        for index in range(len(self.files) - 1):
            with suppress(StreamdetError):
                return self._read(index)
        return self._read(len(self.files) - 1)

    def _read(self, index: int) -> Frame:
        name = public_name(path := self.files[index])
        with closing(Demuxer(replace(file_address(path, name), rotate=self._rotate))) as demuxer:
            frame, *more = Decoder(demuxer, threads=1).begin(demuxer.packets(), 2)
            if more:
                raise demuxer.refusal("it is animated; give it by itself, as a video")
            if is_cut_short(demuxer):
                raise demuxer.refusal("it is cut short")
        return Frame(index, index / self._fps, 1 / self._fps, frame.picture, frame.display, file=name)


def _is_from_camera(path: Path) -> bool:
    """Whether its EXIF tags name a maker. Portraits before one backdrop look as alike as frames do."""
    with path.open("rb") as file:
        _, _, exif = file.read(1024).partition(b"Exif\0\0")
    return (b"\x0f\x01\x02\0" if exif.startswith(b"II") else b"\x01\x0f\0\x02") in exif


def _are_alike(first: Frame, second: Frame) -> bool:
    if (first.width, first.height) != (second.width, second.height):
        return False
    a, b = (cv2.resize(frame.luma(), (32, 32), interpolation=cv2.INTER_AREA) for frame in (first, second))
    return bool(cv2.absdiff(a, b).mean() <= _MAX_CHANGE * max(a.std(), b.std()) + 1)
