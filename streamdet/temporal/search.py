"""The search of one stream's frames, in order.

Note [Search in time]: the tree searches only some frames, at most a quarter of a second apart, and there only the
blocks that have changed. In between, known objects are followed forwards. In a recording, an object that a search
finds for the first time is also followed backwards to where it appeared, so it is not reported late. Where the picture
jumps, as at a cut, the frames on both sides are searched. Frames that a source calls `skippable` are looked at only
beside a jump; the tracker interpolates the rest.

All of this depends on the video alone, so results are the same for any number of workers.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from streamdet.engine.pyramid import Pyramid, blocks_in
from streamdet.source import Frame
from streamdet.temporal.changes import Changes
from streamdet.temporal.follow import Follower
from streamdet.temporal.models import Models
from streamdet.temporal.result import Result
from streamdet.tracks import Observation, observe, weak_threshold
from streamdet.tracks.cuts import differs, thumbnail
from streamdet.yuv import Yuv

INTERVAL = 0.251
"""The longest time between searches of a recording."""
LIVE_INTERVAL = 0.095
"""The least time between searches of a live source, in which nothing can be followed backwards."""
_THRIFT = 0.1  # seconds more, in a caller's own loop, after a search that had to cover most of the picture

_MAX_HELD, _MAX_HELD_PIXELS = 16, 64 << 20  # of frames that wait to be followed backwards


@dataclass(slots=True, eq=False)
class _View:
    """A frame that is looked at."""

    time: float
    picture: Yuv
    thumbnail: np.ndarray
    jump: bool  # whether it may have nothing to do with the one before
    frame: Frame | None = None
    skipped: list[Frame] = field(default_factory=list)  # just before it
    rows: dict[str, np.ndarray] = field(default_factory=dict)  # by label
    work: np.ndarray | None = None


class StreamSearch:
    """All that the search remembers of one stream. Frames that it is to keep can be given a `work_map`."""

    def __init__(self, models: Models, *, keep_frames: bool = False, work_map: bool = False) -> None:
        self._models, self._keep_frames, self._work_map = models, keep_frames, work_map
        self._last_work: np.ndarray | None = None
        self._followers = {each.label: Follower(search, each.threshold) for each, search in models if each.followed}
        self._sparse = [(target, search) for target, search in models if not target.scanned]
        self._changes = Changes()
        self._searched_at = -math.inf
        self._last: tuple[tuple[int, ...], np.ndarray] | None = None  # the last view's shape and thumbnail

    def update(self, picture: Yuv, time: float) -> Observation:
        """What the next picture holds, at once."""
        view = self._view(picture, time)
        return self._at_once(view, due=self.is_due(time))

    def is_due(self, time: float) -> bool:
        """Whether `update` would search a picture at this time, even if it were like the last."""
        scans = len(self._sparse) < len(self._models)
        return scans or time - self._searched_at > LIVE_INTERVAL + _THRIFT * self._changes.share

    def live(self, frame: Frame) -> Result:
        """What the next frame holds, at once."""
        view = self._view(frame.yuv(), frame.time)
        return self._result(frame, self._at_once(view, due=frame.time - self._searched_at > LIVE_INTERVAL), view.work)

    def recorded(self, frames: Iterable[Frame], spread: Callable[..., Iterator[_View]] = map) -> Iterator[Result]:
        """What each frame holds, a little after it is taken. `spread` is a `map` that may use several threads."""
        views: Iterator[_View] = self._views(frames)
        if len(self._sparse) < len(self._models):
            views = spread(self._scan, views)
        held: list[_View] = []
        view = next(views, None)
        while view:
            after = next(views, None) if self._followers else None
            held.append(view)
            full = len(held) == _MAX_HELD or len(held) * view.picture.luma.size > _MAX_HELD_PIXELS
            due = not after or view.jump or after.jump or full or after.time - self._searched_at > INTERVAL
            self._step(view, due)
            if due:
                yield from self._release(held)
                held = []
            view = after if self._followers else next(views, None)

    def _at_once(self, view: _View, *, due: bool) -> Observation:
        self._step(self._scan(view), due or view.jump)
        return _observe(view)

    def _views(self, frames: Iterable[Frame]) -> Iterator[_View]:
        skipped: list[Frame] = []
        for frame in frames:
            if frame.skippable and len(self._sparse) == len(self._models):
                skipped.append(frame)
                continue
            last, view = self._last, self._view(frame.yuv(), frame.time, frame)
            if view.jump and skipped:  # go back and find the very frame
                self._last = last
                yield from (self._view(each.yuv(), each.time, each) for each in skipped)
                view = self._view(view.picture, frame.time, frame)
            else:
                view.skipped = skipped
            skipped = []
            yield view
        yield from (self._view(each.yuv(), each.time, each) for each in skipped)

    def _view(self, picture: Yuv, time: float, frame: Frame | None = None) -> _View:
        last, shape, small = self._last, picture.luma.shape, thumbnail(picture.luma)
        self._last = shape, small
        jump = last is None or last[0] != shape or (bool(self._sparse) and differs(last[1], small))
        return _View(time, picture, small, jump, frame)

    def _scan(self, view: _View) -> _View:
        """Search with the models that search every frame. It depends on no other frame."""
        pyramid = None
        for target, search in self._models:
            if target.scanned:
                pyramid = pyramid or Pyramid(view.picture)
                view.rows[target.label] = search.find(pyramid, weak_threshold(target.threshold), work=self._work(view))
        return view

    def _step(self, view: _View, due: bool) -> None:
        """Follow objects into the view, after a search of its changed blocks if one is `due`."""
        changed = None
        if due:
            self._searched_at = view.time
        if due and self._sparse:
            changed = self._changes.take(view.picture.luma, everything=view.jump)
            pyramid = Pyramid(view.picture)
            for target, search in self._sparse:
                weak = self._followers[target.label].weak
                view.rows[target.label] = search.find(pyramid, weak, changed=changed, work=self._work(view))
        for label, follower in self._followers.items():
            if view.jump:
                follower.forget()
            found = view.rows.get(label)
            view.rows[label] = (
                follower.follow(view.picture) if found is None else follower.join(view.picture, found, changed)
            )

    def _release(self, held: list[_View]) -> Iterator[Result]:
        for later, view in pairwise(reversed(held)):
            for label, follower in self._followers.items():
                rows, scanned = view.rows[label], not self._sparse
                view.rows[label] = follower.follow_back(view.picture, rows, later.rows[label], scanned=scanned)
        for view in held:
            assert view.frame
            yield from (self._result(frame, None, None) for frame in view.skipped)
            yield self._result(view.frame, _observe(view), view.work)

    def _result(self, frame: Frame, observation: Observation | None, work: np.ndarray | None) -> Result:
        # Between searches the last map stays, or the picture would flicker.
        frame.work_map = self._last_work = self._last_work if work is None else work
        kept = frame if self._keep_frames else None
        return Result(frame.index, frame.time, observation, frame.wall_time, frame.file, kept)

    def _work(self, view: _View) -> np.ndarray | None:
        if self._work_map and view.work is None:
            view.work = np.zeros(tuple(map(blocks_in, view.picture.luma.shape)), np.float32)
        return view.work


def _observe(view: _View) -> Observation:
    return observe(view.picture, view.rows, view.thumbnail)
