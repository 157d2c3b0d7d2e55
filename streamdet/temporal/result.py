"""What the search gives for one frame."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import numpy as np

    from streamdet.source import Frame
    from streamdet.tracks import Observation


class Result(NamedTuple):
    """Without its `frame` it is small, and can pass between processes."""

    number: int
    time: float
    observation: Observation | None  # None if the frame was skipped
    wall_time: float | None = None
    file: str | None = None
    frame: Frame | None = None
    work_map: np.ndarray | None = None
