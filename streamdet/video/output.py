"""A video file that is being written."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import av

from streamdet.errors import StreamdetError
from streamdet.source.structure import length_without_broken_index
from streamdet.video.formats import Format


class Output:
    def __init__(self, path: Path, format: Format) -> None:
        self._path = path
        self.container = av.open(f"file:{path.absolute()}", "w", format=format.muxer, container_options=format.options)
        self.failed = False

    @contextmanager
    def faults(self) -> Iterator[None]:
        """Turn a fault, such as a full disk, into an error that names the file, and leave what was written playable."""
        try:
            yield
        except av.FFmpegError as error:
            self.failed = True
            with suppress(av.FFmpegError):
                self.container.close()
            if length := length_without_broken_index(self._path):
                os.truncate(self._path, length)
            raise StreamdetError(f"cannot write {self._path}: {error.strerror}") from None
