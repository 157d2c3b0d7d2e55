"""What a run is asked to do. Each setting has one name, in the YAML file, as a keyword and (with hyphens) as a flag."""

import difflib
import math
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from streamdet.errors import StreamdetError
from streamdet.source import TIMEOUT, hide_passwords, parse_time, public_name
from streamdet.tracks.settings import Line, TrackSettings, Zone

MAX_WORKERS = 64
MAX_SOURCES = 256

SEARCH = ("model", "min_size", "threshold", "full_scan", "thorough", "turned", "tracks", "zones", "lines")
"""The settings of the search and of tracking."""
RUN_WIDE = (
    *("sources", "workers", "events", "appearances", "keep_days", "keep_gb", "overwrite", "quiet"),
    *("preview", "preview_host", "preview_port", "preview_key"),
)
"""The settings that one of several sources cannot have for itself."""

_Fields = dict[str, Any]
_Pixels = Annotated[float, msgspec.Meta(gt=0, le=100_000)]
_Rate = Annotated[float, msgspec.Meta(gt=0, le=1000)]
_Score = Annotated[float, msgspec.Meta(ge=0, le=1)]
_Margin = Annotated[float, msgspec.Meta(ge=0, le=60)]
_Limit = Annotated[float, msgspec.Meta(gt=0, le=1e6)]
_TIMES = ("start", "end", "every")
_PATHS = ("events", "output", "snapshots", "clips", "ca_file")
_TEXTS = (
    "source",
    "model",
    "name",
    "directions",
    "camera_size",
    "camera_format",
    "preview_host",
    "preview_key",
    *_PATHS,
)


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Times are in seconds. None leaves the choice to the model, the source or the machine."""

    source: str | None = None
    sources: "dict[str, Settings]" = {}  # in place of `source`: each one's name, and all its settings
    start: float | None = None
    end: float | None = None
    every: float | None = None
    timeout: Annotated[float, msgspec.Meta(gt=0, le=3600)] = TIMEOUT  # a live source that is silent so long is lost
    reconnect: Annotated[float, msgspec.Meta(ge=0)] = math.inf  # and is then tried again for so long
    rotate: Literal[0, 90, 180, 270] = 0  # degrees clockwise
    fps: _Rate | None = None  # of arrays, or of numbered images
    ca_file: str | None = None
    camera_size: str | None = None
    camera_rate: _Rate | None = None
    camera_format: str | None = None

    model: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)] = ("face",)
    min_size: _Pixels | dict[str, _Pixels] | None = None  # for every model, or by label
    threshold: _Score | dict[str, _Score] | None = None
    full_scan: bool = False
    thorough: bool = False  # see Search
    turned: bool = False  # see TurnedSearch
    workers: Annotated[int, msgspec.Meta(ge=0, le=MAX_WORKERS)] | None = None  # with 0, the caller's thread searches
    tracks: TrackSettings = msgspec.field(default_factory=TrackSettings)
    zones: tuple[Zone, ...] = ()
    lines: tuple[Line, ...] = ()

    events: str | None = None
    appearances: bool = False  # only the events in BRIEF
    snapshots: str | None = None
    clips: str | None = None
    clip_before: _Margin = 5.0
    clip_after: _Margin = 5.0
    keep_days: _Limit | None = None
    keep_gb: _Limit | None = None
    output: str | None = None
    quality: Annotated[int, msgspec.Meta(ge=1, le=100)] | None = None
    mute: bool = False
    work_map: bool = False
    preview: bool = False
    preview_host: Annotated[str, msgspec.Meta(min_length=1)] = "127.0.0.1"
    preview_port: Annotated[int, msgspec.Meta(ge=0, le=65535)] = 0
    preview_key: str | None = None
    overwrite: bool = False
    quiet: bool = False

    def __post_init__(self) -> None:
        if not all(0 <= (getattr(self, name) or 0) < math.inf for name in _TIMES):
            raise ValueError("start, end and every must be times from 0 up")
        if self.every == 0:
            raise ValueError("every must be more than 0 seconds")
        if self.end is not None and self.end <= (self.start or 0):
            raise ValueError(f"end ({self.end:g} s) must come after start ({self.start or 0:g} s)")
        if self.preview_key is not None and not re.fullmatch(r"[A-Za-z0-9_-]{8,200}", self.preview_key):
            raise ValueError("preview_key must be 8 or more letters, digits, hyphens or underscores")


def load_settings(
    config: str | os.PathLike[str] | None = None, *, defaults: dict[str, Any] | None = None, **given: Any
) -> Settings:
    """Settings from `defaults`, then the YAML file `config`, then those of `given` that are not None.

    Sources that are given replace the file's. One that is the name of a source in the file stands for that.
    """
    below, saved = defaults or {}, dict[str, _Fields]()
    if config is not None:
        from streamdet.config import read_config  # YAML is slow to import

        try:
            fields, saved = _split(read_config(Path(config).expanduser()))
            _resolve(fields, saved, {})
        except StreamdetError as error:
            raise StreamdetError(hide_passwords(f"config {config}: {error}")) from None
        below = below | fields
    above, named = _split(given, saved)
    return _resolve(below, named or ({} if "source" in above else saved), above)


def _split(layer: _Fields, saved: Mapping[str, _Fields] = {}) -> tuple[_Fields, dict[str, _Fields]]:
    """The fields that are set, and apart from them those of any several sources, by name."""
    fields = {name: value for name, value in _known(layer).items() if value is not None}
    if "source" in fields and "sources" in fields:
        raise StreamdetError("give either `source` or `sources`, not both")
    source = fields.get("source")
    if isinstance(source, list | tuple | Mapping) or (isinstance(source, str) and source in saved):
        fields["sources"] = fields.pop("source")
    if (listed := fields.pop("sources", None)) is None:
        return fields, {}
    if isinstance(listed, Mapping):
        entries = list(listed.items())
    else:
        entries = [(None, each) for each in (listed if isinstance(listed, list | tuple) else [listed])]
    if not 0 < len(entries) <= MAX_SOURCES:
        raise StreamdetError(f"a run takes from 1 to {MAX_SOURCES} sources, not {len(entries)}; for more, use `batch`")
    sources: dict[str, _Fields] = {}
    for number, (name, entry) in enumerate(entries, 1):
        if name is None and isinstance(entry, str) and entry in saved:
            name, entry = entry, saved[entry]
        if str(name).replace("-", "_") in Settings.__struct_fields__ and not isinstance(entry, Mapping):
            raise StreamdetError(f"`{name}` is a setting, but stands among the sources' names; indent it under one")
        own = dict(entry) if isinstance(entry, Mapping) else {"source": entry}
        name = own.pop("name", None) if name is None else name
        if not (name is None or (isinstance(name, str) and name.strip() and name.isprintable())):
            raise StreamdetError(f"source {number}: its name must be a line of text; put one such as no or 1 in quotes")
        with _about(name or f"source {number}"):
            own = _known(own)
            if shared := [key for key in own if key in RUN_WIDE]:
                raise StreamdetError(f"`{shared[0]}` is set for the whole run, so it goes outside `sources`")
            if not isinstance(own.get("source"), str | int | os.PathLike) or isinstance(own["source"], bool):
                raise StreamdetError("it needs a `source`, such as a URL, indented under its name")
        if own["source"] == "-" and any(each["source"] == "-" for each in sources.values()):
            raise StreamdetError("standard input can be only one of the sources")
        if name in sources:
            raise StreamdetError(f"two sources are named {public_name(name)}")
        name = public_name(own["source"]) if name is None else hide_passwords(name)
        sources[f"{name}#{number}" if name in sources else name] = own
    return fields, sources


def _known(layer: Mapping[Any, Any]) -> _Fields:
    fields = {str(name).replace("-", "_"): value for name, value in layer.items()}
    for name in fields:
        if name not in Settings.__struct_fields__:
            alike = difflib.get_close_matches(name.lower(), Settings.__struct_fields__, 1)
            raise StreamdetError(f"unknown setting `{name}`" + (f"; did you mean `{alike[0]}`?" if alike else ""))
    return fields


def _resolve(below: _Fields, sources: dict[str, _Fields], above: _Fields) -> Settings:
    """A source's own fields go between `below` and `above`. One that is None there has its default."""
    settings, each = _convert(below | above), {}
    for name, own in sources.items():
        with _about(name):
            each[name] = _convert({key: value for key, value in (below | own | above).items() if value is not None})
    return msgspec.structs.replace(settings, source=None, sources=each) if each else settings


