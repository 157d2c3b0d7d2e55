"""Deciding whether an event file is safe to redact a video from, before anything is written."""

import hashlib
from collections.abc import Collection, Iterable
from pathlib import Path

from streamdet.errors import StreamdetError
from streamdet.events import Event, read_events


def digest(files: Iterable[Path]) -> str:
    """The SHA-256 of a video's file, or of its images one after another."""
    total = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: total)
    return total.hexdigest()


def check_saved(path: Path, sha256: str, keep: Collection[int]) -> tuple[Event, list[Event]]:
    """The file's `start` and `cover` events, if `redact` searched all the way through a video with this digest."""
    if path.exists() and not path.is_file():
        raise StreamdetError(f"{path}: --from needs an ordinary file")
    events = read_events(path, strict=True)
    start = next(events)
    if start.get("command") != "redact":
        raise StreamdetError(
            f"{path} was made by detect, whose lighter search misses faces; make it with `streamdet redact --events`"
        )
    if start.get("sha256") != sha256:
        raise StreamdetError(f"{path} was made from another video ({start['source']}), or this one has changed since")
    covers, tracks, frames, last_time, end = [], set[int](), 0, 0.0, None
    width, height = start["width"], start["height"]
    for event in events:
        if event["type"] == "frame":
            frames, last_time = frames + 1, event["time"]
            tracks.update(one["track"] for one in event["detections"])
        elif event["type"] == "cover":
            covers.append(event)
        elif event["type"] == "resize":
            width, height = max(width, event["width"]), max(height, event["height"])
        elif event["type"] == "end":
            end = event
    if end is None or end.get("stopped") or not frames:
        raise StreamdetError(f"{path} stops before the video does, so the rest would be uncovered; search again")
    if frames != end["frames"]:
        raise StreamdetError(
            f"{path} has {frames} frame lines, but {end['frames']} frames were searched; "
            "to drop a detection, take it out of its line and keep the line"
        )
    for cover in covers:
        _check_cover(path, cover, width, height, last_time, start.get("duration") or 0)
    if unknown := sorted(set(keep) - (tracks - {0})):
        raise StreamdetError(f"{path} has no track {', '.join(map(str, unknown))} to keep")
    return start, covers


def _check_cover(path: Path, cover: Event, width: int, height: int, last_time: float, duration: float) -> None:
    """A cover that would hide nothing is a mistake, and whoever typed it believes that someone is hidden."""
    x, y, across, down = cover["box"]
    name = f"{path}: the cover with the box {cover['box']}"
    if cover["start"] > max(last_time, duration):
        raise StreamdetError(f"{name} starts after the video ends; its times are seconds, not frames")
    if max(across, down) <= 1:
        raise StreamdetError(f"{name} is one pixel or less; a box is x, y, width, height in pixels")
    if "end_box" not in cover and (x >= width or y >= height or x + across <= 0 or y + down <= 0):
        raise StreamdetError(f"{name} lies outside the {width}×{height} picture")
