"""What a report lists, gathered in one pass over the events. Memory grows with the tracks, not with the frames."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from streamdet.events import Event
from streamdet.export.tracks import summarise


@dataclass(slots=True)
class Entry:
    """An appearance, or a box added by hand, which has no track. Times are in seconds."""

    track: int | None
    label: str
    first_time: float
    end_time: float
    screen_time: float
    best_time: float
    best_box: Sequence[float]
    note: str = ""


class Contents:
    def __init__(self, start: Event, events: Iterable[Event]) -> None:
        self.start = start
        self.cuts: list[float] = []
        self.complete = False
        self.first_time = self.end_time = float(start.get("start") or 0)
        self._step = start.get("every") or 1 / (start.get("fps") or 25)
        self._screen_time: defaultdict[int, float] = defaultdict(float)
        self._covers: list[Entry] = []
        tracks = summarise(self._watch(events))
        self.entries = [
            Entry(key, one.label, one.first_time, one.end_time, self._screen_time[key], one.best_time, one.best_box)
            for key, one in tracks.items()
        ]
        self.entries = sorted(self.entries + self._covers, key=lambda entry: entry.first_time)
        self.end_time = max([self.end_time, *self.cuts, *(entry.end_time for entry in self.entries)])

    @property
    def shots(self) -> list[tuple[float, float]]:
        edges = sorted({self.first_time, *self.cuts})
        return list(zip(edges, [*edges[1:], self.end_time], strict=True))

    def _watch(self, events: Iterable[Event]) -> Iterator[Event]:
        """Pass the events on, and note what a summary of the tracks leaves out."""
        yield self.start
        shown: Event | None = None
        for event in events:
            if event["type"] == "frame":
                if shown:
                    self._count(shown, event["time"] - shown["time"])
                shown = event
            elif event["type"] == "lost" and shown:  # nobody is on a screen that is dark
                self._count(shown, self._step)
                shown = shown | {"detections": []}
            else:
                self._note(event)
            yield event
        if shown:
            self._count(shown, self._step)

    def _count(self, frame: Event, seconds: float) -> None:
        self.end_time = frame["time"] + seconds
        for detection in frame["detections"]:
            self._screen_time[detection["track"]] += seconds

    def _note(self, event: Event) -> None:
        kind = event["type"]
        if kind == "cut":
            self.cuts.append(event["time"])
        elif kind == "end":
            self.complete = event["complete"]
        elif kind == "cover":
            first, last = event["start"], event["end"]
            self._covers.append(
                Entry(None, "cover", first, last, last - first, first, event["box"], event.get("note", ""))
            )
