"""Embedding the face tracks of saved events, from their video."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from streamdet.destination import AnyPath
from streamdet.events import Detection, Event, Start
from streamdet.identity.embedder import Embedder
from streamdet.identity.views import Track, all_views, cheap_views, read_tracks
from streamdet.source import format_time
from streamdet.source.keyframes import keyframe_times
from streamdet.video.replay import frames_at, open_video, wrong_video

_FREE_PIXELS = 20e6  # decoded for a track at no charge: 0.7 s of 720p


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
    free = _FREE_PIXELS / (info.width * info.height * info.fps)
    wanted: defaultdict[float, list[Detection]] = defaultdict(list)
    for views in (cheap_views(tracks, keyframes, free) if keyframes else all_views(tracks)).values():
        for view in views:
            wanted[view.time].append(view.detection)

    found = defaultdict(list)
    if wanted:
        with open_video(start, video, at=list(wanted)) as source:
            for time, frame in frames_at(source, wanted):
                faces, rgb = wanted.pop(time), frame.rgb()
                for face, vector in zip(faces, embedder.embed_all(rgb, faces), strict=True):
                    found[face.track].append(vector)
            if wanted:
                raise wrong_video(source, source.problem or f"it has no frame at {format_time(min(wanted))}")
    return tracks, {key: np.array(vectors) for key, vectors in found.items()}


def pooled(views: np.ndarray) -> np.ndarray:
    """One embedding for several of the same face: their mean, in which the longer count for more."""
    return np.average(views, axis=0, weights=np.square(views).sum(1) ** 2 + 1e-9).astype(np.float32)
