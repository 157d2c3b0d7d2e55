"""The names of snapshots, clips and recordings, and removing old ones.

Note [Signed names]: a live source's file is named like `20260301-142233-door-track7-3fa91c07be.jpg`. The last part is
four random digits, so that names do not collide, and a checksum of all that comes before it. A file that someone else
named, or one of ours that was renamed, fails the checksum and is never removed. That needs no ledger, so it holds after
a crash, and when several runs share a folder.
"""

import logging
import math
import os
import re
import secrets
import threading
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Self

from streamdet.destination import AnyPath, check_outputs, writing

log = logging.getLogger(__name__)

MAX_LENGTH = 600.0
"""Seconds of a live source in one clip or recording. An MP4's index grows in memory until the file is closed."""
_MIN_PAUSE = 5.0  # seconds between looks at the folders
_DAY = 86_400


class Archive:
    """Keeps the signed files in some folders within `days` and `gigabytes`, oldest out first. A context manager."""

    def __init__(self, folders: Iterable[AnyPath] = (), days: float | None = None, gigabytes: float | None = None):
        self._folders = {os.path.realpath(folder) for folder in folders} if days or gigabytes else set()
        self._max_age, self._max_bytes = (days or math.inf) * _DAY, (gigabytes or math.inf) * 1e9
        self.in_use: set[str] = set()
        """The names of files that are still being written, which stay."""
        self._closed, self._warned = threading.Event(), False
        self._thread = threading.Thread(target=self._run, name="streamdet archive", daemon=True)

    def prune(self) -> None:
        """Remove what is past the limits."""
        files = sorted(file for folder in self._folders for file in _signed_files(folder))
        total, oldest = sum(size for _, size, _ in files), time.time() - self._max_age
        for modified, size, path in files:
            if modified >= oldest and total <= self._max_bytes:
                break
            if Path(path).name not in self.in_use:
                try:
                    Path(path).unlink(missing_ok=True)
                    total -= size
                except OSError as error:
                    if not self._warned:
                        log.warning("Warning: cannot remove %s: %s", path, error.strerror)
                    self._warned = True

    def _run(self) -> None:
        pause = _MIN_PAUSE
        while not self._closed.wait(pause):
            began = time.thread_time()
            self.prune()
            pause = max(200 * (time.thread_time() - began), _MIN_PAUSE)

    def __enter__(self) -> Self:
        if self._folders:
            self.prune()  # before anything is written, in case the disk is full
            self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._closed.set()
        if self._folders:
            self._thread.join()
            self.prune()


class LiveNames:
    """New paths in a folder for one live source. See Note [Signed names]."""

    def __init__(self, folder: AnyPath, stem: str, archive: Archive) -> None:
        self._folder, self._stem, self._archive = Path(folder), stem, archive
        self.release(self.claim("test", ".jpg"))  # a folder that cannot be written is refused now

    def claim(self, what: str, suffix: str) -> Path:
        """A path to write, which is not removed until it is released."""
        make_folder(self._folder)  # someone may have cleared it away
        head = f"{_now()}-{self._stem}-{what}-"
        paths = (self._folder / _signed(head + secrets.token_hex(2), suffix) for _ in count())
        path = next(path for path in paths if not os.path.lexists(path))
        check_outputs([path])
        self._archive.in_use.add(path.name)
        return path

    def release(self, path: Path) -> None:
        self._archive.in_use.discard(path.name)


class FileNames:
    """The same for a recorded source, whose paths are the same each time: `news-track7.jpg`.

    Those of an earlier run, which match `pattern` after the stem, are refused at once unless `overwrite` is set.
    """

    def __init__(
        self, folder: AnyPath, stem: str, pattern: str, *, inputs: Iterable[AnyPath | None], overwrite: bool
    ) -> None:
        self._folder, self._stem, self._overwrite = Path(folder), stem, overwrite
        make_folder(self._folder)
        own = re.compile(f"{re.escape(stem)}-{pattern}")
        with writing(folder):
            earlier = [path for path in self._folder.iterdir() if own.fullmatch(path.name)]
        check_outputs(earlier or [self._folder / f"{stem}-"], inputs=inputs, overwrite=overwrite)

    def claim(self, what: str, suffix: str) -> Path:
        path = self._folder / f"{self._stem}-{what}{suffix}"
        check_outputs([path], overwrite=self._overwrite)  # another run may share the folder
        return path

    def release(self, path: Path) -> None:
        pass


Names = LiveNames | FileNames


def make_folder(folder: AnyPath) -> None:
    with writing(folder):
        Path(folder).mkdir(parents=True, exist_ok=True)


def beside(path: AnyPath) -> Path:
    """The path of a file that exists, with the date and time added to make a new one."""
    path, now = Path(path), _now()
    paths = (path.with_stem(f"{path.stem}-{now}" + f"-{number}" * (number > 1)) for number in count(1))
    return next(each for each in paths if not os.path.lexists(each))


def _now() -> str:
    return time.strftime("%Y%m%d-%H%M%S")


def _signed(head: str, suffix: str) -> str:
    return f"{head}{zlib.crc32(os.fsencode(head + suffix)) >> 8:06x}{suffix}"


def _signed_files(folder: str) -> Iterator[tuple[float, int, str]]:
    """Each one's time, size and path. Links and subfolders are not followed."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            name = entry.name
            with suppress(OSError):  # another run has just removed it
                if name == _signed(name[:-10], name[-4:]) and entry.is_file(follow_symlinks=False):
                    status = entry.stat()
                    yield status.st_mtime, status.st_size, entry.path
