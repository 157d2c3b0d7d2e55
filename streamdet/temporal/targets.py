"""What is searched for: each model, with the settings that apply to it."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from streamdet.catalogue import Header, find_model, read_header
from streamdet.errors import StreamdetError
from streamdet.settings import Settings


class Target(NamedTuple):
    """One model in a run."""

    model: str  # as the user named it
    name: str  # as it names itself
    label: str
    min_size: float
    threshold: float
    scanned: bool  # whether every frame is searched in full
    followed: bool  # see Note [Search in time]


def targets_of(settings: Settings, *, separate: bool = False) -> list[Target]:
    """A setting given as one number applies to every model. One given by label leaves the others their defaults.

    `separate` says that the frames are unrelated pictures.
    """
    targets: dict[str, Target] = {}
    for model in dict.fromkeys(settings.model):
        header = _header(*file_of(model))
        label = header.label
        if label in targets:
            raise StreamdetError(f"the models {targets[label].model} and {model} both find `{label}`; choose one")
        scanned = separate or settings.full_scan or settings.every is not None or not header.can_follow
        targets[label] = Target(
            model,
            header.name,
            label,
            _chosen(settings.min_size, label, header.min_size),
            _chosen(settings.threshold, label, header.threshold),
            scanned,
            not scanned or (settings.thorough and header.can_follow and not separate),
        )
    for name, value in (("min_size", settings.min_size), ("threshold", settings.threshold)):
        for label in value if isinstance(value, dict) else ():
            if label not in targets:
                raise StreamdetError(f"{name} is given for `{label}`, but the models find only {', '.join(targets)}")
    return list(targets.values())


def file_of(model: str) -> tuple[Path, tuple[int, ...]]:
    """A model's file, and what changes when that is replaced."""
    file = find_model(model).absolute()
    status = file.stat()
    return file, (status.st_ino, status.st_size, status.st_mtime_ns)


@lru_cache(16)
def _header(file: Path, version: tuple[int, ...]) -> Header:
    return read_header(file)


def _chosen(setting: float | dict[str, float] | None, label: str, default: float) -> float:
    value = setting.get(label) if isinstance(setting, dict) else setting
    return default if value is None else value
