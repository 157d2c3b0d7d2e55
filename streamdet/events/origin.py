"""Finding the video that saved events were made from."""

import os
from pathlib import Path, PureWindowsPath

from streamdet.errors import StreamdetError
from streamdet.events.structs import Start


def is_replayable(start: Start) -> bool:
    """Whether the events came from files. A URL or camera that an event file names is never opened unasked."""
    name = start.address or start.source
    return not (start.live or name == "-" or "://" in name or name.startswith(("camera:", "/dev/")))


def find_video(start: Start, events: str | os.PathLike[str]) -> str:
    """The source that a `start` event names: from here, from the event file's folder, or else lying beside it."""
    from streamdet.source.address import IMAGE_SUFFIXES

    name, folder = start.address or start.source, Path(events).parent
    if not is_replayable(start):
        raise StreamdetError(f"these events were made from {name}, which is not a file; give the video with --source")
    for path in (Path(name), folder / name, folder / PureWindowsPath(name).name):
        is_pattern = any(mark in path.name for mark in "*%") and path.parent.is_dir()
        if os.path.exists(path) or (is_pattern and path.suffix.lower() in IMAGE_SUFFIXES):  # noqa: PTH110 - never raises
            return str(path)
    raise StreamdetError(f"cannot find {name}, which these events were made from; give its place with --source")
