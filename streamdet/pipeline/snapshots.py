"""A picture of each object as it enters."""

import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from streamdet.destination import AnyPath, check_outputs, writing
from streamdet.events import Event
from streamdet.source import Frame, SourceInfo
from streamdet.video import save_crop

Pairs = Iterator[tuple[Event, Frame | None]]


class Snapshots:
    """Files are named after the source and the track; for a live source, also after when the run began."""

    def __init__(self, folder: AnyPath, info: SourceInfo, *, inputs: Iterable[AnyPath | None], overwrite: bool) -> None:
        self._folder = Path(folder)
        self._prefix = time.strftime("%Y%m%d-%H%M%S") if info.live else Path(info.name).stem[:60].strip(".-") or "input"
        self._prefix = re.sub(r'[<>:"\\|?*]', "_", self._prefix)
        self._overwrite = overwrite
        own = re.compile(re.escape(self._prefix) + r"-track\d+\.jpg")
        with writing(folder):
            self._folder.mkdir(parents=True, exist_ok=True)
            earlier = [path for path in self._folder.iterdir() if own.fullmatch(path.name)]
        check_outputs(earlier or [self._path(1)], inputs=inputs, overwrite=overwrite)

    def take(self, pairs: Pairs) -> Pairs:
        """Pass events on. Each `enter` names its `snapshot`, which is on disk by then."""
        held: list[Event] = []
        for event, frame in pairs:
            if frame:
                for each in held:
                    if each["type"] == "enter":
                        path = self._path(each["track"])
                        check_outputs([path], overwrite=self._overwrite)  # another run may share the folder
                        save_crop(path, frame, each["box"])
                        each["snapshot"] = str(path)
                    yield each, None
                held = []
            if held or event["type"] == "enter":
                held.append(event)
            else:
                yield event, frame

    def _path(self, track: int) -> Path:
        return self._folder / f"{self._prefix}-track{track}.jpg"
