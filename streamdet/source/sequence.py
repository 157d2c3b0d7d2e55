"""Images in order of name, as the frames of a video. Each may have its own format, size and orientation."""

from collections.abc import Iterator
from contextlib import closing, suppress

from streamdet.errors import StreamdetError
from streamdet.source.address import Address, file_address, public_name
from streamdet.source.base import FALLBACK_RATE, Source, SourceInfo
from streamdet.source.decode import Decoder
from streamdet.source.demux import Demuxer
from streamdet.source.ending import is_cut_short
from streamdet.source.frame import Frame
from streamdet.source.times import Window


class SequenceSource(Source):
    def __init__(self, address: Address, window: Window) -> None:
        super().__init__()
        self._images, self._window = address.images, window
        self._unreadable = 0
        duration = len(self._images) / FALLBACK_RATE
        if window.start >= duration:
            raise StreamdetError(f"{address.name} ends at {duration:g} s, before the start at {window.start:g} s")
        first = self._first_readable()
        self.info = SourceInfo(address.name, first.width, first.height, FALLBACK_RATE, duration)

    @property
    def damaged(self) -> int:
        return self._unreadable

    def __iter__(self) -> Iterator[Frame]:
        for index in range(len(self._images)):
            if self._stopped:
                return
            if self._window.is_over(index / FALLBACK_RATE):
                break
            if self._window.takes(index / FALLBACK_RATE):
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
        with closing(Demuxer(file_address(path, public_name(path)))) as demuxer:
            frame = Decoder(demuxer, threads=1).begin(demuxer.packets(), 1)[0]
            if is_cut_short(demuxer):
                raise demuxer.refusal("it is cut short")
        return Frame(index, index / FALLBACK_RATE, 1 / FALLBACK_RATE, frame.picture, frame.display)
