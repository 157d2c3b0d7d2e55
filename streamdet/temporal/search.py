"""The search of one stream's frames, in order.

Note [Search in time]: it goes from coarse to fine. The tree searches frames at most a quarter of a second apart, and
there only the blocks that have changed. Known objects are followed through frames half as far apart, and an object
that a search finds for the first time is followed backwards to where it appeared. The frames between those are looked
at only where something happened: an object came, went or swerved, or the picture jumped, as at a cut, and then both
sides are searched. The tracker interpolates the rest. Only a jump, or an object that comes and soon goes, is worth
decoding a `skippable` frame for.

All of this depends on the video alone, so results are the same for any number of workers. In a live source every frame
is looked at, and nothing is followed backwards.
"""

import copy
import math
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, pairwise

import numpy as np

from streamdet.engine.pyramid import Pyramid, blocks_in
from streamdet.engine.turned import TurnedSearch
from streamdet.source import Frame
from streamdet.source.frame import MAX_STEP
from streamdet.temporal.changes import Changes
from streamdet.temporal.follow import NO_ROWS, Follower
from streamdet.temporal.models import Models
from streamdet.temporal.result import Result
from streamdet.temporal.views import View, every_view, sparse_views
from streamdet.tracks import Observation, observe, weak_threshold
from streamdet.tracks.cuts import thumbnail
from streamdet.yuv import Yuv

INTERVAL = 2 * MAX_STEP
"""The longest time between searches of a recording."""
LIVE_INTERVAL = 0.095
"""The least time between searches of a live source."""

_THRIFT = 0.14  # seconds more, in a caller's own loop, after a search that cost as much as a full one
_BRIEF = 0.5  # seconds for which a view waits to see whether a new object goes again
_MAX_HELD, _MAX_HELD_PIXELS = 32, 96 << 20  # of frames that wait to be followed backwards


