"""Reading an event file, as streamdet wrote it or as a person left it."""

import difflib
import io
import json
import logging
import sys
from collections.abc import Iterator
from pathlib import Path

import msgspec

from streamdet.errors import StreamdetError
from streamdet.events.lines import SCHEMA, Event
from streamdet.events.shapes import SHAPES

log = logging.getLogger(__name__)

LONGEST_LINE = 16 << 20
"""Characters: room for a hundred thousand detections in one frame."""

_DECODER = msgspec.json.Decoder(dict)


def read_events(path: str | Path, *, strict: bool = False) -> Iterator[Event]:
    """The events of a file, or of standard input for `-`, one at a time and each checked. The first is `start`.

    A file that was cut short gives what it has, with a warning. A type that this version does not know is passed on,
    unless `strict`. The times of a `cover` event come as seconds.
    """
    early: list[Event] | None = []  # `cover` lines above `start`
    last_frame, ended = -1, False
    lines = _lines(path)
    for number, line in lines:
        try:
            event = _parse(line, strict)
            kind = event["type"]
            if early is not None and kind not in ("start", "cover"):
                raise ValueError("a `start` event must come first; this needs every event of a run")
            if kind == "frame":
                if event["frame"] <= last_frame:
                    raise ValueError(f"frame {event['frame']} comes after frame {last_frame}")
                last_frame = event["frame"]
            elif kind == "start" and early is None:
                raise ValueError("a second run starts here, but a file holds one")
        except (ValueError, RecursionError, StreamdetError) as error:
            if early is None and not ended and _is_unfinished(line) and next(lines, None) is None:
                break
            raise StreamdetError(f"{path}, line {number}: {error}") from None
        ended = ended or kind == "end"
        if early is None:
            yield event
        elif kind == "cover":
            early.append(event)
        else:
            yield from (event, *early)
            early = None
    if early is not None:
        raise StreamdetError(f"{path}: there is no `start` event in it")
    if not ended:
        log.warning("%s was cut short: it has no `end` event.", path)


def _lines(path: str | Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, with their numbers."""
    try:
        with open(sys.stdin.fileno(), "rb", closefd=False) if str(path) == "-" else Path(path).open("rb") as raw:
            text = io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)[:4]), errors="replace")
            for number, line in enumerate(iter(lambda: text.readline(LONGEST_LINE), ""), 1):
                if len(line) == LONGEST_LINE:
                    raise StreamdetError(f"{path}, line {number}: longer than {LONGEST_LINE >> 20} MB")
                if line := line.strip(" \t\n\0\x1a\xa0\ufeff"):
                    yield number, line
    except OSError as error:
        raise StreamdetError(f"{path}: {error.strerror or error}") from None


def _parse(line: str, strict: bool) -> Event:
    try:
        event = _DECODER.decode(line)
    except msgspec.DecodeError as error:
        raise ValueError(f"each line must be one whole JSON object ({error})") from None
    kind = event.get("type")
    if not isinstance(kind, str):
        raise ValueError('the event has no "type"')
    if kind == "start" and isinstance(event.get("schema"), int) and event["schema"] > SCHEMA:
        raise ValueError(f"its schema is {event['schema']}; upgrade streamdet to read it")
    if kind in SHAPES:
        try:
            msgspec.convert(event, SHAPES[kind])
        except msgspec.ValidationError:
            event = _tidied(event)
    elif strict:
        nearest = difflib.get_close_matches(kind.lower(), SHAPES, 1, 0.0)[0]
        raise ValueError(f"there is no type {kind!r}; the nearest is {nearest!r}")
    if kind == "cover":
        from streamdet.source import parse_time

        event["start"], event["end"] = (parse_time(str(event[key])) for key in ("start", "end"))
        if event["end"] < event["start"]:
            raise ValueError("the cover ends before it starts")
    return event


def _tidied(event: Event) -> Event:
    """An event with what hand-editing leaves: a detection that is only a box, or 12.0 or "12" for 12."""
    if isinstance(event.get("detections"), list):
        defaults = {"track": 0, "label": "object", "score": 1.0}
        event["detections"] = [defaults | one if isinstance(one, dict) else one for one in event["detections"]]
    try:
        return event | msgspec.json.decode(
            msgspec.json.encode(msgspec.convert(event, SHAPES[event["type"]], strict=False))
        )
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from None


def _is_unfinished(line: str) -> bool:
    """Whether a line is the beginning of an event that streamdet wrote."""
    return line.count("{") > line.count("}") and '"cover"' not in line
