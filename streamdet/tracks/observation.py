"""What the tracker needs of one frame. It is small, so the pixels can stay in the worker."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from streamdet.tracks.cuts import thumbnail
from streamdet.tracks.looks import look_of

Sighting = tuple[list[float], bytes]
"""One detection: its row (see streamdet.rows) and its look."""


class Observation(NamedTuple):
    """A frame's size, its thumbnail for finding cuts, and its detections by label."""

    size: tuple[int, int]  # width, height
    thumbnail: np.ndarray
    sightings: dict[str, list[Sighting]]


def observe(luma: np.ndarray, rows_by_label: Mapping[str, np.ndarray], small: np.ndarray | None = None) -> Observation:
    """Describe a frame and any detector's rows for it. `small` is `thumbnail(luma)`, if that is already at hand."""
    sightings = {label: [(row, look_of(luma, row)) for row in rows.tolist()] for label, rows in rows_by_label.items()}
    return Observation((luma.shape[1], luma.shape[0]), thumbnail(luma) if small is None else small, sightings)