class StreamSearch:
    """All that the search remembers of one stream. Frames that it is to keep can be given a `work_map`."""

    def __init__(self, models: Models, *, keep_frames: bool = False, work_map: bool = False) -> None:
        self._scanned = [(target, search) for target, search in models if target.scanned]
        self._sparse = [(target, search) for target, search in models if not target.scanned]
        self._followers = {
            each.label: Follower(search, each.threshold, thorough=each.scanned)
            for each, search in models
            if each.followed
        }
        self._keep_frames, self._work_map = keep_frames, work_map
        self._changes = Changes()
        self._searched_at = -math.inf
        self._last: View | None = None  # that was followed
        self._last_work: np.ndarray | None = None

    def is_due(self, time: float) -> bool:
        """Whether `update` would search a picture at this time, even if it were like the last."""
        return bool(self._scanned) or time - self._searched_at > LIVE_INTERVAL + _THRIFT * self._changes.cost

    def update(self, picture: Yuv, time: float) -> Observation:
        """What the next picture holds, at once."""
        return self._at_once(View(time, picture, thumbnail(picture.luma)), due=self.is_due(time))

    def live(self, frame: Frame) -> Result:
        """What the next frame holds, at once."""
        view = View.of(frame)
        return self._result(frame, self._at_once(view, due=frame.time - self._searched_at > LIVE_INTERVAL), view.work)

    def recorded(self, frames: Iterable[Frame], spread: Callable[..., Iterator[View]] = map) -> Iterator[Result]:
        """What each frame holds, a little after it is taken. `spread` is a `map` that may use several threads."""
        if self._scanned:
            views = spread(self._scan, every_view(frames, cuts=bool(self._sparse)))
        else:
            views = sparse_views(frames)
        if self._followers:
            rounds = self._rounds(views)
            views = chain.from_iterable(rounds if self._scanned else self._minding_brief(rounds))
        return self._results(views)

    def _rounds(self, views: Iterator[View]) -> Iterator[list[View]]:
        """The views from one search to the next, with the objects followed through them."""
        held: list[View] = []
        view = next(views, None)
        while view:
            after = next(views, None)
            due = not after or view.jump or after.jump or after.time - self._searched_at > INTERVAL
            if due := due or _are_many([*held, view]):
                self._search(view)
            held += self._forwards(view)
            if due:
                yield self._backwards(held)
                held = []
            view = after

    def _at_once(self, view: View, *, due: bool) -> Observation:
        self._last = self._scan(view.after(self._last, cuts=bool(self._sparse)))
        if due or view.jump:
            self._search(view)
        self._follow(view)
        return observe(view.picture, view.rows, view.thumbnail)

    def _scan(self, view: View) -> View:
        """Search with the models that search every frame. It depends on no other frame."""
        self._find(view, self._scanned)
        view.rows |= view.found
        return view

    def _search(self, view: View) -> None:
        """Search what has changed, with the other models."""
        self._searched_at = view.time
        if self._sparse:
            view.changed = self._changes.take(view.picture.luma, everything=view.jump)
            self._find(view, self._sparse)

    def _find(self, view: View, models: Models) -> None:
        if not models:
            return
        if self._work_map and view.work is None:
            view.work = np.zeros(tuple(map(blocks_in, view.picture.luma.shape)), np.float32)
        pyramid, still = Pyramid(view.picture), view.changed is not None and not view.changed.any()
        for target, search in models:
            weak = weak_threshold(target.threshold)
            if isinstance(search, TurnedSearch) and target.followed and view.close and view.frame:
                search = search.in_turn(view.frame.index)
            view.found[target.label] = (
                NO_ROWS if still else search.find(pyramid, weak, changed=view.changed, work=view.work)
            )

    def _follow(self, view: View) -> None:
        for label, follower in self._followers.items():
            if view.jump:
                follower.forget()
            view.rows[label] = follower.follow(view.time, view.picture, view.found.get(label), view.changed)

    def _forwards(self, view: View) -> list[View]:
        """Follow objects into the view; unless they were steady, by way of the frames before it."""
        if not view.can_refine:
            self._follow(view)
            return [view]
        before = {label: copy.copy(follower) for label, follower in self._followers.items()}
        self._follow(view)
        if all(follower.steady for follower in self._followers.values()):
            return [view]
        self._followers, views = before, [*view.refine(), view]
        for each in views:
            self._follow(each)
        return views

    def _backwards(self, held: list[View]) -> list[View]:
        """Follow back the objects that are new, and look at the frames around where each appeared."""
        views = []
        for view, earlier in pairwise([*reversed(held), self._last]):
            assert view
            views.append(view)
            if earlier and earlier is not self._last:
                self._follow_back(earlier, view)
            stays = (
                each.stay(view.rows[label], earlier.rows[label]) for label, each in self._followers.items() if earlier
            )
            if view.can_refine and not all(stays):
                for finer in reversed(view.refine()):
                    self._follow_back(finer, views[-1])
                    views.append(finer)
        self._last = held[-1]
        return views[::-1]

    def _minding_brief(self, rounds: Iterator[list[View]]) -> Iterator[list[View]]:
        """Hold back a round in which an object came, to see whether it soon goes again."""
        if not (first := next(rounds, None)):
            return
        yield first
        before, waiting = first[-1], []
        for more in rounds:
            waiting += more
            if more[-1].time - before.time > _BRIEF or not self._has_more(more[-1], before) or _are_many(waiting):
                yield self._with_brief(before, waiting)
                before, waiting = waiting[-1], []
        yield waiting

    def _has_more(self, view: View, *others: View) -> bool:
        return any(
            follower.has_more(view.rows[label], *(other.rows[label] for other in others))
            for label, follower in self._followers.items()
        )

    def _with_brief(self, before: View, views: list[View]) -> list[View]:
        """If an object both comes and goes, each frame is much of it, so look at all those where it does either."""
        if not any(self._has_more(view, before, views[-1]) for view in views):
            return views
        finer = []
        for earlier, view in pairwise([before, *views]):
            if (goes := self._has_more(earlier, view)) or self._has_more(view, earlier):
                between = view.refine(skippable=True)
                for source, target in pairwise([earlier, *between] if goes else [view, *reversed(between)]):
                    self._follow_back(target, source)
                finer += between
            finer.append(view)
        return finer

    def _follow_back(self, view: View, later: View) -> None:
        for label, follower in self._followers.items():
            view.rows[label] = follower.verify(view.picture, later.rows[label], view.rows.get(label, NO_ROWS))

    def _results(self, views: Iterable[View]) -> Iterator[Result]:
        for view in views:
            assert view.frame
            yield from (self._result(frame, None, None) for frame in view.passed)
            yield self._result(view.frame, observe(view.picture, view.rows, view.thumbnail), view.work)
            view.passed = []

    def _result(self, frame: Frame, observation: Observation | None, work: np.ndarray | None) -> Result:
        # Between searches the last map stays, or the picture would flicker.
        frame.work_map = self._last_work = self._last_work if work is None else work
        kept = frame if self._keep_frames else None
        return Result(frame.index, frame.time, observation, frame.wall_time, frame.file, kept, self._last_work)


def _are_many(views: list[View]) -> bool:
    count = sum(1 + len(view.passed) for view in views)
    return count >= _MAX_HELD or count * views[-1].picture.luma.size > _MAX_HELD_PIXELS
