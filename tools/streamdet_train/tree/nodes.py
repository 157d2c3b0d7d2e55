"""One trained classifier in its 8-bit form, which scores exactly as it will in the search."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from streamdet.engine.head import LinearHead
from streamdet.engine.nodes import ADDITIVE, GAIN, GAUSSIAN, Classifiers, padded_size


@dataclass(frozen=True)
class Node:
    """See streamdet.engine.nodes."""

    kind: int
    vectors: np.ndarray
    terms: np.ndarray
    width: float
    bias: float
    threshold: float = 0.0

    def scores(self, windows: np.ndarray) -> np.ndarray:
        """Scores for uint8 windows (n, size)."""
        return pack([self]).scores(0, _padded(windows))

    def passes(self, windows: np.ndarray) -> np.ndarray:
        """To which windows it says yes."""
        return self.scores(windows) >= self.threshold

    def conserving(self, objects: np.ndarray, loss: float) -> "Node":
        """With the highest threshold, so the least background, that loses at most the share `loss` of `objects`."""
        return replace(self, threshold=float(np.quantile(self.scores(objects), loss, method="lower")))

    def rescaled(self, slope: float, offset: float) -> "Node":
        """The same classifier, giving slope × score + offset. The slope is positive."""
        terms = self.terms.copy()
        terms[:, GAIN] *= slope
        return replace(self, terms=terms, bias=self.bias * slope + offset, threshold=self.threshold * slope + offset)


def additive_node(slopes: np.ndarray, width: int, bias: float) -> Node:
    """Σ_s slopes[s] · clip(x - s × width, 0, width) + bias, for slopes (segments, size)."""
    vectors, gains = _quantised(slopes)
    return Node(ADDITIVE, vectors, np.c_[gains, np.arange(len(slopes)) * width], float(width), float(bias))


def gaussian_node(vectors: np.ndarray, gammas: np.ndarray, width: float, bias: float) -> Node:
    """Σ_k gammas[k] · exp(-width · |x - vectors[k]|²) + bias, with the vectors rounded to signed bytes."""
    rounded = np.clip(np.rint(vectors), -127, 127).astype(float)
    terms = np.c_[gammas, np.square(rounded).sum(1)]
    return Node(GAUSSIAN, _padded(rounded.astype(np.int8)), terms, float(width), float(bias))


def linear_head(weights: np.ndarray, biases: np.ndarray) -> LinearHead:
    """The 8-bit form of weights (outputs, size) · x + biases."""
    vectors, gains = _quantised(weights)
    return LinearHead(vectors, np.c_[gains, biases].astype(float))


def pack(nodes: Sequence[Node]) -> Classifiers:
    """Nodes as the engine holds them."""
    counts = np.array([len(node.vectors) for node in nodes])
    return Classifiers(
        np.c_[[node.kind for node in nodes], np.cumsum(counts) - counts, counts].astype(np.int64),
        np.array([(node.width, node.bias, node.threshold) for node in nodes], float),
        np.concatenate([node.vectors for node in nodes]),
        np.ascontiguousarray(np.concatenate([node.terms for node in nodes]), float),
    )


def unpack(classifiers: Classifiers) -> list[Node]:
    """The reverse of `pack`."""
    return [
        Node(kind, classifiers.vectors[first : first + count], classifiers.terms[first : first + count], *numbers)
        for (kind, first, count), numbers in zip(classifiers.table.tolist(), classifiers.numbers.tolist(), strict=True)
    ]


def _quantised(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    gains = np.maximum(np.abs(weights).max(1), 1e-30).astype(float) / 127
    return _padded(np.rint(weights / gains[:, None]).astype(np.int8)), gains


def _padded(rows: np.ndarray) -> np.ndarray:
    missing = padded_size(rows.shape[1]) - rows.shape[1]
    return np.ascontiguousarray(np.pad(rows, [(0, 0), (0, missing)]) if missing else rows)
