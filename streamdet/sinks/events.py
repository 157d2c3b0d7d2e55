"""Events as JSON Lines, in a file or a pipe."""

import os
import select
import stat
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO

from streamdet.destination import AnyPath, writing
from streamdet.events import BRIEF, Event, encode, type_of
from streamdet.sinks.base import Sink
from streamdet.source import Frame

_PATIENCE = 2.0  # seconds for which a stopped run waits for a pipe's reader


class EventFile(Sink):
    """Writes each event at once, to a path or to an open binary file, which it leaves open.

    A path is opened with the first event, so a run that cannot start replaces nothing. With `brief`, only the types in
    BRIEF and `also` are written. Once `stop` is set, a reader that has stalled is given up. Errors call it `name`.
    """

    def __init__(
        self,
        file: AnyPath | IO[bytes],
        *,
        brief: bool = False,
        also: frozenset[str] = frozenset(),
        stop: threading.Event | None = None,
        name: str | None = None,
    ) -> None:
        self._target, self._stop = file, stop
        self._types = BRIEF | also if brief else None
        self._name = name or (os.fspath(file) if isinstance(file, str | os.PathLike) else "the events")
        self._file: IO[bytes] | None = None
        self._may_stall = self._stalled = False

    def write(self, event: Event, frame: Frame | None = None) -> None:
        with writing(self._name):
            file = self._file or self._open()
            line = encode(event) if self._types is None or type_of(event) in self._types else b""
            while line and self._has_room(file):
                line = line[file.write(line[: select.PIPE_BUF] if self._may_stall else line) or 0 :]
            file.flush()

    def close(self) -> None:
        if self._file and self._file is not self._target:
            self._file.close()

    def _open(self) -> IO[bytes]:
        target = self._target
        self._file = file = Path(target).open("wb", 0) if isinstance(target, str | os.PathLike) else target  # noqa: SIM115
        with suppress(OSError):  # it is in memory
            self._may_stall = (
                bool(self._stop) and os.name == "posix" and not stat.S_ISREG(os.fstat(file.fileno()).st_mode)
            )
        return file

    def _has_room(self, file: IO[bytes]) -> bool:
        while self._may_stall and not self._stalled and not select.select([], [file], [], _PATIENCE)[1]:
            self._stalled = bool(self._stop and self._stop.is_set())
        return not self._stalled
