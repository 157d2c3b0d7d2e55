"""What the tracker needs of one frame. It is small, so the pixels can stay in the worker."""

from collections.abc import Mapping
from math import isnan
from typing import NamedTuple

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.rows import COLUMNS, HEIGHT, POINTS, WIDTH, as_rows
from streamdet.tracks.cuts import thumbnail
from streamdet.tracks.descriptor import Patch, patch_of
from streamdet.yuv import Yuv, to_yuv

Row = list[float]
"""A row of streamdet.rows, without the landmarks that its model lacks."""
Measurement = tuple[Row, Patch]
"""One detection."""


class Observation(NamedTuple):
    """A frame's size, its thumbnail for finding cuts, and its detections by label."""

    size: tuple[int, int]  # width, height
    thumbnail: np.ndarray
    detections: dict[str, list[Measurement]]


def observe(
    picture: Yuv | np.ndarray, rows_by_label: Mapping[str, np.ndarray], small: np.ndarray | None = None
) -> Observation:
    """Describe a frame, which may be a grey or RGB array, and any detector's rows for it.

    `small` is `thumbnail(luma)`, if that is already at hand.
    """
    picture = picture if isinstance(picture, Yuv) else to_yuv(picture)
    detections = {
        label: [(row, patch_of(picture, row)) for row in map(_checked, as_rows(rows).tolist())]
        for label, rows in rows_by_label.items()
    }
    height, width = picture.luma.shape
    return Observation((width, height), thumbnail(picture.luma) if small is None else small, detections)


def _checked(row: Row) -> Row:
    if not (abs(sum(row[:POINTS])) < 1e9 and row[WIDTH] >= 0 and row[HEIGHT] >= 0):
        raise StreamdetError(f"a detection is x, y, width, height and score, but this one is {row[:POINTS]}")
    row[WIDTH], row[HEIGHT] = max(row[WIDTH], 0.1), max(row[HEIGHT], 0.1)
    end = POINTS
    while end < COLUMNS and not isnan(row[end] + row[end + 1]):
        end += 2
    return row[:end]
