"""`streamdet.redact`."""

from typing import Any

from streamdet.destination import AnyPath
from streamdet.redaction.job import Job
from streamdet.redaction.output import Summary
from streamdet.redaction.request import Boxes, Request, Spans, Who
from streamdet.settings import load_settings
from streamdet.source import AnySource, is_named


def redact(
    source: AnySource | None = None,
    output: AnyPath | None = None,
    *,
    saved: AnyPath | None = None,
    matte: AnyPath | None = None,
    style: str | None = None,
    shape: str | None = None,
    padding: float | None = None,
    keep: Who = (),
    only: Who = (),
    also: Who = (),
    during: Spans = (),
    boxes: Boxes = (),
    config: AnyPath | None = None,
    bgr: bool = False,
    **settings: Any,
) -> Summary:
    """Cover the faces in a video, a photo, a folder of photos or an iterable of arrays, and return when it is written.

    Keywords are the flags of `streamdet redact`, where `saved` is `--from` and `boxes` is `--box`. Bad input raises
    StreamdetError. So does a source that is cut short, once all that it held has been written.
    """
    request = Request(
        saved=saved,
        matte=matte,
        style=style,
        shape=shape,
        padding=padding,
        keep=keep,
        only=only,
        also=also,
        during=during,
        boxes=boxes,
    )
    flags = [name for name, value in settings.items() if value is not None]
    name, frames = (source, None) if source is None or is_named(source) else (None, source)
    chosen = load_settings(config, source=name, output=output, **settings)
    job = Job(chosen, request, flags=flags, config=config, frames=frames, bgr=bgr)
    for _ in job.events():
        pass
    return job.summary
