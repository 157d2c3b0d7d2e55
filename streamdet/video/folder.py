"""Writing each of a source's images, painted, to a folder."""

import os
from pathlib import Path
from typing import Self

from streamdet.destination import AnyPath, check_outputs, writing
from streamdet.errors import StreamdetError
from streamdet.source import Frame, Source
from streamdet.video.canvas import Paint
from streamdet.video.crops import save_image
from streamdet.video.formats import DEFAULT_QUALITY, IMAGE_SUFFIXES, check_quality


def is_folder(path: AnyPath) -> bool:
    """Whether an output's name means a folder: it is one, ends in a slash, or is new and has no extension."""
    named = Path(path)
    return named.is_dir() or os.fspath(path).endswith(("/", os.sep)) or not (named.suffix or named.exists())


class FolderWriter:
    """Each image keeps its name, with `.png` added if its format cannot be written. All are checked at once."""

    def __init__(
        self, folder: AnyPath, source: Source, *, quality: int = DEFAULT_QUALITY, overwrite: bool = False
    ) -> None:
        check_quality(quality)
        if not source.files:
            raise StreamdetError(f"cannot write to the folder {folder}: the source is not images, so name a video")
        self.path, self._quality, self.written = Path(folder), quality, 0
        files = [path.absolute() for path in source.files]
        root = os.path.commonpath([path.parent for path in files])
        targets = [self.path / path.relative_to(root) for path in files]
        self._targets = [path if path.suffix.lower() in IMAGE_SUFFIXES else Path(f"{path}.png") for path in targets]
        for parent in sorted({self.path, *(path.parent for path in targets)}):
            with writing(parent):
                parent.mkdir(parents=True, exist_ok=True)
        check_outputs(self._targets, inputs=files, overwrite=overwrite)

    def write(self, frame: Frame, paint: Paint | None = None) -> None:
        save_image(self._targets[frame.index], frame, paint, self._quality)
        self.written += 1

    def close(self) -> None:
        """Each file is whole as soon as it is written."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
