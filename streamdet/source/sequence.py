"""Images in order of name, as the frames of a video. Each may have its own format, size and orientation."""

from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace

from streamdet.errors import StreamdetError
from streamdet.source.address import Address, file_address, public_name
from streamdet.source.base import Source, SourceInfo
from streamdet.source.decode import Decoder
from streamdet.source.demux import Demuxer
from streamdet.source.ending import is_cut_short
from streamdet.source.frame import Frame
from streamdet.source.times import Window


class SequenceSource(Source):
    def __init__(self, address: Address, window: Window, fps: float) -> None:
        super().__init__(window)
        self._images, self._rotate, self._fps = address.images, address.rotate, fps
        self._unreadable = 0
        duration = len(self._images) / self._fps
        if window.start >= duration:
            raise StreamdetError(f"{address.name} ends at {duration:g} s, before the start at {window.start:g} s")
        first = self._first_readable()
        self.info = SourceInfo(address.name, first.width, first.height, self._fps, duration)

    @property
    def damaged(self) -> int:
        return self._unreadable

    def __iter__(self) -> Iterator[Frame]:
        for index in range(len(self._images)):
            if self._stopped:
                return
            if self.window.is_over(index / self._fps):
                break
            if self.window.takes(index / self._fps):
                try:
                    yield self._read(index)
                except StreamdetError as error:
                    self._unreadable += 1
                    if self._unreadable == 1:
                        self.warnings.append(str(error))
        self.complete = True

    def _first_readable(self) -> Frame:
        for index in range(len(self._images) - 1):
            with suppress(StreamdetError):
                return self._read(index)
        return self._read(len(self._images) - 1)

    def _read(self, index: int) -> Frame:
        path = self._images[index]
        with closing(Demuxer(replace(file_address(path, public_name(path)), rotate=self._rotate))) as demuxer:
            frame = Decoder(demuxer, threads=1).begin(demuxer.packets(), 1)[0]
            if is_cut_short(demuxer):
                raise demuxer.refusal("it is cut short")
        return Frame(index, index / self._fps, 1 / self._fps, frame.picture, frame.display, file=public_name(path))
