"""What a whole run says about each track."""

from collections.abc import Iterable
from dataclasses import dataclass

from streamdet.events import Event


@dataclass(slots=True)
class TrackSummary:
    """Times are in seconds. `end_time` is when the track's last frame leaves the screen."""

    label: str
    first_frame: int
    first_time: float
    last_frame: int = 0
    end_time: float = 0.0
    best_frame: int = 0
    best_time: float = 0.0
    best_box: tuple[float, ...] = ()
    best_merit: float = -1.0


def merit(detection: Event, width: int, height: int) -> float:
    """How good a picture of its track a detection makes: sure, large, whole and facing the camera."""
    if detection.get("filled"):
        return 0.0
    x, y, across, down = detection["box"]
    value = detection["score"] ** 2 * down**0.5
    if x < 0 or y < 0 or x + across > width or y + down > height:
        value *= (max(min(x + across, width) - max(x, 0), 0) * max(min(y + down, height) - max(y, 0), 0)) / (
            2 * across * down
        )
    if eyes := detection.get("eyes"):
        value /= 1 + 4 * abs((eyes[0][0] + eyes[1][0] - 2 * x) / across - 1)
    return value


def summarise(events: Iterable[Event]) -> dict[int, TrackSummary]:
    """Each track by its id, in order of appearance. Only detections count, so `enter` and `exit` may be missing."""
    tracks: dict[int, TrackSummary] = {}
    width = height = 0
    showing: list[TrackSummary] = []
    step, last_time = 0.04, None
    for event in events:
        if event["type"] == "frame":
            time = event["time"]
            if last_time is not None and time > last_time:
                step = time - last_time
            for track in showing:
                track.end_time = time
            showing, last_time = [], time
            for detection in event["detections"]:
                if detection["track"] not in tracks:
                    tracks[detection["track"]] = TrackSummary(detection["label"], event["frame"], time)
                track = tracks[detection["track"]]
                track.last_frame, track.end_time = event["frame"], time + step
                if (value := merit(detection, width, height)) > track.best_merit:
                    track.best_merit, track.best_box = value, tuple(detection["box"])
                    track.best_frame, track.best_time = event["frame"], time
                showing.append(track)
        elif event["type"] in ("start", "resize"):
            width, height = event["width"], event["height"]
            step = 1 / event["fps"] if event.get("fps") else step
    return tracks
