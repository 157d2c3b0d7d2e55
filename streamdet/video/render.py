"""Drawing saved events on their video, without detecting again."""

import logging
import shutil
import sys
import tempfile
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from pathlib import Path

from streamdet.destination import AnyPath, check_outputs
from streamdet.errors import StreamdetError
from streamdet.events import Cover, Event, read_events
from streamdet.events.covers import Covers
from streamdet.source import source_files
from streamdet.video.formats import DEFAULT_QUALITY, check_video_path
from streamdet.video.overlay import painter
from streamdet.video.replay import find_video, open_video, wrong_video
from streamdet.video.writer import VideoWriter

log = logging.getLogger(__name__)

_SAME_TIME = 0.002


def render(
    saved: AnyPath,
    output: AnyPath,
    *,
    source: AnyPath | None = None,
    quality: int = DEFAULT_QUALITY,
    mute: bool = False,
    overwrite: bool = False,
) -> Generator[Event, None, None]:
    """Write what `detect -o` would have, plus any `cover` boxes. Yields `start`, then each frame's event once drawn.

    The video is `source`, or else the one that the events name. Closing the generator finishes the file.
    """
    check_video_path(output)
    with ExitStack() as stack:
        path = _copy_of_stdin(stack) if str(saved) == "-" else saved
        start, covers, last = _survey(path)  # a bad line is found before anything is written
        video = source or find_video(start, saved)
        check_outputs([output], inputs=[saved, *source_files(video)], overwrite=overwrite)
        choice = {name: start.get(name) for name in ("start", "end", "every")}
        opened = stack.enter_context(open_video(start, video, **choice))
        writer = stack.enter_context(VideoWriter(output, opened, quality=quality, mute=mute))
        for warning in opened.warnings:
            log.warning("Warning: %s", warning)
        yield start
        events = _frame_events(path, last)
        event = next(events, None)
        for frame in opened.frames():
            while event and event["frame"] < frame.index:
                event = next(events, None)
            drawn: Event = {"type": "frame", "frame": frame.index, "time": frame.time, "detections": []}
            if event and event["frame"] == frame.index:
                if abs(event["time"] - frame.time) > _SAME_TIME:
                    raise wrong_video(opened, f"frame {frame.index} is at {frame.time:.3f} s, not {event['time']:.3f}")
                drawn, event = event, next(events, None)
            added = [{"label": "cover", "box": box} for box in covers.boxes(frame.time, frame.time + frame.duration)]
            writer.write(frame, painter(drawn["detections"] + added))
            yield drawn
        if opened.problem:
            raise StreamdetError(opened.problem)
        if event:
            raise wrong_video(opened, f"it ends before frame {event['frame']}")


def _copy_of_stdin(stack: ExitStack) -> Path:
    """Events are read twice, since a `cover` line may come last."""
    path = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "standard input"
    with path.open("wb") as copy:
        shutil.copyfileobj(sys.stdin.buffer, copy)
    return path


def _survey(path: AnyPath) -> tuple[Event, Covers, int]:
    """The `start` event, the covers, and the last frame."""
    events = read_events(Path(path))
    start, covers, last = next(events), [], None
    for event in events:
        if event["type"] == "frame":
            last = event["frame"]
        elif event["type"] == "cover":
            covers.append(Cover(event["box"], event["start"], event["end"], event.get("end_box")))
    if last is None:
        raise StreamdetError(f"{path} has no `frame` events to draw")
    return start, Covers(covers), last


def _frame_events(path: AnyPath, last: int) -> Iterator[Event]:
    """It stops at the `last` frame, so that a file that was cut short is not warned about twice."""
    for event in read_events(Path(path)):
        if event["type"] == "frame":
            yield event
            if event["frame"] == last:
                return
