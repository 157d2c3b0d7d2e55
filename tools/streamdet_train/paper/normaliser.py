"""What a node reads of its window: the coefficients under the face, normalised for their mean and contrast."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from streamdet.engine.nodes import GAIN, NORMALISED
from streamdet_train.paper.faces import SIDE, in_window
from streamdet_train.paper.reduced_set import Expansion
from streamdet_train.tree.nodes import Node
from streamdet_train.tree.poses import Place

_CENTRE, _HALF_WIDTH, _HALF_HEIGHT = 0.15j, 1.15, 1.45  # of the mask's ellipse, in a face's own frame
_GROWTH = 0.2  # of those half axes, for each pixel by which the cell's positions spread
_FLOOR = 20  # is added to the variance, so that a flat window stays flat


@dataclass(frozen=True)
class Normaliser:
    """Windows become points of length up to 1, as in the engine's `normalised` nodes."""

    mask: np.ndarray  # bool (size,)

    @classmethod
    def of(cls, place: Place, cell: int, min_distance: float) -> Self:
        """The one for the faces of a place's cell."""
        (middle,), (step,) = in_window(place.cell.middle[None], place, cell, min_distance)
        centres = np.arange(cell / 2, SIDE, cell)
        points = ((centres + 1j * centres[:, None]).ravel() - middle) / step - _CENTRE
        more = _GROWTH * (place.cell.x[1] - place.cell.x[0] - 2) / abs(step)
        return cls(np.hypot(points.real / (_HALF_WIDTH + more), points.imag / (_HALF_HEIGHT + more)) <= 1)

    def points(self, windows: np.ndarray) -> np.ndarray:
        """float32 (n, coefficients under the mask) for uint8 (n, size)."""
        points = windows.compress(self.mask, 1).astype(np.float32)
        points -= points.mean(1, keepdims=True)
        points /= np.sqrt(np.einsum("ij,ij->i", points, points) + _FLOOR * points.shape[1])[:, None]
        return points

    def node(self, expansion: Expansion) -> Node:
        """A classifier of points, as the engine holds it. Its vectors must sum to zero, as points do."""
        scale = 126 / float(np.abs(expansion.vectors).max())
        sums = np.rint(np.cumsum(expansion.vectors * scale, 1, dtype=float))  # rounding these keeps each total zero
        vectors = np.zeros((1 + len(sums), len(self.mask)), np.int8)
        vectors[0], vectors[1:, self.mask] = self.mask, np.diff(sums, prepend=0)
        lengths = np.square(vectors[1:], dtype=float).sum(1)
        # Rounding changes a long vector's length enough to matter. Its weight makes up for that.
        change = lengths / scale**2 - np.square(expansion.vectors, dtype=float).sum(1)
        terms = np.c_[expansion.gammas * np.exp(expansion.width * change), lengths]
        terms = np.r_[[[scale, _FLOOR * self.mask.sum()]], terms]
        return Node(NORMALISED, vectors, terms, expansion.width / scale**2, expansion.bias)


def expansion_of(node: Node) -> Expansion:
    """The reverse of Normaliser.node, but for rounding."""
    scale = node.terms[0, GAIN]
    vectors = node.vectors[1:, node.vectors[0] > 0] / np.float32(scale)
    return Expansion(vectors, node.terms[1:, GAIN], float(node.width * scale**2), node.bias)


def kernels_in(node: Node) -> int:
    """How many kernel evaluations a test by a normalised node takes. Its first row is the mask."""
    return len(node.vectors) - 1
