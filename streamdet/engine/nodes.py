"""The classifiers at the tree's nodes. Each reads a window of the feature map as one vector of bytes.

Each kind is a sum over rows of `vectors`, plus a bias:
  additive   gain · (clip(x - constant, 0, width) · vector); each row is one segment, and linear is a single one
  Gaussian   gain · exp(-width · |x - vector|²); each row is one virtual vector, and `constant` its squared length
  normalised Gaussian, of the part of the window under a mask. The first row is that mask of 0 and 1, and makes x into
             gain · d / √(|d|² + constant), where d is that part less its mean. The other rows sum to 0, and are 0
             outside the mask
"""

from typing import NamedTuple

import numpy as np

from streamdet.engine.checks import require, require_array
from streamdet.engine.jit import inner_kernel, kernel
from streamdet.engine.vector import RUN, dot, segment_dot

ADDITIVE, GAUSSIAN, NORMALISED = range(3)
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
        require(
            (np.isin(kind, (ADDITIVE, GAUSSIAN, NORMALISED)) & inside).all(), "a classifier's rows are out of range"
        )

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
    elif table[classifier, KIND] == GAUSSIAN:
        length = dot(window, window, 0, size)
        for row in range(first, first + table[classifier, COUNT]):
            distance = length + terms[row, CONSTANT] - 2 * dot(window, vectors, row * size, size)
            total += terms[row, GAIN] * np.exp(-width * distance)
    else:
        total += _normalised_sum(window, vectors, terms, first, table[classifier, COUNT], width)
    return total


@inner_kernel
def cost_of(table: np.ndarray, classifier: int) -> int:
    """How many segments or kernel evaluations one test takes."""
    return table[classifier, COUNT] - (table[classifier, KIND] == NORMALISED)


@kernel  # not inlined, which would slow the other kinds
def _normalised_sum(
    window: np.ndarray, vectors: np.ndarray, terms: np.ndarray, first: int, count: int, width: float
) -> float:
    size, energy, total = vectors.shape[1], _masked_energy(window, vectors, first), 0.0
    scale = terms[first, GAIN] / np.sqrt(energy + terms[first, CONSTANT])
    for row in range(first + 1, first + count):
        distance = scale * scale * energy + terms[row, CONSTANT] - 2 * scale * dot(window, vectors, row * size, size)
        total += terms[row, GAIN] * np.exp(-width * distance)
    return total


@inner_kernel
def _masked_energy(window: np.ndarray, vectors: np.ndarray, row: int) -> float:
    """The sum of the squared differences from their mean of the values under a mask."""
    count, total, squares = np.int32(0), np.int32(0), np.int32(0)
    for k in range(vectors.shape[1]):
        under = np.int32(vectors[row, k])
        value = np.int32(under * np.int32(window[k]))
        count, total, squares = np.int32(count + under), np.int32(total + value), np.int32(squares + value * value)
    return squares - float(total) * total / max(float(count), 1.0)


@kernel
def _scores(
    windows: np.ndarray, classifier: int, table: np.ndarray, numbers: np.ndarray, vectors: np.ndarray, terms: np.ndarray
) -> np.ndarray:
    out = np.empty(len(windows))
    for n in range(len(windows)):
        out[n] = score(windows[n], classifier, table, numbers, vectors, terms)
    return out
