"""What every kind of source offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from streamdet.source.frame import Frame
from streamdet.source.times import Window

if TYPE_CHECKING:
    from streamdet.source.packets import Connection, Listener
    from streamdet.source.sound import Sound
    from streamdet.source.stretch import Damage, Stretch

FALLBACK_RATE = 25.0
"""Frames a second, for a source that has neither timestamps nor a rate."""


@dataclass(frozen=True)
class SourceInfo:
    """What is known once the first frame is decoded. The size is that frame's, as a player shows it."""

    name: str
    """Without any password."""
    width: int
    height: int
    fps: float
    """The average, where the rate varies."""
    duration: float | None
    """Of the whole source, as far as its header can be trusted."""
    live: bool = False
    still: bool = False
    origin: float = 0.0
    """What the container's own clock, which a browser goes by, reads at time 0."""
    first_time: float = 0.0
    """The time of frame 0. It is above 0 where the sound begins first."""
    photos: bool = False
    """Whether the frames are unrelated pictures, each to be searched as a still."""
    rotate: int = 0
    """Degrees clockwise by which the frames are turned on request."""


@dataclass(frozen=True)
class Notice:
    """A live source was lost, or has come back. It comes between the frames, on their clock."""

    kind: Literal["lost", "reconnected"]
    time: float
    wall_time: float
    """Seconds since 1970."""
    reason: str = ""


class Source(ABC):
    """Iterate over it once for frames in order of time, and close it. Only a live source also gives notices."""

    info: SourceInfo

    def __init__(self, window: Window) -> None:
        self.window = window
        self.complete = False
        """Whether all that was asked for has been read. It is settled when iteration ends."""
        self.problem: str | None = None
        """Why the source ended too soon, in one line. Stopping it is no problem, though it leaves it incomplete."""
        self.warnings: list[str] = []
        self.dropped = 0
        """Live frames that a newer one overtook."""
        self.sound: Sound | None = None
        self.connection: Connection | None = None
        """The latest one, if the source has packets."""
        self.listeners: list[Listener] = []
        """Each gets every packet of picture and sound as it is read, which may be in another thread."""
        self.files: tuple[Path, ...] = ()
        """Each frame's own file, if the source is one image or several."""
        self.timecode: str | None = None
        """That of frame 0."""
        self._stopped = False

    @property
    def damaged(self) -> int:
        """How many packets were skipped or patched up."""
        return 0

    @abstractmethod
    def __iter__(self) -> Iterator[Frame | Notice]: ...

    def parts(self) -> Iterator[Stretch | Frame | Notice | None]:
        """In place of iterating: the same, but with stretches for frames where that can be. See Note [Stretches].

        At None, each stretch so far must have been decoded and its damage given to `note`.
        """
        return iter(self)

    def note(self, damage: Damage) -> None:
        """Take the damage of the next stretch into account."""
        raise NotImplementedError

    @property
    def stopped(self) -> bool:
        """Whether it has been interrupted or closed."""
        return self._stopped

    def frames(self) -> Iterator[Frame]:
        """The frames without the notices."""
        return (item for item in self if isinstance(item, Frame))

    def interrupt(self) -> None:
        """End the iteration soon, even if it is waiting. Safe in a signal handler and from another thread."""
        self._stopped = True

    def close(self) -> None:
        self.interrupt()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
