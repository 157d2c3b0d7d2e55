"""Boxes that a person has added, each over a span of time: `cover` lines, and `redact --box`."""

from collections.abc import Iterable, Iterator

from streamdet.errors import StreamdetError
from streamdet.events.structs import Cover

_STEPS = 256  # at which a moving box is tried


def box_at(cover: Cover, time: float) -> list[float]:
    """Where a cover's box is. Before its start and after its end, it is where it starts or ends."""
    length = cover.end - cover.start
    share = min(max((time - cover.start) / length, 0), 1) if length else 0
    return [a + share * (b - a) for a, b in zip(cover.box, cover.end_box or cover.box, strict=True)]


def on_screen(start: float, end: float, time: float, until: float) -> bool:
    """Whether a frame that is shown from `time` to `until` is seen at any moment of a span."""
    return time <= end + 1e-6 and (until > start + 1e-6 or time >= start)


def check_cover(cover: Cover, name: str, size: tuple[int, int], span: tuple[float, float]) -> None:
    """Refuse a cover that would hide nothing in this span of time: whoever typed it believes that someone is hidden."""
    first, last = span
    if not on_screen(cover.start, cover.end, first, last):
        raise StreamdetError(
            f"{name} would hide nothing, as the frames run from {first:g} to {last:g} s; its times are seconds, "
            "not frames"
        )
    if any(box and max(box[2:]) <= 1 for box in (cover.box, cover.end_box)):
        raise StreamdetError(f"{name} is one pixel or less; a box is x, y, width, height in pixels")
    first, last = max(first, cover.start), min(last, cover.end)
    boxes = (box_at(cover, first + (last - first) * step / _STEPS) for step in range(_STEPS + 1))
    if not any(-width < x < size[0] and -height < y < size[1] for x, y, width, height in boxes):
        raise StreamdetError(f"{name} lies outside the {size[0]}×{size[1]} picture")


class Covers:
    """Covers, to be asked about frames in order."""

    def __init__(self, covers: Iterable[Cover]) -> None:
        self._coming = sorted(covers, key=lambda cover: -cover.start)
        self._begun: list[Cover] = []

    def boxes(self, time: float, until: float) -> Iterator[list[float]]:
        """Those of a frame that is shown from `time` to `until`."""
        while self._coming and self._coming[-1].start <= max(time, until):
            self._begun.append(self._coming.pop())
        self._begun = [cover for cover in self._begun if time <= cover.end + 1]
        return (box_at(cover, time) for cover in self._begun if on_screen(cover.start, cover.end, time, until))
