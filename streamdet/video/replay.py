"""Going back to the video that saved events were made from."""

import os
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any, TypeVar

from streamdet.destination import AnyPath
from streamdet.errors import StreamdetError
from streamdet.events import Event
from streamdet.source import Source, format_time, open_source
from streamdet.source.address import IMAGE_SUFFIXES
from streamdet.source.times import SLACK
from streamdet.video.crops import crop_jpeg

_Key = TypeVar("_Key", bound=Hashable)


def is_replayable(start: Event) -> bool:
    """Whether the events came from files. A URL or camera that an event file names is never opened unasked."""
    name = start["source"]
    return not (start.get("live") or name == "-" or "://" in name or name.startswith(("camera:", "/dev/")))


def find_video(start: Event, events: AnyPath) -> str:
    """The source that a `start` event names: from here, from the event file's folder, or else lying beside it."""
    name, folder = start["source"], Path(events).parent
    if not is_replayable(start):
        raise StreamdetError(f"these events were made from {name}, which is not a file; give the video with --source")
    for path in (Path(name), folder / name, folder / PureWindowsPath(name).name):
        is_pattern = any(mark in path.name for mark in "*%") and path.parent.is_dir()
        if os.path.exists(path) or (is_pattern and path.suffix.lower() in IMAGE_SUFFIXES):  # noqa: PTH110 - never raises
            return str(path)
    raise StreamdetError(f"cannot find {name}, which these events were made from; give its place with --source")


def open_video(start: Event, video: AnyPath, /, **choice: Any) -> Source:
    """`open_source(video, **choice)`, refused if it plainly is not the video that the events describe."""
    source = open_source(video, **{"rotate": start.get("rotate")} | choice)
    info = source.info
    if info.live:
        problem = "it is live"
    elif (info.width, info.height) != (start["width"], start["height"]):
        problem = f"it is {info.width}×{info.height}, and that was {start['width']}×{start['height']}"
    elif info.duration and start.get("duration") and abs(info.duration - start["duration"]) > 1 + info.duration / 100:
        problem = f"it lasts {format_time(info.duration)}, and that lasted {format_time(start['duration'])}"
    else:
        return source
    source.close()
    raise wrong_video(source, problem)


def wrong_video(source: Source, sign: str) -> StreamdetError:
    return StreamdetError(f"{source.info.name} is not the video that these events were made from: {sign}")


def crops_at(
    source: Source, wanted: Mapping[_Key, tuple[float, Sequence[float]]], **options: Any
) -> Iterator[tuple[_Key, bytes]]:
    """A JPEG for each (time, box), in order of time. Open the source with `at` those times, to decode no more."""
    keys_at = defaultdict(list)
    for key, (time, _) in wanted.items():
        keys_at[time].append(key)
    times = sorted(keys_at, reverse=True)
    for frame in source.frames():
        while times and times[-1] <= frame.time + SLACK:
            for key in keys_at[times.pop()]:
                yield key, crop_jpeg(frame, wanted[key][1], **options)
