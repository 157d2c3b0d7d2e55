"""Which of the planned covers are painted."""

from collections.abc import Collection, Sequence

from streamdet.events.covers import on_screen
from streamdet.redaction.covers import Cover
from streamdet.redaction.judge import Judge


class Selection:
    """Filters each frame's covers, in order. A box that a person added always passes.

    Tracks in `also` are covered whatever their verdict. Those in `keep` are covered only while in doubt, and other
    tracks' covers give way to their faces. With `only`, no other track is covered unless it may have swapped ids with
    one of those. If there are `spans` (start, end), tracks are covered only then.
    """

    def __init__(
        self,
        judge: Judge,
        *,
        keep: Collection[int] = (),
        also: Collection[int] = (),
        only: Collection[int] = (),
        spans: Sequence[tuple[float, float]] = (),
    ) -> None:
        self._judge, self._spans = judge, spans
        self._keep, self._also, self._only = set(keep), set(also), set(only)
        self._swapped: set[int | None] = set()

    def choose(self, covers: list[Cover], time: float, until: float) -> list[Cover]:
        """Those to paint on a frame that is shown from `time` to `until`."""
        named = [cover for cover in covers if cover.track in self._only]
        self._swapped = {
            cover.track
            for cover in covers
            if cover.doubt and (cover.track in self._swapped or any(map(cover.touches, named)))
        }
        due = not self._spans or any(on_screen(start, end, time, until) for start, end in self._spans)
        chosen = [cover for cover in covers if cover.track is None or (due and self._wants(cover.track, cover.doubt))]
        kept = [cover for cover in covers if cover.track in self._keep and cover.steady and not cover.doubt]
        return [cover.giving_way(kept) for cover in chosen]

    def _wants(self, track: int, doubt: bool) -> bool:
        if track in self._keep and not doubt:
            return False
        if track in self._also or track in self._only:
            return True
        return self._judge.verdict(track).covered and (not self._only or track in self._swapped)
