"""What every output of a run offers."""

from abc import ABC, abstractmethod
from typing import Self

from streamdet.events import Event
from streamdet.source import Frame


class Sink(ABC):
    """Takes each event of a run, from `start` to `end`. A context manager, which whoever makes it must close.

    Sinks get an event in turn, so an earlier one may fill in a field for those after it. One that raises
    StreamdetError gets no more events, and the run ends in good order for the others.
    """

    needs_frames = False
    """Whether `frame` and `enter` events are to come with their frame. That has every frame decoded."""

    @abstractmethod
    def write(self, event: Event, frame: Frame | None = None) -> None: ...

    def close(self) -> None:  # noqa: B027 - most have nothing to release
        """Release what it holds, whether or not `end` came."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
