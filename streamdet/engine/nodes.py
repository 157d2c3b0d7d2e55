"""The classifiers at the tree's nodes. Each reads a window of the feature map as one vector of bytes.

Both kinds are a sum over rows of `vectors`, plus a bias:
  additive   gain · (clip(x - constant, 0, width) · vector); each row is one segment, and linear is a single one
  Gaussian   gain · exp(-width · |x - vector|²); each row is one virtual vector, and `constant` its squared length
"""

from typing import NamedTuple

import numpy as np

from streamdet.engine.checks import require, require_array
from streamdet.engine.jit import inner_kernel, kernel
from streamdet.engine.vector import RUN, dot, segment_dot

ADDITIVE, GAUSSIAN = 0, 1
KIND, FIRST, COUNT = range(3)
WIDTH, BIAS, THRESHOLD = range(3)
GAIN, CONSTANT = range(2)


class Classifiers(NamedTuple):
    """All of a tree's classifiers. One says yes when its score reaches its threshold."""

    table: np.ndarray  # int64 (classifiers, 3): KIND, and the FIRST and COUNT of its rows
    numbers: np.ndarray  # float64 (classifiers, 3): WIDTH, BIAS, THRESHOLD
    vectors: np.ndarray  # int8 (rows, size), where size is the window's, padded with zeros to whole runs
    terms: np.ndarray  # float64 (rows, 2): GAIN, CONSTANT

    def check(self, size: int) -> None:
        """Raise DamagedModelError unless the arrays fit together and suit windows of `size` bytes."""
        require_array("table", self.table, np.int64, None, 3)
        require_array("numbers", self.numbers, np.float64, len(self.table), 3)
        require_array("vectors", self.vectors, np.int8, None, padded_size(size))
        require_array("terms", self.terms, np.float64, len(self.vectors), 2)
        kind, first, count = self.table.T
        inside = (first >= 0) & (count > 0) & (first < len(self.vectors)) & (count <= len(self.vectors) - first)
        require((np.isin(kind, (ADDITIVE, GAUSSIAN)) & inside).all(), "a classifier's rows are out of range")

    def scores(self, classifier: int, windows: np.ndarray) -> np.ndarray:
        """One classifier's scores for uint8 (n, padded size), exactly as the search computes them."""
        if windows.dtype != np.uint8 or windows.shape[1:] != self.vectors.shape[1:]:
            raise ValueError(f"expected uint8 windows of {self.vectors.shape[1]} bytes")
        return _scores(np.ascontiguousarray(windows), classifier, *self)


def padded_size(size: int) -> int:
    """`size` rounded up to whole runs."""
    return -(-size // RUN) * RUN


@inner_kernel
def score(
    window: np.ndarray, classifier: int, table: np.ndarray, numbers: np.ndarray, vectors: np.ndarray, terms: np.ndarray
) -> float:
    """One classifier's score for one window."""
    size, first, width = vectors.shape[1], table[classifier, FIRST], numbers[classifier, WIDTH]
    total = numbers[classifier, BIAS]
    if table[classifier, KIND] == ADDITIVE:
        for row in range(first, first + table[classifier, COUNT]):
            low = int(terms[row, CONSTANT])
            total += terms[row, GAIN] * segment_dot(window, vectors, row * size, size, low, int(width))
    else:
        length = dot(window, window, 0, size)
        for row in range(first, first + table[classifier, COUNT]):
            distance = length + terms[row, CONSTANT] - 2 * dot(window, vectors, row * size, size)
            total += terms[row, GAIN] * np.exp(-width * distance)
    return total


@kernel
def _scores(
    windows: np.ndarray, classifier: int, table: np.ndarray, numbers: np.ndarray, vectors: np.ndarray, terms: np.ndarray
) -> np.ndarray:
    out = np.empty(len(windows))
    for n in range(len(windows)):
        out[n] = score(windows[n], classifier, table, numbers, vectors, terms)
    return out
