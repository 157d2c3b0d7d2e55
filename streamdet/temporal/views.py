"""Which of a recording's frames are looked at to begin with. See Note [Search in time]."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from streamdet.source import Frame
from streamdet.source.frame import MAX_STEP
from streamdet.tracks.cuts import differs, thumbnail
from streamdet.yuv import Yuv

_MAX_PASSED = 7  # frames in a row that are passed over though they are decoded
_CLOSE = 0.05  # seconds


@dataclass(slots=True, eq=False)
class View:
    """A picture that is looked at, and what is known of it so far."""

    time: float
    picture: Yuv
    thumbnail: np.ndarray
    frame: Frame | None = None
    jump: bool = False  # whether it may have nothing to do with the one before
    close: bool = False  # whether it is so soon after the one before, and so like it, that objects can be followed
    passed: list[Frame] = field(default_factory=list)  # the frames since the one before
    found: dict[str, np.ndarray] = field(default_factory=dict)  # by the tree, by label
    changed: np.ndarray | None = None  # the blocks that it searched, or None for all
    rows: dict[str, np.ndarray] = field(default_factory=dict)  # with what was followed
    work: np.ndarray | None = None

    @classmethod
    def of(cls, frame: Frame) -> Self:
        """The view of a frame."""
        picture = frame.yuv()
        return cls(frame.time, picture, thumbnail(picture.luma), frame)

    def after(self, last: "View | None", *, cuts: bool = True) -> Self:
        """Set `jump`. Without `cuts`, only a change of size counts."""
        resized = last is None or last.picture.luma.shape != self.picture.luma.shape
        self.jump = resized or bool(cuts and last and differs(last.thumbnail, self.thumbnail))
        return self

    @property
    def can_refine(self) -> bool:
        """Whether any frame that was passed over is decoded."""
        return not all(frame.skippable for frame in self.passed)

    def refine(self, *, skippable: bool = False) -> list["View"]:
        """Views of those frames, or with `skippable` of all, to come before this one."""
        views, passed, self.passed = [], self.passed, []
        for frame in passed:
            if frame.skippable and not skippable:
                self.passed.append(frame)
            else:
                views.append(view := View.of(frame))
                view.passed, self.passed = self.passed, []
        return views


def every_view(frames: Iterable[Frame], *, cuts: bool) -> Iterator[View]:
    """A view of each frame."""
    last = None
    for frame in frames:
        view = View.of(frame).after(last, cuts=cuts)
        if last and not view.jump and view.time - last.time <= _CLOSE:
            view.close = not differs(last.thumbnail, view.thumbnail)
        yield (last := view)


def sparse_views(frames: Iterable[Frame]) -> Iterator[View]:
    """Views up to MAX_STEP apart, and of every frame between two that differ, to find the very frame of a cut."""
    last = None
    for *passed, frame in _steps(frames):
        view = View.of(frame).after(last)
        if view.jump and passed:
            for each in passed:
                yield (last := View.of(each).after(last))
            view.after(last)
        else:
            view.passed = passed
        yield (last := view)


def _steps(frames: Iterable[Frame]) -> Iterator[list[Frame]]:
    """The frames in groups, each of which ends with one that is decoded. The first is a group of its own."""
    group: list[Frame] = []
    since, ready = None, 0  # the time of the last group's end, and the length of the longest group that could follow
    for frame in frames:
        if ready and since is not None and (frame.time - since > MAX_STEP or ready > _MAX_PASSED):
            yield group[:ready]
            since, group, ready = group[ready - 1].time, group[ready:], 0
        group.append(frame)
        if since is None:
            yield group
            since, group = frame.time, []
        elif not frame.skippable:
            ready = len(group)
    if group:
        yield group
