"""Text files that appear whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from streamdet.destination import AnyPath, atomic


@contextmanager
def text_file(path: AnyPath) -> Iterator[TextIO]:
    """UTF-8, with line ends as they are written."""
    with atomic(path) as partial, partial.open("w", encoding="utf-8", errors="replace", newline="") as file:
        yield file
