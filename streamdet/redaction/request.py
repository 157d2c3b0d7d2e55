"""What a redaction is asked to do, beyond the settings that it shares with `detect`. Flags and keywords meet here."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Any

import msgspec

from streamdet.destination import AnyPath
from streamdet.errors import StreamdetError
from streamdet.events import Cover as AddedBox
from streamdet.events.structs import Covering
from streamdet.source import parse_time

Who = int | AnyPath | Iterable[int | AnyPath]
"""Track ids, and photos of people. One text may list several, with commas."""
Spans = str | Iterable[str | tuple[float | str, float | str]]
Boxes = str | Iterable[str | dict[str, Any]]

_FOREVER = 1e9  # seconds


@dataclass(frozen=True)
class People:
    """Those whom an option names."""

    ids: frozenset[int]
    photos: tuple[Path, ...]

    def __bool__(self) -> bool:
        return bool(self.ids or self.photos)


class Request:
    """The keywords of `redact`, checked."""

    def __init__(
        self,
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
    ) -> None:
        self.saved, self.matte = (None if path is None else os.path.expanduser(path) for path in (saved, matte))  # noqa: PTH111
        self._look = {"style": style, "shape": shape, "padding": padding}
        self.covering(Covering())
        self.keep, self.only, self.also = _people("--keep", keep), _people("--only", only), _people("--also", also)
        self.spans = [_span(each) for value in _listed(during) for each in _split(value)]
        self.boxes = [_box(value) for value in _listed(boxes)]
        if self.also.photos:
            raise StreamdetError(f"--also takes track ids, as in 3,7, and not {self.also.photos[0]}")
        if self.keep and self.only:
            raise StreamdetError("--only leaves everyone else visible, so it cannot go with --keep")
        if both := self.keep.ids & self.also.ids:
            raise StreamdetError(f"track {min(both)} is named by both --keep and --also")
        for name, people in (("--keep", self.keep), ("--only", self.only), ("--also", self.also)):
            if people.ids and not self.saved:
                raise StreamdetError(f"{name} needs --from, since ids belong to one run; save them with --events first")

    def covering(self, base: Covering) -> Covering:
        """`base`, with what was asked for in place of its own."""
        given = {name: value for name, value in self._look.items() if value is not None}
        try:
            return msgspec.convert(msgspec.structs.asdict(base) | given, Covering, strict=False)
        except msgspec.ValidationError as error:
            cause, _, name = str(error).partition(" - at `$.")
            raise StreamdetError(f"{name.rstrip('`')}: {cause}") from None


def _listed(values: Any) -> list[Any]:
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str | dict) else [values]


def _split(value: Any) -> list[Any]:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else [value]


def _people(option: str, who: Who) -> People:
    named = [each for value in _listed(who) for each in _words(option, value)]
    photos = tuple(each for each in named if isinstance(each, Path))
    for photo in photos:
        if not os.path.exists(photo):  # noqa: PTH110 - Path's raises on a name that is too long
            raise StreamdetError(f"{option} takes track ids, as in 3,7, or photos, but there is no file {photo}")
    return People(frozenset(each for each in named if isinstance(each, int)), photos)


def _words(option: str, value: Any) -> Iterator[int | Path]:
    """A number is always an id. A name that exists is one photo, even if it has a comma."""
    text = os.path.expanduser(str(value))  # noqa: PTH111 - Path's raises on a name such as ~draft.jpg
    if not text.strip(", "):
        raise StreamdetError(f"{option} is empty: give track ids, as in 3,7")
    if isinstance(value, os.PathLike):
        yield Path(text)
    elif re.fullmatch(r"(#?\d{1,15}(?!\d)|[,\s])+", text):
        yield from map(int, re.findall(r"\d+", text))
    elif "," in text and not os.path.exists(text):  # noqa: PTH110
        yield from (each for part in filter(None, _split(text)) for each in _words(option, part))
    else:
        yield Path(text)


def _span(value: Any, *, instant: bool = False) -> tuple[float, float]:
    ends = [str(end).strip() for end in (re.split("[-–]", value) if isinstance(value, str) else _listed(value))]
    if len(ends) != 2 or not any(ends):
        raise StreamdetError(f"{value!r} is not a span: give START-END, as in 10-25.5 or 1:00-1:30")
    start, end = parse_time(ends[0] or "0"), inf if ends[1] in ("", "inf", "None") else parse_time(ends[1])
    if end < start or (end == start and not instant):
        raise StreamdetError(f"the span {value} does not end after it starts")
    return start, end


def _box(value: str | dict[str, Any]) -> AddedBox:
    """From X,Y,W,H[:X,Y,W,H][@START-END], or from the fields of a `cover` line."""
    if isinstance(value, dict):
        fields, span = value, (value.get("start", 0), value.get("end"))
    else:
        places, timed, times = str(value).partition("@")
        fields = dict(zip(("box", "end_box"), map(_split, places.split(":", 1)), strict=False))
        span = times if timed else (0, None)  # type: ignore[assignment]
    start, end = _span(span, instant=True)
    if fields.get("end_box") and end == inf:
        raise StreamdetError(f"the box {value} moves, so it needs a time to end at")
    try:
        return msgspec.convert(fields | {"start": start, "end": min(end, _FOREVER)}, AddedBox, strict=False)
    except msgspec.ValidationError as error:
        raise StreamdetError(f"{value} is not a box: give X,Y,WIDTH,HEIGHT@START-END ({error})") from None
