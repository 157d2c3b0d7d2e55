"""Memory that the workers share, in slots that each hold one job's frames.

It has no name in any file system, so it is gone with the last process that holds it, even after SIGKILL, and a small
/dev/shm does not limit it. Pages cost nothing until they are written, so each slot has room for the largest frame.
"""

import mmap
import os
import sys
import tempfile
from typing import NamedTuple

from streamdet.limits import MOST_PIXELS

SLOT_BYTES = MOST_PIXELS


class Handle(NamedTuple):
    """What another process needs to map the same memory. With neither a file nor a tag, it is this process's alone."""

    size: int
    file: int = -1  # a descriptor that the process inherits
    tag: str | None = None  # on Windows

    def map(self) -> mmap.mmap:
        """The memory. It is released with the last reference to it."""
        if sys.platform == "win32":
            return mmap.mmap(-1, self.size, self.tag)
        return mmap.mmap(self.file, self.size)

    def close(self) -> None:
        """No more processes will map it."""
        if self.file >= 0:
            os.close(self.file)


def shared(slots: int) -> Handle:
    """New memory to share. Raises OSError."""
    size = slots * SLOT_BYTES
    if sys.platform == "win32":
        return Handle(size, tag=f"streamdet-{os.urandom(16).hex()}")
    linux = hasattr(os, "memfd_create")
    with os.fdopen(os.memfd_create("streamdet"), "r+b") if linux else tempfile.TemporaryFile() as file:
        file.truncate(size)
        return Handle(size, os.dup(file.fileno()))
