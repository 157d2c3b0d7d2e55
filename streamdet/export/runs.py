"""The runs that an export is made from: each one source's events, out of files and folders."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from streamdet.destination import AnyPath
from streamdet.errors import StreamdetError
from streamdet.events import Event, FrameEvent, Start, read_run, sources_in


class Run(NamedTuple):
    """`events` follow `start`, and can be read once. `name` is for an output file, and no other run has it."""

    start: Start
    events: Iterator[Event]
    path: Path
    name: str


class Runs:
    """The runs in event files and in folders of them, each opened in its turn. With `labels`, no other is kept."""

    def __init__(self, given: Iterable[AnyPath], labels: Collection[str] = (), video: AnyPath | None = None) -> None:
        given = [Path(path) for path in given]
        self.paths = list({path.resolve(): path for each in given for path in _event_files(each)}.values())
        self._runs = [(path, source) for path in self.paths for source in _sources(path)]
        self.several = len(self._runs) > 1 or any(path.is_dir() for path in given)
        if video and len(self._runs) > 1:
            raise StreamdetError("--source names one video, but these events are of several")
        self.names = _names(self._runs)
        self._labels, self._video = labels, video
        self._found: set[str] = set()

    def __iter__(self) -> Iterator[Run]:
        for name, (path, source) in zip(self.names, self._runs, strict=True):
            start, events = read_run(path, video=self._video, source=source)
            yield Run(start, self._only(events, name == self.names[-1]) if self._labels else events, path, name)

    def _only(self, events: Iterable[Event], last: bool) -> Iterator[Event]:
        for event in events:
            if isinstance(event, FrameEvent):
                self._found.update(one.label for one in event.detections)
                event.detections = [one for one in event.detections if one.label in self._labels]
            yield event
        if last and self._found and self._found.isdisjoint(self._labels):
            wanted, found = " or ".join(self._labels), ", ".join(sorted(self._found))
            raise StreamdetError(f"nothing is labelled {wanted}; the labels are {found}")


def photo_name(start: Start, file: str) -> str:
    """A frame's file, from the folder that the source names."""
    path, source = PureWindowsPath(file), PureWindowsPath(start.source)  # which takes either kind of slash
    folder = next((each for each in (source, *source.parents) if each in path.parents), path.parent)
    return path.relative_to(folder).as_posix()


def plain_name(text: str) -> str:
    """Text as part of a file's name."""
    return re.sub(r"\W+", "_", text)[:40]


def _names(runs: list[tuple[Path, str | None]]) -> list[str]:
    names: dict[str, str] = {}
    for number, (path, source) in enumerate(runs, 1):
        name = path.stem if source is None else f"{path.stem}-{plain_name(source)}"
        while name.casefold() in names:
            name += f"-{number}"
        names[name.casefold()] = name
    return list(names.values())


def _event_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if files := sorted(each for each in path.glob("[!.]*") if each.suffix.lower() == ".jsonl"):
        return files
    raise StreamdetError(f"{path} holds no event files (.jsonl)")


def _sources(path: Path) -> list[str] | list[None]:
    """Listing a file's sources reads all of it. But if it has several, then its second line names one too."""
    if str(path) != "-" and path.is_file():
        with path.open("rb") as file:
            if b'"source"' in b"".join(islice(iter(lambda: file.readline(1 << 16), b""), 1, 2)):
                return names if len(names := sources_in(path)) > 1 else [None]
    return [None]
