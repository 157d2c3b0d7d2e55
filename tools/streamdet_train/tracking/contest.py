"""Our tracker and ByteTrack, on the same detections."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamdet.events import EventDict
from streamdet.tracks import Observation, Tracker, TrackSettings
from streamdet_train.tracking.scores import Tracks, score

LABEL = "object"


@dataclass(frozen=True)
class Trial:
    """A sequence after detection: each frame's time and observation (under `label`), and the truth."""

    frames: list[tuple[float, Observation]]
    truth: Tracks
    threshold: float
    fps: float
    label: str = LABEL


def tracks_of(events: Iterable[EventDict]) -> Tracks:
    """The boxes of the `frame` events."""
    frames = (event["detections"] for event in events if event["type"] == "frame")
    return [np.array([[one["track"], *one["box"]] for one in frame]).reshape(-1, 5) for frame in frames]


def ours(trial: Trial, *, live: bool = False) -> Tracks:
    """With the default settings. If `live` it never looks ahead, as ByteTrack does not."""
    tracker = Tracker(TrackSettings(), {trial.label: trial.threshold}, live=live)
    events = [event for index, frame in enumerate(trial.frames) for event in tracker.update(index, *frame)]
    return tracks_of(events + tracker.finish())


def bytetrack(trial: Trial, **options: Any) -> Tracks:
    """Roboflow's ByteTrack, from the package `trackers`."""
    from supervision import Detections
    from trackers import ByteTrackTracker

    tracker, result = ByteTrackTracker(frame_rate=trial.fps, **options), []
    for _, observation in trial.frames:
        rows = np.array([row[:5] for row, _ in observation.detections[trial.label]]).reshape(-1, 5)
        found = tracker.update(Detections(np.hstack([rows[:, :2], rows[:, :2] + rows[:, 2:4]]), confidence=rows[:, 4]))
        ids, corners = np.asarray(found.tracker_id), found.xyxy
        result.append(np.column_stack([ids, corners[:, :2], corners[:, 2:] - corners[:, :2]])[ids >= 0])
    return result


def best_bytetrack(trials: Sequence[Trial], min_iou: float = 0.5) -> dict[str, float]:
    """Its best on each measure: with its own defaults, with our threshold, and with our time to be lost as well."""
    alike = dict.fromkeys(("track_activation_threshold", "high_conf_det_threshold"), trials[0].threshold)
    settings: tuple[dict, ...] = ({}, alike, alike | {"lost_track_buffer": round(30 * TrackSettings().lost)})
    each = [score([(t.truth, bytetrack(t, **options)) for t in trials], min_iou) for options in settings]
    return {name: (min if name == "switches" else max)(scores[name] for scores in each) for name in each[0]}


def contest(trials: Sequence[Trial], min_iou: float = 0.5) -> dict[str, dict[str, float]]:
    """The scores of each tracker, over all the trials."""
    return {
        "streamdet": score([(trial.truth, ours(trial)) for trial in trials], min_iou),
        "streamdet, live": score([(trial.truth, ours(trial, live=True)) for trial in trials], min_iou),
        "ByteTrack": best_bytetrack(trials, min_iou),
    }
