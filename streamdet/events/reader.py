"""Reading an event file, as streamdet wrote it or as a person left it."""

import difflib
import io
import json
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import msgspec

from streamdet.errors import StreamdetError
from streamdet.events.lines import to_dict
from streamdet.events.migrate import Migration
from streamdet.events.origin import is_replayable
from streamdet.events.structs import SCHEMA, TYPES, Cover, End, Event, EventDict, FrameEvent, Start

log = logging.getLogger(__name__)

LONGEST_LINE = 16 << 20
"""Characters: room for a hundred thousand detections in one frame."""

_DECODER = msgspec.json.Decoder(dict)

_Path = str | os.PathLike[str]
_Line = tuple[EventDict, Event | None]  # all of a line's fields, and its event if the type is known


def read_events(path: _Path, *, strict: bool = False, video: _Path | None = None) -> Iterator[EventDict]:
    """The events of a file, or of standard input for `-`, as dicts, each checked. The first is `start`.

    A file that was cut short gives what it has, with a warning. A type that this version does not know is passed on,
    unless `strict`. The times of a `cover` event come as seconds. Those of a schema 1 file are moved to the player's
    clock, for which its video is opened: `video`, or else the one that it names.
    """
    return (fields for fields, _ in _current(path, strict, video))


def read_run(
    path: _Path | BinaryIO, *, strict: bool = False, video: _Path | None = None, source: str | None = None
) -> tuple[Start, Iterator[Event]]:
    """One source's `start` event, and those that follow it. It is `read_events`, typed, and without unknown types.

    If the file holds several sources, `source` must name one. An open file is read from its beginning.
    """
    file, path = (None, path) if isinstance(path, str | os.PathLike) else (path, "the events")
    events = _of_source(_current(path, strict, video, file), path, source)
    start = next(events, None)
    if not isinstance(start, Start):
        raise StreamdetError(f"{path} has no source named {source}")
    return start, events


def sources_in(path: _Path) -> list[str]:
    """The names of the sources whose events a file holds. It reads the whole file."""
    return [event.source for _, event in _checked(path, False) if isinstance(event, Start)]


def _of_source(lines: Iterator[_Line], path: _Path, source: str | None) -> Iterator[Event]:
    first = None
    for _, event in lines:
        if isinstance(event, Start):
            if source is None and first is not None:
                raise StreamdetError(
                    f"{path} holds several sources, among them {first} and {event.source}; take one's lines out of it, "
                    f"as with jq -c 'select(.source == {json.dumps(first)})'"
                )
            first = event.source if first is None else first
        if event and (source is None or (event.source or first) == source):
            yield event


def _current(path: _Path, strict: bool, video: _Path | None, file: BinaryIO | None = None) -> Iterator[_Line]:
    """The checked lines, in today's schema."""
    migration = None
    for fields, event in _checked(path, strict, file):
        if isinstance(event, Start):
            migration = None
            with suppress(StreamdetError):
                migration = Migration(event, path, video) if event.schema < SCHEMA else None
        if event and migration:
            moved = migration.apply(fields)
            yield moved, msgspec.convert(moved, type(event))
            continue
        yield fields, event
        # Only now, so that a caller who needs the video has said first that it is missing.
        if isinstance(event, Start) and event.schema < SCHEMA and is_replayable(event):
            log.warning("%s has schema 1 and its video cannot be read, so its times count from the first frame.", path)


def _checked(path: _Path, strict: bool, file: BinaryIO | None = None) -> Iterator[_Line]:
    early: list[_Line] = []  # `cover` lines above `start`
    order, lines = _Order(), _lines(path, file)
    for number, text in lines:
        try:
            line = _parse(text, strict)
            order.check(line[1])
        except (ValueError, RecursionError, StreamdetError) as error:
            if order.running and _is_unfinished(text) and next(lines, None) is None:
                break
            raise StreamdetError(f"{path}, line {number}: {error}") from None
        if order.last_frames:
            yield from (line, *early)
            early = []
        else:
            early.append(line)
    if not order.last_frames:
        raise StreamdetError(f"{path}: there is no `start` event in it")
    if order.running:
        log.warning("%s was cut short: it has no `end` event.", path)


