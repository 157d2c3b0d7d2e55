"""The events of frames that are settled: ids, `enter` and `exit`, zones and lines, and whose face is whose."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import atan2, degrees
from operator import attrgetter

from streamdet.events import Detection, Enter, Event, Exit, FrameEvent
from streamdet.rows import COLUMNS, POINTS, SCORE
from streamdet.tracks.bodies import FACE, link_faces
from streamdet.tracks.counting import Counter
from streamdet.tracks.observation import Row
from streamdet.tracks.timeline import Appearance, HeldFrame
from streamdet.tracks.zones import Layout


@dataclass(slots=True)
class _Reported:
    first: HeldFrame
    last: HeldFrame
    person: int | None = None


class Reporter:
    """An object that stays outside the watched zones for `lost` seconds exits, and has a new id if it returns."""

    def __init__(self, lost: float, labels: Iterable[str]) -> None:
        self._lost, self._labels = lost, set(labels)
        self._reported: dict[Appearance, _Reported] = {}
        self._counter: Counter | None = None
        self._ids = 0

    def watch(self, layout: Layout) -> None:
        """Apply zones and lines."""
        self._counter = Counter(layout)

    def events(self, items: list[Event | Appearance | HeldFrame]) -> list[Event]:
        """The events for what the timeline has released."""
        events: list[Event] = []
        for item in items:
            if isinstance(item, HeldFrame):
                self._frame(item, events)
            elif isinstance(item, Appearance):
                self._exit(item, events)
            else:
                events.append(item)
        return events

    def _frame(self, frame: HeldFrame, events: list[Event]) -> None:
        counter, time = self._counter, round(frame.time, 6)
        detections: list[Detection] = []
        entering, counted = [], []
        for entry in frame.entries:
            appearance, row = entry.appearance, entry.row
            reported = self._reported.get(appearance)
            if not counter or counter.layout.admits(row, frame.size):
                if reported is None:
                    self._ids += 1
                    appearance.id = self._ids
                    reported = self._reported[appearance] = _Reported(frame, frame)
                    entering.append((appearance, len(detections)))
                reported.last = frame
                detection = detection_of(row, appearance.label, appearance.id)
                detection.filled, detection.doubt, detection.person = entry.filled, entry.doubt, reported.person
                if counter and counter.layout.zones:
                    detection.zones = counter.layout.names(row, frame.size)
                detections.append(detection)
            elif reported and frame.time - reported.last.time > self._lost:
                self._exit(appearance, events)
                continue
            if counter and reported:
                counted += counter.see(appearance, frame, row)
        if len(self._labels) > 1 and FACE in self._labels:
            link_faces(detections)
            persons = {one.track: one.person for one in detections if one.person}
            for appearance, reported in self._reported.items():
                reported.person = persons.get(appearance.id, reported.person)
        for appearance, number in entering:
            one, follows = detections[number], appearance.follows and appearance.follows.id
            fields = {name: getattr(one, name) for name in one.__struct_fields__}
            events.append(Enter(frame.index, time, follows=follows or None, **fields))
            appearance.follows = None
        detections.sort(key=_TRACK)
        events += counted
        events.append(FrameEvent(frame.index, time, detections))
        frame.entries = []  # or each frame would keep the ones before it alive

    def _exit(self, appearance: Appearance, events: list[Event]) -> None:
        if reported := self._reported.pop(appearance, None):
            first, last = reported.first, reported.last
            if self._counter:
                events += self._counter.end(appearance, last)
            events.append(
                Exit(
                    frame=last.index,
                    time=round(last.time, 6),
                    track=appearance.id,
                    label=appearance.label,
                    first_frame=first.index,
                    first_time=round(first.time, 6),
                    person=reported.person,
                )
            )


_TRACK = attrgetter("track")


def detection_of(row: Row, label: str, track: int) -> Detection:
    """A row as it is reported, to a tenth of a pixel."""
    v = [(value * 10 + 0.5) // 1 / 10 for value in row]  # several times as fast as round
    detection = Detection(track, label, (v[0], v[1], v[2], v[3]), (row[SCORE] * 1e4 + 0.5) // 1 / 1e4)
    if len(row) >= POINTS + 4:
        points = tuple(zip(v[POINTS::2], v[POINTS + 1 :: 2], strict=True))
        left_x, left_y, right_x, right_y = row[POINTS : POINTS + 4]
        detection.eyes = points[0], points[1]
        detection.tilt = (degrees(atan2(right_y - left_y, right_x - left_x)) * 10 + 0.5) // 1 / 10
        if len(row) == COLUMNS:
            detection.landmarks = points  # type: ignore[assignment]
    return detection
