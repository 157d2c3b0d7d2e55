"""What the report of a redaction adds: the covers that would be written, and the moments that deserve a look."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from streamdet.redaction.covers import Cover
from streamdet.redaction.saved import Saved
from streamdet.report.contents import Contents
from streamdet.report.shapes import Shapes


class Moment(NamedTuple):
    """A frame in which a face may show, and the cover that comes just after it or came just before.

    For `doubt`, it is the first frame of a stretch in which the cover stays though its track is kept.
    """

    kind: Literal["starts", "stops", "doubt"]
    frame: int  # its place among the frames
    cover: Cover


class Review:
    """Follows the covers through the whole run."""

    def __init__(self, saved: Saved, contents: Contents) -> None:
        self.verdicts, self.covering = saved.verdicts, saved.covering
        self.shapes = Shapes()
        self.moments: list[Moment] = []
        shots, sizes = set(contents.shots), {first: size for first, *size in contents.sizes}
        before: dict[int, Cover] = {}
        for frame, (_, time, covers) in enumerate(saved.covers()):
            self.shapes.add(covers)
            if frame in sizes:
                self._size = sizes[frame]
            now = {cover.track: cover for cover in covers if cover.track is not None}
            for track, cover in now.items():
                if cover.doubt and not (track in before and before[track].doubt):
                    self.moments.append(Moment("doubt", frame, cover))
            if time not in shots and not contents.start.photos:
                self._note("starts", frame - 1, now, before)
                self._note("stops", frame, before, now)
            before = now

    def _note(
        self, kind: Literal["starts", "stops"], frame: int, beside: dict[int, Cover], there: dict[int, Cover]
    ) -> None:
        """Covers that are in the frame `beside` this one, but not `there` in it."""
        for track in beside.keys() - there.keys():
            cover = beside[track]
            others = (other for key, other in there.items() if self.verdicts[key].covered)
            if self._is_in_mid_picture(cover) and not _is_taken_over(cover, others):
                self.moments.append(Moment(kind, frame, cover))

    def _is_in_mid_picture(self, cover: Cover) -> bool:
        """A face whose centre has reached the edge is leaving the picture."""
        return 0 < cover.x < self._size[0] and 0 < cover.y < self._size[1]


def _is_taken_over(cover: Cover, others: Iterable[Cover]) -> bool:
    """Whether another cover lies in much the same place, as when a face gets a new id."""
    return any(
        abs(other.x - cover.x) + 0.7 * cover.half_width < other.half_width
        and abs(other.y - cover.y) + 0.7 * cover.half_height < other.half_height
        for other in others
    )
