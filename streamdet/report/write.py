"""From an event file, and its video if there is one, to the page."""

import logging
from collections import defaultdict
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from tqdm import tqdm

from streamdet.destination import AnyPath, check_outputs
from streamdet.errors import StreamdetError
from streamdet.events import Start, find_video, is_replayable, read_run
from streamdet.export.files import text_file
from streamdet.redaction.saved import Saved, digest
from streamdet.report.contents import Contents
from streamdet.report.media import describe, relative, write_proxy
from streamdet.report.page import Paths, page
from streamdet.report.review import Review
from streamdet.source import source_files
from streamdet.video import check_video_path
from streamdet.video.crops import crop_jpeg
from streamdet.video.replay import frames_at, open_video

log = logging.getLogger(__name__)

_MANY = 2000
"""With more tracks than this, thumbnails are made smaller, to keep the page quick to open."""
_KEPT_SUFFIXES = (".mp4", ".mov", ".mkv", ".webm", ".jpg", ".jpeg", ".png", ".webp")  # in the covered file's name


def write_report(
    saved: AnyPath,
    output: AnyPath | None = None,
    *,
    source: AnyPath | None = None,
    proxy: AnyPath | None = None,
    use_video: bool = True,
    overwrite: bool = False,
    progress: bool = False,
) -> Path:
    """Write the page, by default beside the events, and return its path.

    Thumbnails are cut from `source`, or else from the video that the events name. The page plays that video, or a
    copy of it that is written to `proxy`.
    """
    if not output and str(saved) == "-":
        raise StreamdetError("events from standard input need a name for the page: give -o PAGE")
    start, events = read_run(saved, video=source)
    video = None
    if use_video and (source or is_replayable(start)):
        video = source or find_video(start, saved)
    elif proxy:
        raise StreamdetError("--proxy needs the video: give --source, and leave out --no-video")
    elif use_video:
        log.warning("These events were not made from a file, so there are no thumbnails without --source.")
    path, files = Path(output) if output else Path(saved).with_suffix(".html"), source_files(video) if video else []
    if proxy:
        check_video_path(proxy)
    check_outputs([path, proxy], inputs=[saved, start.source, *files], overwrite=overwrite)

    contents, review, paths = Contents(start, events, saved), None, None
    if start.command == "redact":
        if obstacle := _obstacle(contents, saved):
            log.warning("The page shows no covers, and gives no command: %s.", obstacle)
        else:
            review = Review(Saved(saved, video=video, sha256=digest(files) if files else None), contents)
            paths = _paths(start, source or video, saved, path)
    thumbnails = _thumbnails(contents, video, progress) if video else {}
    if video and proxy:
        media = write_proxy(contents, video, Path(proxy), path, progress)
    else:
        media = describe(contents, video, path)
    with text_file(path) as file:
        file.writelines(page(contents, thumbnails, media, review, paths))
    return path


def _obstacle(contents: Contents, saved: AnyPath) -> str | None:
    """Why `redact --from` could never apply a redaction's events, which are still worth an index."""
    if str(saved) == "-" or not Path(saved).is_file():
        return "for that the events must be in a file"
    if not contents.start.sha256:
        return "these events were not made from a file"
    if contents.end is None or contents.end.stopped:
        return "the search stops before the video does"
    return None


def _paths(start: Start, video: AnyPath | None, saved: AnyPath, page: Path) -> Paths:
    """If the video is not at hand, it is taken to be beside the page."""
    with suppress(StreamdetError):
        video = video or find_video(start, saved)
    source = Path(relative(video, page) if video else PureWindowsPath(start.source).name)
    named = Path(video or source).absolute()
    named = named.parent if any(mark in named.name for mark in "*%") and not named.exists() else named.resolve()
    if start.photos:
        output = f"{named.name}-covered/"
    else:
        suffix = named.suffix if named.suffix.lower() in _KEPT_SUFFIXES else ".png" if start.still else ".mp4"
        output = f"{named.stem}-covered{suffix}"
    return Paths(source.as_posix(), relative(saved, page), output)


def _thumbnails(contents: Contents, video: AnyPath, progress: bool) -> dict[int, bytes]:
    wanted = defaultdict(list)
    for key, track in contents.tracks.items():
        wanted[track.best.time].append((key, track.best.detection.box))
    for number, added in enumerate(contents.added, 1):
        wanted[min(max(added.start, contents.first_time), contents.times[-1])].append((-number, added.box))
    count, thumbnails = len(contents.tracks) + len(contents.added), {}
    with open_video(contents.start, video, at=[0.0, *wanted]) as source:
        frames = frames_at(source, wanted)
        for time, frame in tqdm(frames, "Thumbnails", len(wanted), leave=False, disable=None if progress else True):
            for key, box in wanted[time]:
                thumbnails[key] = crop_jpeg(frame, box, longest=160 if count <= _MANY else 80, quality=80)
    if missing := count - len(thumbnails):
        log.warning("%s ends before %d of the %d thumbnails.", source.info.name, missing, count)
    return thumbnails
