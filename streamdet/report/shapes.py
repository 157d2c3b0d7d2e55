"""Every frame's boxes or covers, packed so that a page of many hours stays small and unpacks only what it shows.

web/data.js reads this format. A chunk is a table of int32 in column order, each value less the one above it, deflated.
"""

import base64
import zlib
from collections.abc import Iterable

import numpy as np

from streamdet.redaction.covers import Cover

STEPS = 8
"""In a pixel, and in a degree."""
_MAX_FRAMES, _MAX_SHAPES = 256, 4096  # of a chunk


class Shapes:
    """Takes each frame's shapes in turn. A track is stored as its place in `tracks`, and no track as -1."""

    def __init__(self) -> None:
        self.tracks: dict[int, int] = {}
        self._chunks: list[tuple[int, str]] = []
        self._rows: list[tuple[float, ...]] = []
        self._first = self._frames = 0

    def add(self, covers: Iterable[Cover]) -> None:
        for one in covers:
            place = -1 if one.track is None else self.tracks.setdefault(one.track, len(self.tracks))
            flags = (one.shape == "ellipse") | one.doubt << 1 | one.steady << 2 | one.hidden << 3 | one.guessed << 4
            geometry = one.x, one.y, one.half_width, one.half_height, one.tilt, one.size, one.padding
            self._rows.append((place, self._frames, flags, *geometry))
        self._frames += 1
        if self._frames - self._first >= _MAX_FRAMES or len(self._rows) >= _MAX_SHAPES:
            self._close_chunk()

    def chunks(self) -> list[tuple[int, str]]:
        """Each one's first frame, counted from the first that was added, and its content."""
        if self._frames > self._first:
            self._close_chunk()
        return self._chunks

    def _close_chunk(self) -> None:
        table = np.array(self._rows).reshape(-1, 10) * [1, 1, 1, *[STEPS] * 7]
        table = table[np.argsort(table[:, 0], kind="stable")].round()  # along a track, little changes
        self._chunks.append((self._first, pack(table.T.astype("<i4"))))
        self._rows, self._first = [], self._frames


def pack(values: np.ndarray) -> str:
    """The differences along the last axis, deflated, as base64."""
    differences = np.diff(values, prepend=values.dtype.type(0))
    return base64.b64encode(zlib.compress(differences.tobytes())).decode()
