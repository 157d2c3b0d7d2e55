"""Embedding the face tracks of saved events, from their video."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from streamdet.destination import AnyPath
from streamdet.events import Detection, Event, Start
from streamdet.identity.embedder import Embedder
from streamdet.identity.views import Track, all_views, cheap_views, read_tracks
from streamdet.source import format_time
from streamdet.source.keyframes import keyframe_times
from streamdet.video.replay import frames_at, open_video, wrong_video

_BATCH = 64  # faces embedded at once, since decoding drives the network's weights out of the processor's cache


def embed_tracks(
    embedder: Embedder, start: Start, events: Iterable[Event], video: AnyPath, *, thorough: bool = False
) -> tuple[dict[int, Track], dict[int, np.ndarray]]:
    """The face tracks, and the embeddings (views, size) of those that are large enough.

    The views are a few that are cheap to decode or, if `thorough`, many along the whole track.
    """
    with open_video(start, video, threads=1) as source:
        info = source.info
    keyframes = [] if thorough else keyframe_times(video, info.origin)
    tracks = read_tracks(events, start.every or 1 / info.fps, keyframes)
    wanted: defaultdict[float, list[Detection]] = defaultdict(list)
    for views in (cheap_views(tracks, keyframes) if keyframes else all_views(tracks)).values():
        for view in views:
            wanted[view.time].append(view.detection)

    def crops() -> Iterator[tuple[int, np.ndarray]]:
        with open_video(start, video, at=list(wanted)) as source:
            for time, frame in frames_at(source, wanted):
                faces = wanted.pop(time)
                yield from zip((face.track or 0 for face in faces), embedder.crops(frame.rgb(), faces), strict=True)
            if wanted:
                raise wrong_video(source, source.problem or f"it has no frame at {format_time(min(wanted))}")

    found, coming = defaultdict(list), crops() if wanted else iter(())
    while batch := list(islice(coming, _BATCH)):
        for (key, _), vector in zip(batch, embedder.model.embed([crop for _, crop in batch]), strict=True):
            found[key].append(vector)
    return tracks, {key: np.array(vectors) for key, vectors in found.items()}


def pooled(views: np.ndarray) -> np.ndarray:
    """One embedding for several of the same face: their mean, in which the longer count for more."""
    return np.average(views, axis=0, weights=np.square(views).sum(1) ** 2 + 1e-9).astype(np.float32)
