"""The one check that every output passes, and writing a file so that it appears whole or not at all."""

import io
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from streamdet.errors import StreamdetError

AnyPath = str | os.PathLike[str]


def check_outputs(
    outputs: Iterable[AnyPath | None], *, inputs: Iterable[AnyPath | None] = (), overwrite: bool = False
) -> None:
    """Refuse outputs that cannot be written, or that would destroy something. `None` stands for an unused option.

    No output may be an input or another output, under any name. An existing file is kept unless `overwrite` is set.
    Devices and pipes, such as /dev/null, are always welcome.
    """
    read = {_identity(Path(path)) for path in inputs if path is not None}
    written = set()
    for path in (Path(path) for path in outputs if path is not None):
        with writing(path):
            if path.is_dir():
                raise StreamdetError(f"cannot write {path}: it is a folder")
            if _is_special(path):
                continue
            identity, folder = _identity(path), _real(path).parent
            if identity in read:
                raise StreamdetError(f"cannot write {path}: it is also an input, which is never written over")
            if identity in written:
                raise StreamdetError(f"{path} is named for two outputs")
            if not folder.is_dir():
                raise StreamdetError(f"cannot write {path}: there is no folder {folder}")
            if path.exists() and not overwrite:
                raise StreamdetError(f"{path} exists; give --overwrite to replace it")
            if not os.access(path if path.exists() else folder, os.W_OK):
                raise StreamdetError(f"cannot write {path}: permission denied")
            written.add(identity)


@contextmanager
def writing(path: AnyPath) -> Iterator[None]:
    """Turn the system's refusal to write, such as a full disk, into an error that names the file."""
    try:
        yield
    except BrokenPipeError:  # the reader has what it wanted
        raise
    except OSError as error:
        raise StreamdetError(f"cannot write {os.fspath(path)}: {error.strerror or error}") from error


@contextmanager
def atomic(path: AnyPath) -> Iterator[Path]:
    """Give a temporary path to write, which takes the place of `path` if the block ends well."""
    with writing(path):
        if _is_special(Path(path)):
            yield Path(path)
            return
        target = _real(Path(path))
        partial = target.with_name(f".{secrets.token_hex(6)}.partial{target.suffix}")
        try:
            if target.exists():  # a file that was private stays so
                partial.touch()
                shutil.copymode(target, partial)
            yield partial
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def write_bytes(path: AnyPath, content: bytes) -> None:
    """Write a whole file atomically."""
    with atomic(path) as partial:
        partial.write_bytes(content)


def temporary_file() -> io.BufferedRandom:
    """A file with no name, which no way of dying leaves behind. If its disk fills up, the error names its folder."""
    with writing(_Temporary.place()), tempfile.TemporaryFile(buffering=0) as file:
        return io.BufferedRandom(_Temporary(os.dup(file.fileno()), "r+"))


class _Temporary(io.FileIO):
    @staticmethod
    def place() -> str:
        return f"a temporary file in {tempfile.gettempdir()} (set TMPDIR to use another folder)"

    def write(self, content: Any, /) -> int:
        with writing(self.place()):
            return super().write(content)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a loop of links


def _is_special(path: Path) -> bool:
    return path.exists() and not path.is_file()


def _identity(path: Path) -> object:
    """Equal for all the names of a file, hard links included."""
    try:
        status = path.stat()
    except OSError:
        return os.path.normcase(_real(path))
    return status.st_dev, status.st_ino