@contextmanager
def _about(source: str) -> Iterator[None]:
    try:
        yield
    except StreamdetError as error:
        raise StreamdetError(hide_passwords(f"{source}: {error}")) from None


def _convert(fields: _Fields) -> Settings:
    fields = _with_numbers(msgspec.to_builtins(fields, enc_hook=_plain))
    if isinstance(fields.get("model"), str):
        fields["model"] = [fields["model"]]
    if isinstance(fields.get("source"), int):  # a camera
        fields["source"] = str(fields["source"])
    for name in _PATHS:
        if isinstance(fields.get(name), str):
            if not fields[name].strip():
                raise StreamdetError(f"{name}: the name is empty")
            fields[name] = os.path.expanduser(fields[name])  # noqa: PTH111 - Path's raises on a name such as ~draft.mp4
    if fields.get("events") == "-":
        fields["events"] = None
    for name in _TIMES:
        if isinstance(fields.get(name), str):
            try:
                fields[name] = parse_time(fields[name])
            except StreamdetError as error:
                raise StreamdetError(f"{name}: {error}") from None
    try:
        return msgspec.convert(fields, Settings, strict=False)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at `$.")
        cause = re.sub(r"`(float|int)( \| null)?`, got `str`", "a plain number", cause)
        raise StreamdetError(f"{place.rstrip('`')}: {cause}" if place else cause) from None


def _with_numbers(value: Any) -> Any:
    """Read numbers as Python does, such as .5 and 024, wherever text is not wanted."""
    if isinstance(value, dict):
        return {key: each if key in _TEXTS else _with_numbers(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_with_numbers(each) for each in value]
    for number in (int, float) if isinstance(value, str) else ():
        with suppress(ValueError):
            return number(value.replace(".inf", "inf"))
    return value


def _plain(value: Any) -> Any:
    """Paths and NumPy's numbers, as text and Python's."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
