"""Writing each of a source's images, painted, to a folder."""

import os
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Self

from streamdet.destination import AnyPath, check_outputs, writing
from streamdet.errors import StreamdetError
from streamdet.runtime.cores import usable_cores
from streamdet.source import Frame, Source
from streamdet.video.canvas import Paint
from streamdet.video.crops import save_image
from streamdet.video.formats import DEFAULT_QUALITY, IMAGE_SUFFIXES, check_quality

_MAX_PIXELS_AT_ONCE = 64 << 20


def is_folder(path: AnyPath) -> bool:
    """Whether an output's name means a folder: it is one, ends in a slash, or is new and has no extension."""
    named = Path(path)
    return named.is_dir() or os.fspath(path).endswith(("/", os.sep)) or not (named.suffix or named.exists())


class FolderWriter:
    """Each image keeps its name, with `.png` added if its format cannot be written. All are checked at once.

    Threads paint and write several at a time, so an error may come from a later call. Close it to wait for them.
    """

    def __init__(
        self, folder: AnyPath, source: Source, *, quality: int = DEFAULT_QUALITY, overwrite: bool = False
    ) -> None:
        check_quality(quality)
        if not source.files:
            raise StreamdetError(f"cannot write to the folder {folder}: the source is not images, so name a video")
        self.path, self._quality = Path(folder), quality
        files = [path.absolute() for path in source.files]
        root = os.path.commonpath([path.parent for path in files])
        targets = [self.path / path.relative_to(root) for path in files]
        self._targets = [path if path.suffix.lower() in IMAGE_SUFFIXES else Path(f"{path}.png") for path in targets]
        for parent in sorted({self.path, *(path.parent for path in targets)}):
            with writing(parent):
                parent.mkdir(parents=True, exist_ok=True)
        check_outputs(self._targets, inputs=files, overwrite=overwrite)
        self._cores = usable_cores()
        self._threads = ThreadPoolExecutor(self._cores, "streamdet writer")
        self._saving: deque[Future[None]] = deque()

    def write(self, frame: Frame, paint: Paint | None = None) -> None:
        self._wait(min(self._cores, _MAX_PIXELS_AT_ONCE // (frame.width * frame.height)) - 1)
        self._saving.append(self._threads.submit(save_image, self._targets[frame.index], frame, paint, self._quality))

    def close(self) -> None:
        with self._threads:
            self._wait(0)

    def _wait(self, leave: int) -> None:
        while len(self._saving) > max(leave, 0):
            self._saving.popleft().result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
