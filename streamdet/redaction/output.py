"""Writing covered frames: from a finished plan, or a moment behind the search."""

from __future__ import annotations

from collections import deque
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from streamdet.errors import StreamdetError
from streamdet.events import End, Event, Lost
from streamdet.events.structs import Covering
from streamdet.redaction.covers import Cover
from streamdet.redaction.paint import paint, paint_matte
from streamdet.redaction.plan import Planner
from streamdet.redaction.request import Request
from streamdet.redaction.selection import Selection
from streamdet.settings import Settings
from streamdet.source import Frame, Source
from streamdet.video import DEFAULT_QUALITY, FolderWriter, VideoWriter, check_video_path, is_folder

if TYPE_CHECKING:
    from streamdet.identity.photos import Match

DELAY = 1.0
"""Seconds for which the frames of a live source, a pipe or a URL are held, to cover a face before it is found."""
_MAX_HELD_PIXELS = 600_000_000  # a second of 4K at 60 frames a second


@dataclass
class Summary:
    """What a redaction wrote."""

    frames: int = 0
    covered: set[int] = field(default_factory=set)
    """The tracks that were covered."""
    visible: set[int] = field(default_factory=set)
    """Those that were left visible in any frame: by request, or since they are probably false alarms."""
    matches: list[Match] = field(default_factory=list)
    """The tracks that look like a photo of `keep` or `only`."""


def check_writable(source: Source, settings: Settings, request: Request) -> None:
    """Refuse outputs that do not suit the source, before time is spent on a search."""
    if request.matte and source.info.photos:
        raise StreamdetError("--matte needs a video or one picture, and these are separate photos")
    if request.matte:
        check_video_path(request.matte, still=source.info.still)
    if settings.output and is_folder(settings.output):
        FolderWriter(settings.output, source, overwrite=settings.overwrite)
    elif settings.output:
        check_video_path(settings.output, still=source.info.still)


class Output(ExitStack):
    """The covered video and the matte. A context manager."""

    def __init__(
        self, source: Source, settings: Settings, request: Request, covering: Covering, summary: Summary
    ) -> None:
        super().__init__()
        check_writable(source, settings, request)
        self._style, self._summary, quality = covering.style, summary, settings.quality or DEFAULT_QUALITY
        self._pictures: VideoWriter | FolderWriter | None = None
        if settings.output and is_folder(settings.output):
            self._pictures = FolderWriter(settings.output, source, quality=quality, overwrite=settings.overwrite)
        elif settings.output:
            self._pictures = VideoWriter(settings.output, source, quality=quality, mute=settings.mute)
        self._matte = VideoWriter(request.matte, source, quality=quality, matte=True) if request.matte else None
        for writer in filter(None, (self._pictures, self._matte)):
            self.callback(writer.close)

    def write(self, frame: Frame, planned: list[Cover], selection: Selection) -> None:
        """Add a frame, with those of its planned covers that are selected."""
        covers = selection.choose(planned, frame.time, frame.time + frame.duration)
        if self._pictures:
            self._pictures.write(frame, partial(paint, covers=covers, style=self._style))
        if self._matte:
            self._matte.write(frame, partial(paint_matte, covers=covers))
        summary, chosen = self._summary, {cover.track for cover in covers if cover.track}
        summary.frames += 1
        summary.visible |= {cover.track for cover in planned if cover.track and not cover.guessed} - chosen
        summary.covered |= chosen
        summary.covered -= summary.visible


class Delayed:
    """Takes a search's events and frames, and writes each frame DELAY seconds later."""

    def __init__(self, output: Output, request: Request, covering: Covering) -> None:
        self._output, self._planner = output, Planner(covering, request.boxes)
        self._selection = Selection(self._planner.judge, spans=request.spans)
        self._held: deque[Frame] = deque()

    def write(self, event: Event, frame: Frame | None) -> None:
        """What is held when a run is stopped is dropped: a face in it might have been found a moment later."""
        held, planner = self._held, self._planner
        planner.add(event)
        if frame:
            held.append(frame)
        flush = isinstance(event, Lost) or (isinstance(event, End) and not event.stopped)
        while held and (
            flush or planner.ahead >= DELAY or len(held) * held[-1].width * held[-1].height > _MAX_HELD_PIXELS
        ):
            self._output.write(held.popleft(), planner.pop().covers, self._selection)
