"""A user's choices, set against the video. One that would do nothing is refused, as it is a mistake."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from streamdet.errors import StreamdetError
from streamdet.events.covers import check_cover, on_screen
from streamdet.redaction.request import Request
from streamdet.redaction.saved import Saved
from streamdet.redaction.selection import Selection
from streamdet.settings import Settings
from streamdet.source import format_time

if TYPE_CHECKING:
    from streamdet.identity.photos import Match

log = logging.getLogger(__name__)

_ANY_SIZE = 10**6, 10**6


class Choices:
    """Make it before the search, so that a photo of no use is refused at once."""

    def __init__(self, request: Request) -> None:
        self._request, self._named, self._photos = request, request.keep.photos or request.only.photos, None
        self.matches: list[Match] = []
        if self._named:
            from streamdet.identity.photos import Photos

            self._photos = Photos(self._named)

    def check(self, span: tuple[float, float], size: tuple[int, int] | None) -> None:
        """Refuse spans and boxes that miss the part of the video that is written, or a picture of this `size`."""
        for start, end in self._request.spans:
            if not on_screen(start, end, *span):
                raise StreamdetError(
                    f"the span from {start:g} s would cover nothing: the frames run from {span[0]:g} to {span[1]:g} s"
                )
        for box in self._request.boxes:
            check_cover(box, f"the box {','.join(f'{value:g}' for value in box.box)}", size or _ANY_SIZE, span)

    def selection(self, saved: Saved, settings: Settings) -> Selection:
        """The choice among the saved tracks."""
        request = self._request
        first, last = max(saved.span[0], settings.start or 0), min(saved.span[1], settings.end or saved.span[1])
        if first >= last:
            raise StreamdetError(f"only {saved.span[0]:g} to {saved.span[1]:g} s were searched")
        self.check((first, last), saved.size)
        keep, only, also = request.keep.ids, request.only.ids, request.also.ids
        if unknown := sorted((keep | only | also) - saved.verdicts.keys()):
            raise StreamdetError(f"{saved.path} has no track {', '.join(map(str, unknown))}")
        spans = [(max(start, first), min(end, last)) for start, end in request.spans] or [(first, last)]

        def is_due(track: int) -> bool:
            return any(start <= saved.times[track][1] and saved.times[track][0] <= end for start, end in spans)

        for track in sorted(only | also):
            if not is_due(track):
                since, until = saved.times[track]
                raise StreamdetError(f"track {track} is seen from {since:g} to {until:g} s, when nothing is covered")
        matched = self._matched(saved, settings)
        if request.keep:
            keep |= matched - also
        elif request.only and not any(map(is_due, only := only | matched)):
            raise StreamdetError("--only would cover nothing: nobody who matches is seen in that time")
        for later, earlier in saved.follows.items():
            if earlier in only and later in saved.times and later not in only | also:
                when = format_time(saved.times[later][0])
                log.warning(
                    "Warning: track %d may go on at %s as track %d, which is not covered.", earlier, when, later
                )
        return Selection(saved.judge, keep=keep, also=also, only=only, spans=request.spans)

    def _matched(self, saved: Saved, settings: Settings) -> set[int]:
        """The tracks that the photos stand for. A match that is only likely is covered, whichever the option."""
        if not self._photos:
            return set()
        assert settings.source
        keeping = bool(self._request.keep)
        self.matches = self._photos.match(saved.path, settings.source, keeping=keeping)
        for path in self._named:
            if not any(match.photo.is_relative_to(path) for match in self.matches):
                if not keeping:
                    raise StreamdetError(f"--only: nobody in the video matches {path}")
                log.warning("Warning: nobody in the video matches %s.", path)
        for match in self.matches:
            log.warning("%s: %s.", match, "left visible" if keeping and match.sure else "covered")
        return {match.track for match in self.matches if match.sure or not keeping}
