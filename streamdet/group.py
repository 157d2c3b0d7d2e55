"""A whole run of `group`: from event files to the same files with an `identity` on each face."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from tqdm import tqdm

from streamdet.batch.index import INDEX, check_index, write_index
from streamdet.destination import AnyPath, atomic, check_outputs, writing
from streamdet.errors import StreamdetError
from streamdet.events import EventDict, encode, find_video, read_events, read_run, sources_in
from streamdet.identity.embedder import Embedder
from streamdet.identity.people import Appearance, Person, find_people
from streamdet.identity.photos import read_known
from streamdet.identity.tracks import embed_tracks, pooled
from streamdet.runtime.cores import usable_cores


@dataclass
class Grouping:
    """What `group` found."""

    people: list[Person]
    """By falling screen time."""
    problems: list[str] = field(default_factory=list)
    """Why event files were left out."""


def group(
    events: Sequence[AnyPath],
    output: AnyPath,
    *,
    known: AnyPath | None = None,
    source: AnyPath | None = None,
    overwrite: bool = False,
    progress: bool = False,
) -> Grouping:
    """Group the faces of event files, or of folders of them. Of several, one that is bad is left out."""
    targets, folder = _targets([Path(path) for path in events], output)
    if source and len(targets) > 1:
        raise StreamdetError("--source names the video of one event file, but there are several")
    indexed = folder and any(Path(path, INDEX).is_file() for path in events)
    if not folder or folder.exists():
        check_outputs(targets.values(), inputs=[*targets, source], overwrite=overwrite)
    if folder and indexed and folder.exists():
        check_index(folder / INDEX, overwrite=overwrite)
    if folder:
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
    embedder = Embedder()
    names = read_known(embedder, known) if known else {}

    appearances, problems = [], []
    pool = ThreadPoolExecutor(usable_cores())
    try:
        jobs = {path: pool.submit(_appearances, embedder, path, source) for path in targets}
        for path, job in tqdm(jobs.items(), unit="file", leave=False, disable=None if progress else True):
            try:
                appearances += job.result()
            except StreamdetError as error:
                if len(jobs) == 1:
                    raise
                problems.append(f"{path} is left out: {error}")
                del targets[path]
    finally:
        pool.shutdown(cancel_futures=True)
    people = find_people(appearances, embedder.model.header.thresholds, names)

    identities: defaultdict[Path, dict[tuple[str, int], str]] = defaultdict(dict)
    for person in people:
        for one in person.appearances:
            identities[one.events][one.source, one.track] = person.identity
    for path, target in targets.items():
        with atomic(target) as partial, partial.open("wb") as file:
            file.writelines(map(encode, _labelled(read_events(path, video=source), identities[path])))
    if folder and indexed:
        write_index(folder / INDEX, [])
    return Grouping(people, problems)


def _targets(paths: list[Path], output: AnyPath) -> tuple[dict[Path, Path], Path | None]:
    """Where each event file is written, and the folder if the output is one."""
    files: dict[str, Path] = {}
    for path in paths:
        if not path.is_dir() and not path.is_file():
            piped = str(path) == "-" or path.exists()
            raise StreamdetError(f"{path}: {'events are read twice, so give a file' if piped else 'no such file'}")
        inside = sorted(path.glob("[!.]*.jsonl")) if path.is_dir() else [path]
        if not inside:
            raise StreamdetError(f"{path}: there are no event files (.jsonl) in it")
        files |= {os.path.realpath(file): file for file in inside}
    target = Path(output)
    if len(paths) == 1 and paths[0].is_file() and not target.is_dir() and not os.fspath(output).endswith(("/", os.sep)):
        return {paths[0]: target}, None
    if target.is_file() or (target.suffix.lower() in (".jsonl", ".json") and not target.is_dir()):
        raise StreamdetError(f"{target}: each event file is written apart, so -o must name a folder")
    name, count = Counter(file.name for file in files.values()).most_common(1)[0]
    if count > 1:
        raise StreamdetError(f"{count} event files are named {name}, and one folder cannot hold them; rename them")
    return {file: target / file.name for file in files.values()}, target


def _appearances(embedder: Embedder, path: Path, video: AnyPath | None) -> list[Appearance]:
    found, names = [], sources_in(path)
    if video and len(names) > 1:
        raise StreamdetError(f"--source names one video, but {path} holds the events of several")
    for name in names:
        start, events = read_run(path, video=video, source=name)
        tracks, views = embed_tracks(embedder, start, events, video or find_video(start, path))
        found += [
            Appearance(path, name, key, one.screen_time, one.together, pooled(views[key]) if key in views else None)
            for key, one in tracks.items()
        ]
    return found


def _labelled(events: Iterator[EventDict], identities: dict[tuple[str, int], str]) -> Iterator[EventDict]:
    first = ""
    for event in events:
        first = first or event["source"]
        for one in [event] if event["type"] in ("enter", "exit") else event.get("detections", ()):
            if identity := identities.get((event.get("source") or first, one["track"])):
                one["identity"] = identity
        yield event
