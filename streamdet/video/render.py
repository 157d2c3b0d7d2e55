"""Drawing saved events on their video, without detecting again."""

import logging
import shutil
import sys
import tempfile
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

from streamdet.destination import AnyPath, check_outputs
from streamdet.errors import StreamdetError
from streamdet.events import Cover, Event, FrameEvent, Start, find_video, read_run
from streamdet.events.covers import Covers
from streamdet.source import source_files
from streamdet.video import FolderWriter, is_folder
from streamdet.video.formats import DEFAULT_QUALITY, check_video_path
from streamdet.video.overlay import Tally, painter
from streamdet.video.replay import open_video, wrong_video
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
) -> Generator[Start | FrameEvent, None, None]:
    """Write what `detect -o` would have, plus any `cover` boxes. Yields `start`, then each frame's event once drawn.

    The video is `source`, or else the one that the events name. Closing the generator finishes the file.
    """
    if not (to_folder := is_folder(output)):
        check_video_path(output)
    with ExitStack() as stack:
        path = _copy_of_stdin(stack) if str(saved) == "-" else saved
        start, everything = read_run(path, video=source)
        video = source or find_video(start, saved)
        covers, last = _survey(path, everything)  # a bad line is found before anything is written
        check_outputs([None if to_folder else output], inputs=[saved, *source_files(video)], overwrite=overwrite)
        opened = stack.enter_context(open_video(start, video, start=start.start, end=start.end, every=start.every))
        writer: FolderWriter | VideoWriter
        if to_folder:
            writer = stack.enter_context(FolderWriter(output, opened, quality=quality, overwrite=overwrite))
        else:
            writer = stack.enter_context(VideoWriter(output, opened, quality=quality, mute=mute))
        for warning in opened.warnings:
            log.warning("Warning: %s", warning)
        yield start
        tally = Tally(start)
        events = _frame_events(path, video, last, tally)
        event = next(events, None)
        for frame in opened.frames():
            while event and event.frame < frame.index:
                event = next(events, None)
            drawn, guides = FrameEvent(frame.index, frame.time, []), tally.guides()
            if event and event.frame == frame.index:
                if abs(event.time - frame.time) > _SAME_TIME:
                    raise wrong_video(opened, f"frame {frame.index} is at {frame.time:.3f} s, not {event.time:.3f}")
                drawn, event = event, next(events, None)
            added = [{"label": "cover", "box": box} for box in covers.boxes(frame.time, frame.time + frame.duration)]
            writer.write(frame, painter([*drawn.detections, *added], guides=guides))
            yield drawn
        if opened.problem:
            raise StreamdetError(opened.problem)
        if event:
            raise wrong_video(opened, f"it ends before frame {event.frame}")


def _copy_of_stdin(stack: ExitStack) -> Path:
    """Events are read twice, since a `cover` line may come last."""
    path = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "standard input"
    with path.open("wb") as copy:
        shutil.copyfileobj(sys.stdin.buffer, copy)
    return path


def _survey(path: AnyPath, events: Iterable[Event]) -> tuple[Covers, int]:
    """The covers, and the last frame."""
    covers, last = [], None
    for event in events:
        if isinstance(event, FrameEvent):
            last = event.frame
        elif isinstance(event, Cover):
            covers.append(event)
    if last is None:
        raise StreamdetError(f"{path} has no `frame` events to draw")
    return Covers(covers), last


def _frame_events(path: AnyPath, video: AnyPath, last: int, tally: Tally) -> Iterator[FrameEvent]:
    """It stops at the `last` frame, so that a file that was cut short is not warned about twice."""
    for event in read_run(path, video=video)[1]:
        tally.see(event)
        if isinstance(event, FrameEvent):
            yield event
            if event.frame == last:
                return
