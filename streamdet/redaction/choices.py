"""Checking a user's choices against the video. One that would do nothing is refused, as it is a mistake."""

import logging

from streamdet.errors import StreamdetError
from streamdet.events.covers import check_cover, on_screen
from streamdet.redaction.request import Request
from streamdet.redaction.saved import Saved
from streamdet.redaction.selection import Selection
from streamdet.settings import Settings
from streamdet.source import format_time

log = logging.getLogger(__name__)

_ANY_SIZE = 10**6, 10**6


def check_in_span(request: Request, span: tuple[float, float], size: tuple[int, int] | None) -> None:
    """Refuse spans and boxes that miss the part of the video that is written, or a picture of this `size`."""
    for start, end in request.spans:
        if not on_screen(start, end, *span):
            raise StreamdetError(
                f"the span from {start:g} s would cover nothing: the frames run from {span[0]:g} to {span[1]:g} s"
            )
    for box in request.boxes:
        check_cover(box, f"the box {','.join(f'{value:g}' for value in box.box)}", size or _ANY_SIZE, span)


def selection_for(request: Request, saved: Saved, settings: Settings) -> Selection:
    """The request's choice among the saved tracks."""
    first, last = max(saved.span[0], settings.start or 0), min(saved.span[1], settings.end or saved.span[1])
    check_in_span(request, (first, last), saved.size)
    keep, only, also = request.keep.ids, request.only.ids, request.also.ids
    if unknown := sorted((keep | only | also) - saved.verdicts.keys()):
        raise StreamdetError(f"{saved.path} has no track {', '.join(map(str, unknown))}")
    spans = [(max(start, first), min(end, last)) for start, end in request.spans] or [(first, last)]
    for track in sorted(only | also):
        since, until = saved.times[track]
        if not any(start <= until and since <= end for start, end in spans):
            raise StreamdetError(f"track {track} is seen from {since:g} to {until:g} s, when nothing is to be covered")
    for later, earlier in saved.follows.items():
        if earlier in only and later in saved.times and later not in only | also:
            when = format_time(saved.times[later][0])
            log.warning("Warning: track %d may go on as track %d at %s, which is not covered.", earlier, later, when)
    return Selection(saved.judge, keep=keep, also=also, only=only, spans=request.spans)
