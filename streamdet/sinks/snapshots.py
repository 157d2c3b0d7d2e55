"""A picture of each object as it enters."""

import re
import secrets
import time
from collections.abc import Iterable
from pathlib import Path

from streamdet.destination import AnyPath, check_outputs, writing
from streamdet.events import Enter, Event
from streamdet.sinks.base import Sink
from streamdet.source import Frame, SourceInfo
from streamdet.video import save_crop


class Snapshots(Sink):
    """Each `enter` event gets the name of its `snapshot`, which is on disk by then.

    Files are named after the source and the track. For a live source they are named after when the run began, with a
    few random letters, since other runs may share the folder.
    """

    needs_frames = True

    def __init__(self, folder: AnyPath, info: SourceInfo, *, inputs: Iterable[AnyPath | None], overwrite: bool) -> None:
        self._folder, self._overwrite = Path(folder), overwrite
        if info.live:
            self._prefix = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"
        else:
            self._prefix = re.sub(r'[<>:"\\|?*]', "_", Path(info.name).stem[:60].strip(".-") or "input")
        own = re.compile(re.escape(self._prefix) + r"-track\d+\.jpg")
        with writing(folder):
            self._folder.mkdir(parents=True, exist_ok=True)
            earlier = [path for path in self._folder.iterdir() if own.fullmatch(path.name)]
        check_outputs(earlier or [self._path(1)], inputs=inputs, overwrite=overwrite)

    def write(self, event: Event, frame: Frame | None = None) -> None:
        if frame and isinstance(event, Enter) and event.box:
            path = self._path(event.track)
            check_outputs([path], overwrite=self._overwrite)  # another run may share the folder
            save_crop(path, frame, event.box)
            event.snapshot = str(path)

    def _path(self, track: int) -> Path:
        return self._folder / f"{self._prefix}-track{track}.jpg"