class _Order:
    """Checks that each source starts once, and that its frames come in order."""

    def __init__(self) -> None:
        self.last_frames: dict[str, int] = {}
        self.running: set[str] = set()
        self._unnamed = False  # whether there has been a frame with no `source`

    def check(self, event: Event | None) -> None:
        if isinstance(event, Start):
            if self._unnamed or event.source in self.last_frames:
                raise ValueError("a second run starts here, but a file holds one")
            self.last_frames[event.source] = -1
            self.running.add(event.source)
        elif not self.last_frames and not isinstance(event, Cover):
            raise ValueError("a `start` event must come first; this needs every event of a run")
        elif isinstance(event, FrameEvent | End):
            self._unnamed |= not event.source
            source = event.source if len(self.last_frames) > 1 else next(iter(self.last_frames))
            if not isinstance(source, str) or source not in self.last_frames:
                raise ValueError("the file holds several sources, and this event names none of them")
            if isinstance(event, End):
                self.running.discard(source)
            elif event.frame <= self.last_frames[source]:
                raise ValueError(f"frame {event.frame} comes after frame {self.last_frames[source]}")
            else:
                self.last_frames[source] = event.frame


def _lines(path: _Path, file: BinaryIO | None) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, with their numbers."""
    try:
        if file:
            file.flush()
            os.lseek(file.fileno(), 0, os.SEEK_SET)
        opened = file or (sys.stdin if str(path) == "-" else None)
        with open(opened.fileno(), "rb", closefd=False) if opened else Path(path).open("rb") as raw:
            text = io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)[:4]), errors="replace")
            for number, line in enumerate(iter(lambda: text.readline(LONGEST_LINE), ""), 1):
                if len(line) == LONGEST_LINE:
                    raise StreamdetError(f"{path}, line {number}: longer than {LONGEST_LINE >> 20} MB")
                if line := line.strip(" \t\n\0\x1a\xa0\ufeff"):
                    yield number, line
    except OSError as error:
        raise StreamdetError(f"{path}: {error.strerror or error}") from None


def _parse(line: str, strict: bool) -> _Line:
    try:
        fields = _DECODER.decode(line)
    except msgspec.DecodeError as error:
        raise ValueError(f"each line must be one whole JSON object ({error})") from None
    kind = fields.get("type")
    if not isinstance(kind, str):
        raise ValueError('the event has no "type"')
    if kind == "start" and isinstance(fields.get("schema"), int) and fields["schema"] > SCHEMA:
        raise ValueError(f"its schema is {fields['schema']}; upgrade streamdet to read it")
    if kind not in TYPES:
        # A line with a cover's fields is a cover with its type misspelt, and dropping it would leave someone showing.
        if strict or fields.keys() >= {"box", "start", "end"}:
            nearest = difflib.get_close_matches(kind.lower(), TYPES, 1, 0.0)[0]
            raise ValueError(f"there is no type {kind!r}; the nearest is {nearest!r}")
        return fields, None
    if kind == "cover":
        from streamdet.source import parse_time

        fields |= {key: parse_time(str(fields[key])) for key in ("start", "end") if key in fields}
    try:
        event = msgspec.convert(fields, TYPES[kind])
    except msgspec.ValidationError:
        fields, event = _tidied(fields)
    if isinstance(event, Cover) and event.end < event.start:
        raise ValueError("the cover ends before it starts")
    return fields, event


def _tidied(fields: EventDict) -> tuple[EventDict, Event]:
    """An event with what hand-editing leaves: a detection that is only a box, or 12.0 or "12" for 12."""
    if isinstance(fields.get("detections"), list):
        defaults = {"track": 0, "label": "object", "score": 1.0}
        fields["detections"] = [defaults | one if isinstance(one, dict) else one for one in fields["detections"]]
    try:
        event = msgspec.convert(fields, TYPES[fields["type"]], strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from None
    return fields | {key: value for key, value in to_dict(event).items() if key in fields}, event


def _is_unfinished(line: str) -> bool:
    """Whether a line is the beginning of an event that streamdet wrote."""
    return line.count("{") > line.count("}") and '"cover"' not in line
