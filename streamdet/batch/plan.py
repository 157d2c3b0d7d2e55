"""Which videos a batch covers, where each one's events go, and what makes a result current."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import msgspec

from streamdet.batch.index import Outcome
from streamdet.catalogue import find_model
from streamdet.destination import AnyPath
from streamdet.errors import StreamdetError
from streamdet.settings import SEARCH, Settings
from streamdet.source import public_name
from streamdet.temporal.targets import targets_of

VIDEO_SUFFIXES = frozenset(
    f".{suffix}"
    for family in (
        "mp4 m4v mov qt 3gp 3g2 f4v mkv webm avi divx wmv asf flv ogv ogm rm rmvb gif",
        "mpg mpeg mpe m1v m2v m2p vob mod tod ts m2t m2ts mts wtv mxf gxf lxf dv dav nut",
        "h264 264 h265 265 hevc ivf obu y4m mjpg mjpeg",
    )
    for suffix in family.split()
)
"""What counts as a video in a folder. A file that is named outright is tried whatever its name."""

_APPLY = (*SEARCH, "start", "end", "every", "rotate", "appearances")
_LONGEST_STEM = 160  # bytes


class Task(NamedTuple):
    """One video's work. Paths are absolute, and mean the same on every machine of a cluster."""

    source: Path
    size: int
    events: Path
    key: str  # changes with the source, the settings, the models and the release
    settings: Settings

    def failed(self, why: object) -> Outcome:
        """The outcome if it gave no event file. Its problem names the video."""
        name = public_name(self.source)
        return Outcome(name, "failed", problem=str(why) if name in str(why) else f"{name}: {why}")


def plan(paths: Iterable[AnyPath], out: Path, settings: Settings) -> tuple[list[Task], list[Outcome]]:
    """A task for each video, once however often it is named, and an outcome for each path that cannot be read."""
    targets = targets_of(settings)
    files = [find_model(target.model) for target in targets]
    models = [
        str(file.absolute()) if Path(target.model).expanduser().name == file.name else target.model
        for target, file in zip(targets, files, strict=True)
    ]
    chosen = {name: getattr(settings, name) for name in _APPLY if name != "model"}
    own = Settings(model=tuple(models), **chosen)
    meant = chosen | {"min_size": [float(t.min_size) for t in targets], "threshold": [t.threshold for t in targets]}
    common = _digest(version("streamdet").encode(), msgspec.json.encode(meant), *(file.read_bytes() for file in files))
    tasks: dict[Path, Task] = {}
    refused: list[Outcome] = []

    def refuse(path: AnyPath, why: object) -> None:
        name = public_name(path)
        refused.append(Outcome(name, "failed", problem=f"cannot read {name}: {why}"))

    for path in paths:
        for video in _videos(path, lambda error: refuse(error.filename, error.strerror)):
            try:
                status = os.stat(video)  # noqa: PTH116 - a Path would mangle a URL, and so its password's hiding
            except OSError as error:
                refuse(video, error.strerror)
                continue
            if not stat.S_ISREG(status.st_mode):
                refuse(video, "it is not a file")
                continue
            source = Path(video).resolve()
            stem = os.fsencode(Path(source).stem.lstrip("."))[:_LONGEST_STEM].decode(errors="ignore")
            events = out / f"{stem}-{_digest(os.fsencode(source))[:10]}.jsonl"
            key = _digest(f"{common} {status.st_size} {status.st_mtime_ns}".encode())
            tasks[source] = Task(source, status.st_size, events, key, own)
    if not tasks and not refused:
        raise StreamdetError("there are no videos there; to search a file with an unusual extension, name it")
    return list(tasks.values()), refused


def _videos(path: AnyPath, on_error: Callable[[OSError], None]) -> Iterator[AnyPath]:
    """The path, or the videos below it if it is a folder. Links are followed, and hidden names passed over."""
    if not os.path.isdir(path):  # noqa: PTH112 - Path's raises on a folder that may not be entered
        yield path
        return
    seen = set()
    for folder, folders, names in os.walk(path, onerror=on_error, followlinks=True):
        real = Path(folder).resolve()
        folders[:] = sorted(name for name in folders if not name.startswith(".") and real not in seen)
        seen.add(real)
        videos = (name for name in names if not name.startswith(".") and Path(name).suffix.lower() in VIDEO_SUFFIXES)
        yield from (Path(folder, name) for name in sorted(videos))


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:24]
