"""Boxes that a person has added to an event file, each over a span of time."""

from collections.abc import Iterable, Iterator

from streamdet.events import Event


def box_at(cover: Event, time: float) -> list[float]:
    """Where a `cover` event's box is. Before its start and after its end, it is where it starts or ends."""
    length = cover["end"] - cover["start"]
    share = min(max((time - cover["start"]) / length, 0), 1) if length else 0
    return [a + share * (b - a) for a, b in zip(cover["box"], cover.get("end_box") or cover["box"], strict=True)]


def on_screen(start: float, end: float, time: float, until: float) -> bool:
    """Whether a frame that is shown from `time` to `until` is seen at any moment of a span."""
    return time <= end + 1e-6 and (until > start + 1e-6 or time >= start)


class Covers:
    """The `cover` events of a file, to be asked about frames in order."""

    def __init__(self, covers: Iterable[Event]) -> None:
        self._coming = sorted(covers, key=lambda cover: -cover["start"])
        self._begun: list[Event] = []

    def boxes(self, time: float, until: float) -> Iterator[list[float]]:
        """Those of a frame that is shown from `time` to `until`."""
        while self._coming and self._coming[-1]["start"] <= max(time, until):
            self._begun.append(self._coming.pop())
        self._begun = [cover for cover in self._begun if time <= cover["end"] + 1]
        return (box_at(cover, time) for cover in self._begun if on_screen(cover["start"], cover["end"], time, until))
