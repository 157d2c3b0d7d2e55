"""The user's own photos of people, and finding those people among a video's tracks."""

import logging
import os
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, NamedTuple

import cv2
import numpy as np

from streamdet.destination import AnyPath
from streamdet.detector import Detector
from streamdet.errors import StreamdetError
from streamdet.events import Event, FrameEvent, read_run
from streamdet.identity.embedder import Embedder
from streamdet.identity.tracks import embed_tracks, pooled
from streamdet.identity.views import MIN_HEIGHT
from streamdet.source import format_time, open_source

log = logging.getLogger(__name__)

SURE_RATE, LIKELY_RATE, STRANGER_RATE = 1e-4, 1e-2, 0.1
"""The shares of pairs of different people that match surely, that match at all, and that are not plainly different."""
_CLEAR = 0.7  # the length from which an embedding shows enough to be taken for a stranger's
_SEARCHED = 1280  # a photo is shrunk to this many pixels a side
_NOT_PHOTOS = ("thumbs.db", "desktop.ini", "__macosx")


class Match(NamedTuple):
    """A track that looks like a photo. Only a `sure` one may be uncovered for that."""

    photo: Path
    track: int
    similarity: float
    first_time: float
    last_time: float
    sure: bool

    def __str__(self) -> str:
        verb = "matches" if self.sure else "may match"
        span = f"{format_time(self.first_time)} to {format_time(self.last_time)}"
        return f"{self.photo} {verb} track {self.track}, {span} (similarity {self.similarity:.2f})"


class Photos:
    """Photos of people to look for, given as files or folders. One without exactly one face is a StreamdetError."""

    def __init__(self, paths: Iterable[AnyPath]) -> None:
        self._embedder, detector = Embedder(), Detector()
        self.files = [file for path in paths for file in files_in(Path(path))]
        self._vectors = np.array([embed_photo(self._embedder, detector, file) for file in self.files])

    def match(self, events: AnyPath | BinaryIO, video: AnyPath, *, keeping: bool = False) -> list[Match]:
        """The face tracks that look like one of the photos, in order of id.

        In `keeping` a track, its doubted detections stay covered. So whom they show does not count against it.
        """
        start, rest = read_run(events, video=video)
        tracks, views = embed_tracks(
            self._embedder, start, map(_trusted, rest) if keeping else rest, video, thorough=True
        )
        if small := len(tracks) - len(views):
            log.warning("Tracks whose faces are under %d px were not compared with photos: %d.", MIN_HEIGHT, small)
        sure, likely, stranger = map(self._embedder.threshold, (SURE_RATE, LIKELY_RATE, STRANGER_RATE))
        vectors = {key: pooled(each) for key, each in views.items()}
        scores = {key: self._vectors @ vector for key, vector in vectors.items()}
        matches: dict[int, Match] = {}
        for key in sorted(scores, key=lambda key: -scores[key].max()):
            photo, track = int(scores[key].argmax()), tracks[key]
            each = views[key] @ self._vectors[photo]
            if scores[key][photo] < likely and each.max() < sure:
                continue
            slipped = ((each < stranger) & (np.linalg.norm(views[key], axis=1) > _CLEAR)).any()
            rivals = (matches[other] for other in track.together if other in matches)
            second = any(one.sure and one.photo == self.files[photo] for one in rivals)
            is_sure = bool(scores[key][photo] >= sure and not slipped and not second)
            span = track.first_time, track.last_time
            matches[key] = Match(self.files[photo], key, float(scores[key][photo]), *span, is_sure)
        return [matches[key] for key in sorted(matches)]


def _trusted(event: Event) -> Event:
    if isinstance(event, FrameEvent):
        event.detections = [one for one in event.detections if not one.doubt]
    return event


def read_known(embedder: Embedder, folder: AnyPath) -> dict[str, np.ndarray]:
    """An embedding for each person, who is a file or a subfolder. A photo of no use is named, and passed over."""
    folder, detector = Path(folder).expanduser(), Detector()
    if not folder.is_dir():
        raise StreamdetError(f"{folder}: there is no such folder of photos")
    people: dict[str, list[np.ndarray]] = {}
    for file in files_in(folder):
        top, *below = file.relative_to(folder).parts
        try:
            vector = embed_photo(embedder, detector, file)
        except StreamdetError as error:
            log.warning("Not used: %s", error)
        else:
            people.setdefault(_name(top if below else file.stem), []).append(vector)
    if not people:
        raise StreamdetError(f"{folder}: none of its files is a photo of one face")
    return {name: pooled(np.array(vectors)) for name, vectors in people.items()}


def embed_photo(embedder: Embedder, detector: Detector, path: Path) -> np.ndarray:
    """The embedding of a photo's only face."""
    with open_source(path) as source:
        if not source.info.still:
            raise StreamdetError(f"{path}: it is a video, not a photo")
        rgb = next(source.frames()).rgb()
    if (scale := _SEARCHED / max(rgb.shape)) < 1:
        size = [max(round(side * scale), 1) for side in rgb.shape[1::-1]]
        rgb = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    faces = detector.detect(rgb)
    if len(faces) != 1:
        problem = f"{len(faces)} faces were found in it; crop it to one" if faces else "no face was found in it"
        raise StreamdetError(f"{path}: {problem}")
    return embedder.embed(rgb, faces[0])


def files_in(path: Path) -> list[Path]:
    """A file, or all below a folder but for what systems leave there."""
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in sorted(Path(top, name) for top, _, names in os.walk(path, followlinks=True) for name in names)
        if file.is_file()
        and not any(part.startswith(".") or part.lower() in _NOT_PHOTOS for part in file.relative_to(path).parts)
    ]
    if not files:
        raise StreamdetError(f"{path}: there are no photos in it")
    return files


def _name(file_name: str) -> str:
    """As it would be typed: macOS stores accents apart from their letters, and a name on Linux may not be UTF-8."""
    return unicodedata.normalize("NFC", file_name.encode(errors="replace").decode()).strip() or file_name
