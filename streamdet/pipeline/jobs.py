"""What passes between the main process and the workers."""

import mmap
from typing import NamedTuple

import numpy as np

from streamdet.pipeline.memory import SLOT_BYTES
from streamdet.tracks.cuts import CutFinder
from streamdet.tracks.observation import Observation


class Job(NamedTuple):
    """Consecutive frames of one size, in a slot of the shared memory."""

    slot: int
    shape: tuple[int, int, int]  # frames, height, width
    key: bool  # whether the last frame is searched for new objects; see Note [Search in time]
    changed: np.ndarray | None  # the blocks to search there, or None for all


class Found(NamedTuple):
    """What the trees found in a job's frames."""

    rows: list[dict[str, np.ndarray]]  # for each frame, by label; absent where a model did not search
    work: list[np.ndarray | None]  # for each frame, if asked for: dot products per block


class Trail(NamedTuple):
    """All that following carries from one job to the next."""

    shape: tuple[int, ...]
    cuts: CutFinder[None]
    leads: dict[str, np.ndarray]  # by label


class Result(NamedTuple):
    """A finished job."""

    observations: list[Observation]
    work: list[np.ndarray | None]
    trail: bytes | None  # pickled, since the main process only keeps it for a worker that takes over


def frames_in(memory: mmap.mmap, slot: int, shape: tuple[int, int, int]) -> np.ndarray:
    """A slot's luma, frame by frame, without a copy."""
    return np.ndarray(shape, np.uint8, memory, slot * SLOT_BYTES)
