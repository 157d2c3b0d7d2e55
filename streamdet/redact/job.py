"""A whole run of `redact`.

Files are read twice: the search writes events, and the covering reads them, from as far ahead as it likes. So a run
with `--from` is the second half of one without. What can be read only once is held back for a moment instead.
A frame is written only when its own event is at hand.
"""

import logging
import tempfile
import threading
from collections import deque
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec

from streamdet.destination import AnyPath, check_outputs, writing
from streamdet.errors import StreamdetError
from streamdet.events import Event, encode, read_events
from streamdet.pipeline.loop import run
from streamdet.pipeline.outputs import CutShortError, open_configured
from streamdet.redact.plan import LONGEST_GAP, Planner
from streamdet.redact.saved import check_saved, digest
from streamdet.redact.search import thorough
from streamdet.redact.styles import STYLES, cover
from streamdet.settings import Settings
from streamdet.source import Frame, Source, source_files
from streamdet.source.times import SLACK
from streamdet.video import DEFAULT_QUALITY, VideoWriter, check_video_path

log = logging.getLogger(__name__)

DELAY = 1.0
"""Seconds for which the frames of a live source, a pipe or a URL are held, to cover a face before it is found."""
_MOST_HELD_PIXELS = 600_000_000  # a second of 4K at 60 frames a second


@dataclass(frozen=True, kw_only=True)
class Covering:
    """What to cover, and how."""

    style: str = "blur"
    saved: AnyPath | None = None  # events to apply, in place of a search
    keep: Collection[int] = ()  # tracks of `saved` to leave visible
    spans: Sequence[tuple[float, float]] = ()  # seconds; if there are any, tracks are covered only then


def redact(
    settings: Settings, covering: Covering, *, config: AnyPath | None = None, stop: threading.Event | None = None
) -> Generator[Event, None, None]:
    """Write `settings.output` and `settings.events`, giving the events of each pass over the source as it goes.

    If the source ends too soon, what it held is written and CutShortError is raised.
    """
    stop = stop or threading.Event()
    files = _check(settings, covering, config)
    if covering.saved:
        start, covers = check_saved(Path(covering.saved), digest(files), covering.keep)
        span = {name: start.get(name) for name in ("start", "end") if getattr(settings, name) is None}
        settings = msgspec.structs.replace(settings, every=None, **span)
        yield from _apply(settings, covering, Path(covering.saved), covers, stop)
        return
    settings = thorough(settings)
    if not files or not settings.output:
        yield from _search(settings, covering, files, settings.events, stop, paint=bool(settings.output))
        return
    with tempfile.TemporaryDirectory(prefix="streamdet-") as folder:
        found = Path(folder, "events.jsonl")
        with suppress(CutShortError):  # the second pass meets the same end, and says so
            yield from _search(settings, covering, files, settings.events, stop, copy=found)
        if stop.is_set():
            log.warning("Stopped during the search, so %s was not written.", settings.output)
            return
        yield from _apply(settings, covering, found, [], stop)


def _check(settings: Settings, covering: Covering, config: AnyPath | None) -> list[Path]:
    """Refuse what cannot be done. Returns the source's files, if it can be read twice."""
    if covering.style not in STYLES:
        raise StreamdetError(f"there is no style {covering.style}; choose from {', '.join(STYLES)}")
    if covering.keep and not covering.saved:
        raise StreamdetError("--keep needs --from, since ids belong to one run; save them with --events first")
    if covering.saved and settings.events:
        raise StreamdetError("--from applies saved events and searches for none, so it cannot go with --events")
    if not settings.output and not settings.events:
        raise StreamdetError("there is nothing to write: give -o VIDEO")
    if settings.source is None:
        raise StreamdetError("there is no source: name one, or set `source` in the config file")
    if settings.output:
        check_video_path(settings.output)
    files = source_files(settings.source)
    inputs = [*files, config, covering.saved, *(model for model in settings.model if Path(model).suffix)]
    check_outputs([settings.output, settings.events], inputs=inputs, overwrite=settings.overwrite)
    # A playlist stays the same while the video that it names changes.
    files = [path for path in files if settings.source != "-" and path.suffix.lower() not in (".m3u8", ".mpd", ".sdp")]
    if covering.saved and not files:
        raise StreamdetError("--from needs the video as a file, to be sure that it is the one that was searched")
    return files


