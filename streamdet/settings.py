"""What a run is asked to do. Each setting has one name, in the YAML file, as a keyword and (with hyphens) as a flag."""

import difflib
import math
import os
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import yaml

from streamdet.errors import StreamdetError
from streamdet.source import TIMEOUT, hide_passwords, parse_time
from streamdet.tracks.settings import Line, TrackSettings, Zone

MAX_WORKERS = 64
MAX_CONFIG_BYTES = 1 << 20

SEARCH = ("model", "min_size", "threshold", "full_scan", "thorough", "turned", "tracks", "zones", "lines")
"""The settings of the search and of tracking."""

_Pixels = Annotated[float, msgspec.Meta(gt=0, le=100_000)]
_Rate = Annotated[float, msgspec.Meta(gt=0, le=1000)]
_Score = Annotated[float, msgspec.Meta(ge=0, le=1)]
_TIMES = ("start", "end", "every")
_PATHS = ("events", "output", "snapshots", "ca_file")
_TEXTS = ("source", "model", "name", "directions", "camera_size", "camera_format", *_PATHS)


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Times are in seconds. None leaves the choice to the model, the source or the machine."""

    source: str | None = None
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
    output: str | None = None
    quality: Annotated[int, msgspec.Meta(ge=1, le=100)] | None = None
    mute: bool = False
    work_map: bool = False
    preview: bool = False
    preview_port: Annotated[int, msgspec.Meta(ge=0, le=65535)] = 0
    overwrite: bool = False
    quiet: bool = False

    def __post_init__(self) -> None:
        if not all(0 <= (getattr(self, name) or 0) < math.inf for name in _TIMES):
            raise ValueError("start, end and every must be times from 0 up")
        if self.every == 0:
            raise ValueError("every must be more than 0 seconds")
        if self.end is not None and self.end <= (self.start or 0):
            raise ValueError(f"end ({self.end:g} s) must come after start ({self.start or 0:g} s)")


def load_settings(
    config: str | os.PathLike[str] | None = None, *, defaults: dict[str, Any] | None = None, **given: Any
) -> Settings:
    """Settings from `defaults`, then the YAML file `config`, then those of `given` that are not None."""
    layers = [defaults or {}]
    if config is not None:
        try:
            saved = _read(Path(config).expanduser())
            _convert(saved)
        except StreamdetError as error:
            raise StreamdetError(hide_passwords(f"config {config}: {error}")) from None
        layers.append(saved)
    return _convert(*layers, given)


def _convert(*layers: dict[str, Any]) -> Settings:
    for name in chain(*layers):
        if name not in Settings.__struct_fields__:
            alike = difflib.get_close_matches(name.lower(), Settings.__struct_fields__, 1)
            raise StreamdetError(f"unknown setting `{name}`" + (f"; did you mean `{alike[0]}`?" if alike else ""))
    fields = {name: value for layer in layers for name, value in layer.items() if value is not None}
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


class _Loader(yaml.SafeLoader):
    """Leaves numbers as text for `_with_numbers`, since YAML 1.1 takes 010 for 8 and 1e-2 for a word."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":bool", ":null"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):  # nested ones unfold to any size
            raise yaml.MarkedYAMLError(problem="aliases are not read", problem_mark=self.peek_event().start_mark)
        return super().compose_node(parent, index)

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        mapping, seen = super().construct_mapping(node, deep), set()
        for key, _ in node.value:
            if (name := key.value.replace("-", "_")) in seen:
                raise yaml.MarkedYAMLError(problem=f"`{key.value}` is given twice", problem_mark=key.start_mark)
            seen.add(name)
        return mapping


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            text = file.read(MAX_CONFIG_BYTES + 1)
        if len(text) > MAX_CONFIG_BYTES:
            raise StreamdetError(f"it is larger than {MAX_CONFIG_BYTES >> 20} MB")
        fields = yaml.load(text, _Loader)
    except OSError as error:
        raise StreamdetError(error.strerror or str(error)) from None
    except yaml.MarkedYAMLError as error:  # its own text quotes the line, which may hold a password
        mark = error.problem_mark or error.context_mark
        raise StreamdetError(f"line {mark.line + 1 if mark else 1}: {error.problem}") from None
    except (yaml.YAMLError, RecursionError, ValueError):
        raise StreamdetError("it is not YAML text; save it as UTF-8") from None
    if not isinstance(fields, dict | None):
        raise StreamdetError("it must be lines of `name: value`, with a space after the colon")
    return {str(name).replace("-", "_"): value for name, value in (fields or {}).items()}
