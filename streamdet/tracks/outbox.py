"""The tracker's events, held in order until nothing more can be added to them."""

from collections import deque
from math import atan2, degrees

from streamdet.events import Event
from streamdet.rows import POINTS, SCORE
from streamdet.tracks.cuts import MOST_HELD
from streamdet.tracks.track import Appearance, Track
from streamdet.tracks.zones import Zones


class Outbox:
    """Writes tracks into frame events, gives them their ids, and fills gaps of up to `fill` seconds."""

    def __init__(self, fill: float, cautious: bool) -> None:
        self.zones: Zones | None = None
        self._fill, self._cautious = fill, cautious
        self._held: deque[tuple[list[Event], Event]] = deque()  # each frame event, after the events that precede it
        self._after: list[Event] = []
        self._released = -1  # the number of the last frame that has left
        self._unbroken = 0  # gaps are not filled from frames before this one
        self._latest = -1
        self._ids = 0

    def add(self, *events: Event) -> None:
        """Queue events after the last frame."""
        self._after += events

    def open_frame(self, index: int, time: float) -> Event:
        """Queue a frame event, as yet empty."""
        frame = {"type": "frame", "frame": index, "time": round(time, 6), "detections": []}
        self._held.append((self._after, frame))
        self._after, self._latest = [], index
        return frame

    def break_gaps(self) -> None:
        """Fill no gap that is open now."""
        self._unbroken = self._latest + 1

    def report(self, track: Track, *, doubted: bool = False, follows: int | None = None) -> None:
        """Write a track's pending rows into those of their frames that are still here.

        `follows` is the id that a new track had until doubt ended it.
        """
        while track.pending:
            frame, row = track.pending.popleft()
            appearance = track.appearance
            if frame["frame"] <= self._released or (appearance and frame["frame"] <= appearance.last["frame"]):
                continue
            if appearance is None:
                appearance = track.appearance = self._enter(track.label, frame, row, follows)
            elif frame["frame"] > appearance.last["frame"] + 1:
                self._fill_gap(track.label, appearance, frame, row)
            frame["detections"].append(self._detection(appearance.id, track.label, row))
            if doubted or (self._cautious and track.pending):  # only the latest look has been judged
                frame["detections"][-1]["doubt"] = True
            appearance.last, appearance.row = frame, row

    def close(self, track: Track) -> None:
        """Queue a track's `exit`, if it was ever reported."""
        if appearance := track.appearance:
            last, first = appearance.last, appearance.first
            self.add(
                {"type": "exit", "frame": last["frame"], "time": last["time"], "track": appearance.id}
                | {"label": track.label, "first_frame": first["frame"], "first_time": first["time"]}
            )

    def release(self, before: float) -> list[Event]:
        """Take out the frames earlier than `before`, and the events among them."""
        events, held = [], self._held
        while held and (held[0][1]["time"] < before or len(held) > MOST_HELD):
            preceding, frame = held.popleft()
            if len(frame["detections"]) > 1:
                frame["detections"].sort(key=_track_of)
            events += preceding
            events.append(frame)
            self._released = frame["frame"]
        if not held:
            events += self._after
            self._after = []
        return events

    def _enter(self, label: str, frame: Event, row: list[float], follows: int | None) -> Appearance:
        self._ids += 1
        detection = self._detection(self._ids, label, row) | ({"follows": follows} if follows else {})
        preceding = next(events for events, held in reversed(self._held) if held is frame)
        preceding.append({"type": "enter", "frame": frame["frame"], "time": frame["time"]} | detection)
        return Appearance(self._ids, frame, frame, row)

    def _fill_gap(self, label: str, appearance: Appearance, frame: Event, row: list[float]) -> None:
        last = appearance.last
        length = frame["time"] - last["time"]
        if not 0 < length <= self._fill or last["frame"] < max(self._released, self._unbroken):
            return
        for _, between in self._held:
            if last["frame"] < between["frame"] < frame["frame"]:
                share = (between["time"] - last["time"]) / length
                guess = [old + share * (new - old) for old, new in zip(appearance.row, row, strict=False)]
                guess[SCORE] = min(appearance.row[SCORE], row[SCORE])
                if not self.zones or self.zones.admits(guess):
                    between["detections"].append(self._detection(appearance.id, label, guess) | {"filled": True})

    def _detection(self, track: int, label: str, row: list[float]) -> Event:
        tenths = [(value * 10 + 0.5) // 1 / 10 for value in row]
        detection = {"track": track, "label": label, "box": tenths[:4], "score": (row[SCORE] * 1e4 + 0.5) // 1 / 1e4}
        if len(row) > POINTS:
            detection["eyes"] = [tenths[5:7], tenths[7:]]
            detection["tilt"] = (degrees(atan2(row[8] - row[6], row[7] - row[5])) * 10 + 0.5) // 1 / 10
        if self.zones:
            detection["zones"] = self.zones.names(row)
        return detection


def _track_of(detection: Event) -> int:
    return detection["track"]
