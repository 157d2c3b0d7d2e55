"""Standard input and named pipes, as file objects that FFmpeg can read."""

import io
import os
import select
import shutil
import sys
from pathlib import Path
from typing import IO, Any

from streamdet.destination import temporary_file
from streamdet.errors import StreamdetError

_MAX_PREAMBLE = 1 << 16


class Pipe(io.RawIOBase):
    """A pipe that can be peeked into, and that gives up waiting when `stopped` is set."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._peeked = b""
        self.stopped = False

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1, /) -> bytes:
        if not self._peeked:
            return self._receive(size)
        content, self._peeked = self._peeked[:size], self._peeked[size:]
        return content

    def peek(self, offset: int, size: int) -> bytes:
        while (missing := offset + size - len(self._peeked)) > 0 and (more := self._receive(missing)):
            self._peeked += more
        return self._peeked[offset : offset + size]

    def close(self) -> None:
        self._file.close()
        super().close()

    def _receive(self, size: int) -> bytes:
        while os.name == "posix" and not select.select([self._file], [], [], 0.1)[0]:
            if self.stopped:
                return b""
        return self._file.read(size)


def open_pipe(target: str) -> Any:
    """A file object for `-` or a pipe's path. An MP4 whose index comes last is first copied to a temporary file."""
    if target == "-" and (sys.stdin is None or sys.stdin.isatty()):
        raise StreamdetError("the source is -, but nothing is piped to standard input")
    file = os.fdopen(os.dup(sys.stdin.fileno()), "rb", 0) if target == "-" else Path(target).open("rb", 0)  # noqa: SIM115
    if file.seekable():
        return file
    pipe = Pipe(file)
    if not _index_comes_last(pipe):
        return pipe
    copy = temporary_file()
    with pipe:
        shutil.copyfileobj(pipe, copy)
    copy.seek(0)
    return copy


def _index_comes_last(pipe: Pipe) -> bool:
    offset = 0
    while offset < _MAX_PREAMBLE and (box := pipe.peek(offset, 8))[4:] in (b"ftyp", b"free", b"wide", b"skip"):
        offset += max(int.from_bytes(box[:4]), 8)
    return offset >= _MAX_PREAMBLE or box[4:] == b"mdat"
