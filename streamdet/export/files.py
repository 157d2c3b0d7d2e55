"""Where text is written: in files that appear whole or not at all, or on standard output."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from streamdet.destination import AnyPath, atomic, writing


@contextmanager
def text_file(path: AnyPath) -> Iterator[TextIO]:
    """UTF-8, with line ends as they are written."""
    with atomic(path) as partial, partial.open("w", encoding="utf-8", errors="replace", newline="") as file:
        yield file


@contextmanager
def standard_output() -> Iterator[TextIO]:
    """As `text_file`, whatever the terminal's encoding."""
    with writing("standard output"):
        out = io.TextIOWrapper(sys.stdout.buffer, "utf-8", newline="")
        try:
            yield out
        finally:
            out.detach()
