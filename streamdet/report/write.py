"""From an event file, and its video if there is one, to the page."""

import logging
import os
from pathlib import Path
from urllib.parse import quote

from tqdm import tqdm

from streamdet.destination import AnyPath, atomic, check_outputs
from streamdet.errors import StreamdetError
from streamdet.events import read_events
from streamdet.report.contents import Contents
from streamdet.report.page import page
from streamdet.source import source_files
from streamdet.video.replay import crops_at, find_video, is_replayable, open_video

log = logging.getLogger(__name__)

_MANY = 2000
"""With more tracks than this, thumbnails are made smaller, to keep the page quick to open."""


def write_report(
    saved: AnyPath,
    output: AnyPath | None = None,
    *,
    source: AnyPath | None = None,
    use_video: bool = True,
    overwrite: bool = False,
    progress: bool = False,
) -> Path:
    """Write the page, by default beside the events, and return its path.

    Thumbnails are cut from `source`, or else from the video that the events name. The page links to that video.
    """
    if not output and str(saved) == "-":
        raise StreamdetError("events from standard input need a name for the page: give -o PAGE")
    events = read_events(Path(saved))
    start = next(events)
    video = None
    if use_video and (source or is_replayable(start)):
        video = source or find_video(start, saved)
    elif use_video:
        log.warning("These events were not made from a file, so there are no thumbnails without --source.")
    path = Path(output) if output else Path(saved).with_suffix(".html")
    inputs = [saved, start["source"], *(source_files(video) if video else ())]
    check_outputs([path], inputs=inputs, overwrite=overwrite)

    contents = Contents(start, events)
    thumbnails, origin = _thumbnails(contents, video, progress) if video else ({}, 0.0)
    link = _link(Path(video), path) if video and Path(video).is_file() and not start.get("still") else None
    with atomic(path) as partial, partial.open("w", encoding="utf-8", errors="replace", newline="") as file:
        file.writelines(page(contents, thumbnails, link, origin))
    return path


def _thumbnails(contents: Contents, video: AnyPath, progress: bool) -> tuple[dict[int, bytes], float]:
    wanted = {number: (one.best_time, one.best_box) for number, one in enumerate(contents.entries)}
    with open_video(contents.start, video, at=[0.0, *(time for time, _ in wanted.values())]) as source:
        crops = crops_at(source, wanted, longest=160 if len(wanted) <= _MANY else 80, quality=80)
        thumbnails = dict(tqdm(crops, "Thumbnails", len(wanted), leave=False, disable=None if progress else True))
    if missing := len(wanted) - len(thumbnails):
        log.warning("%s ends before %d of the %d thumbnails.", source.info.name, missing, len(wanted))
    return thumbnails, source.info.origin


def _link(video: Path, page: Path) -> str:
    """Relative, so that the two can be moved together, and the page does not tell where they were."""
    try:
        relative = os.path.relpath(video.parent.resolve() / video.name, page.parent.resolve())
    except ValueError:  # on another drive
        return video.absolute().as_uri()
    return quote(os.fsencode(Path(relative).as_posix()))
