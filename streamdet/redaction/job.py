"""A whole run of `redact`.

Files are read twice: the search writes events, and the covering reads them, from as far ahead as it likes. So a run
with `--from` is the second half of one without. What can be read only once is held back for a moment instead.
A frame is written only when its own event is at hand.
"""

import logging
import threading
from collections.abc import Collection, Generator, Iterator
from contextlib import ExitStack, closing, suppress
from math import inf
from pathlib import Path
from typing import BinaryIO

import msgspec

from streamdet.destination import AnyPath, check_outputs, temporary_file
from streamdet.errors import StreamdetError
from streamdet.events import End, Event, FrameEvent, Start
from streamdet.events.structs import Covering
from streamdet.pipeline import CutShortError, events_of, open_configured
from streamdet.redaction.choices import Choices
from streamdet.redaction.output import Delayed, Output, Summary, check_writable
from streamdet.redaction.request import Request
from streamdet.redaction.saved import Saved, digest
from streamdet.redaction.search import check_same_search, thorough
from streamdet.settings import Settings
from streamdet.sinks import EventFile
from streamdet.source import AnySource, source_files
from streamdet.source.times import SLACK
from streamdet.video import check_video_path, is_folder

log = logging.getLogger(__name__)

_PLAYLISTS = (".m3u8", ".mpd", ".sdp")


class Job:
    """One redaction. What cannot be done is refused here, and `events` does the work.

    `flags` names the settings that were given to this run, and did not come from the file `config`. `frames` are
    arrays to cover in place of the settings' source.
    """

    def __init__(
        self,
        settings: Settings,
        request: Request,
        *,
        flags: Collection[str] = (),
        config: AnyPath | None = None,
        frames: AnySource | None = None,
        bgr: bool = False,
    ) -> None:
        self._source, self._bgr = settings.source if frames is None else frames, bgr
        self.summary = Summary()
        self._settings, self._request, self._flags = settings, request, flags
        self._writes = bool(settings.output or request.matte)
        self._files = self._check(config)
        self._choices = Choices(request)
        self._said: set[str] = set()  # the first pass's warnings

    def events(self, stop: threading.Event | None = None) -> Generator[Event, None, None]:
        """Give the events of each pass over the source as it goes. A second pass gives only `start` and its frames.

        If the source ends too soon, what it held is written and CutShortError is raised.
        """
        stop, settings, request = stop or threading.Event(), self._settings, self._request
        if request.saved:
            saved = Saved(request.saved, video=settings.source, sha256=digest(self._files))
            check_same_search(settings, self._flags, saved.start)
            yield from self._apply(saved, stop)
        elif not (self._files and self._writes):
            yield from self._search(stop)
        else:
            with temporary_file() as spool:  # it has no name, so no way of dying leaves it behind
                with suppress(CutShortError):  # the second pass meets the same end, and says so
                    yield from self._search(stop, spool)
                if stop.is_set():
                    log.warning("Stopped during the search, so %s was not written.", settings.output or request.matte)
                else:
                    yield from self._apply(Saved(spool), stop)

    def _check(self, config: AnyPath | None) -> list[Path]:
        """Returns the source's files, if it can be read twice."""
        settings, request = self._settings, self._request
        if request.saved and settings.events:
            raise StreamdetError("--from applies saved events and searches for none, so it cannot go with --events")
        if not self._writes and not settings.events:
            raise StreamdetError("there is nothing to write: give -o VIDEO")
        if not self._writes and (request.spans or request.boxes or request.keep or request.only):
            raise StreamdetError("--during, --box, --keep and --only are not saved in events: give them with -o VIDEO")
        if self._source is None:
            raise StreamdetError("there is no source: name one, or set `source` in the config file")
        video = None if settings.output and is_folder(settings.output) else settings.output
        for path in filter(None, (video, request.matte)):
            check_video_path(path)
        files, photos = source_files(self._source), (*request.keep.photos, *request.only.photos)
        inputs = [*files, *photos, config, request.saved, *(model for model in settings.model if Path(model).suffix)]
        check_outputs([video, request.matte, settings.events], inputs=inputs, overwrite=settings.overwrite)
        # A playlist stays the same while the video that it names changes.
        files = [each for each in files if settings.source != "-" and each.suffix.lower() not in _PLAYLISTS]
        if request.saved and not files:
            raise StreamdetError("--from needs the video as a file, to be sure that it is the one that was searched")
        if photos and not files:
            raise StreamdetError("a photo is matched against whole tracks, so the video must be a file")
        return files

    def _search(self, stop: threading.Event, spool: BinaryIO | None = None) -> Iterator[Event]:
        """Search and save the events. Without a `spool` for a second pass, write the video a little behind."""
        settings, threshold = thorough(self._settings, self._flags, cautious=bool(self._files))
        covering = self._request.covering(Covering(threshold=threshold))
        with ExitStack() as stack:
            source = stack.enter_context(open_configured(settings, self._source, stop=stop, bgr=self._bgr))
            info = source.info
            span = settings.start or 0.0, min(settings.end or inf, info.duration or inf)
            self._choices.check(span, None if spool else (info.width, info.height))
            delayed = None
            if spool:
                check_writable(source, settings, self._request)
            elif self._writes:
                output = stack.enter_context(Output(source, settings, self._request, covering, self.summary))
                delayed = Delayed(output, self._request, covering)
            files = [EventFile(spool, name="the temporary folder")] if spool else []
            files += [stack.enter_context(EventFile(settings.events, stop=stop))] if settings.events else []
            pairs = events_of(source, settings, keep_frames=bool(delayed), command="redact", stop=stop)
            for event, frame in stack.enter_context(closing(pairs)):
                if isinstance(event, Start):
                    event.covering = covering
                    event.sha256 = digest(self._files) if self._files and settings.events else msgspec.UNSET
                elif isinstance(event, End):
                    event.stopped = not (event.complete or source.problem)
                for file in files:
                    file.write(event)
                if delayed:
                    delayed.write(event, frame)
                yield event
        self._said = set(source.warnings)
        if source.problem:
            raise CutShortError(source.problem)

    def _apply(self, saved: Saved, stop: threading.Event) -> Iterator[Event]:
        """Write the video from saved events."""
        settings, request = self._settings, self._request
        start = saved.start
        same = {name: getattr(start, name) for name in ("start", "end") if getattr(settings, name) is None}
        same |= {"fps": start.fps} if len(self._files) > 1 else {}
        settings = msgspec.structs.replace(settings, every=None, rotate=start.rotate, **same)
        selection, covering = self._choices.selection(saved, settings), request.covering(saved.covering)
        self.summary.matches = self._choices.matches
        planned = saved.covers(covering, request.boxes)
        with open_configured(settings) as source, Output(source, settings, request, covering, self.summary) as output:
            yield start
            for frame in source.frames():
                plan = next((plan for plan in planned if plan.frame >= frame.index), None)
                if not plan or plan.frame > frame.index:
                    raise StreamdetError(f"frame {frame.index} was not searched, so the video stops before it")
                if abs(plan.time - frame.time) > SLACK:
                    raise StreamdetError(f"frame {frame.index} is not at its event's time, so the video stops there")
                if stop.is_set():
                    return
                output.write(frame, plan.covers, selection)
                yield FrameEvent(frame.index, frame.time, [])
        for warning in (warning for warning in source.warnings if warning not in self._said):
            log.warning("Warning: %s", warning)
        if source.problem:
            raise CutShortError(source.problem)