def _search(
    settings: Settings,
    covering: Covering,
    files: list[Path],
    events: AnyPath | None,
    stop: threading.Event,
    *,
    copy: Path | None = None,
    paint: bool = False,
) -> Iterator[Event]:
    """Search, save the events, and with `paint` write the video a little behind."""
    with ExitStack() as stack:
        source = stack.enter_context(open_configured(settings))
        if settings.output:
            check_video_path(settings.output, still=source.info.still)
        _check_spans(covering, source)
        writer = stack.enter_context(_writer(settings, source)) if paint else None
        pairs = stack.enter_context(closing(run(source, settings, keep_frames=paint, command="redact", stop=stop)))
        planner, held, saving = Planner(spans=covering.spans), deque[Frame](), {}
        for event, frame in pairs:
            if event["type"] == "start":
                event |= {"sha256": digest(files)} if files and events else {}
                for path in filter(None, (events, copy)):
                    with writing(path):
                        saving[path] = stack.enter_context(Path(path).open("wb"))
            elif event["type"] == "end":
                event["stopped"] = not (event["complete"] or source.problem)
            for path, file in saving.items():
                with writing(path):
                    file.write(encode(event))
                    file.flush()
            if writer:
                planner.add(event)
                held += [frame] if frame else []
                # What is held when a run is stopped is dropped: a face in it might have been found a moment later.
                flush = event["type"] == "lost" or (event["type"] == "end" and not event["stopped"])
                while held and (flush or planner.ahead >= DELAY or _pixels(held) > _MOST_HELD_PIXELS):
                    writer.write(held.popleft(), partial(cover, patches=planner.next_patches(), style=covering.style))
            yield event
    if source.problem:
        raise CutShortError(source.problem)


def _pixels(frames: deque[Frame]) -> int:
    return len(frames) * frames[-1].width * frames[-1].height


def _apply(
    settings: Settings, covering: Covering, saved: Path, covers: list[Event], stop: threading.Event
) -> Iterator[Event]:
    """Write the video from saved events."""
    planner = Planner(keep=frozenset(covering.keep), spans=covering.spans, covers=covers)
    coming: deque[Event] = deque()
    events = read_events(saved)
    with open_configured(settings) as source, _writer(settings, source) as writer:
        _check_spans(covering, source)
        for frame in source.frames():
            while True:
                while planner.ahead < LONGEST_GAP and (event := next(events, None)):
                    planner.add(event)
                    coming.append(event)
                while coming and coming[0]["type"] != "frame":
                    yield coming.popleft()
                if not coming or coming[0]["frame"] > frame.index:
                    raise StreamdetError(f"frame {frame.index} was not searched, so the video stops before it")
                event, patches = coming.popleft(), planner.next_patches()
                if event["frame"] == frame.index:
                    break
            if abs(event["time"] - frame.time) > SLACK:
                raise StreamdetError(f"frame {frame.index} is not at the time of its event, so the video stops there")
            if stop.is_set():
                return
            writer.write(frame, partial(cover, patches=patches, style=covering.style))
            yield event
    if source.problem:
        raise CutShortError(source.problem)


def _check_spans(covering: Covering, source: Source) -> None:
    duration = source.info.duration
    for start, _ in covering.spans:
        if duration and start > duration:
            raise StreamdetError(f"the span from {start:g} s would cover nothing: the video ends at {duration:g} s")


def _writer(settings: Settings, source: Source) -> VideoWriter:
    assert settings.output
    return VideoWriter(settings.output, source, quality=settings.quality or DEFAULT_QUALITY, mute=settings.mute)
