"""Agglomerative clustering by average linkage, with pairs that must stay apart.

The mean of all dot products between two clusters is the dot product of their means, so no matrix of distances is kept.
Candidates for merging come from each cluster's nearest neighbours, and memory grows with the number of vectors alone.
"""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np

from streamdet.engine.jit import kernel

_NEIGHBOURS = 8
_FEW = 10_000  # clusters, among which a pass takes under a second
_WELL_KNOWN = 3  # members, from which a cluster's mean has lost most of their noise
_TILE = 1024  # rows and columns of the similarities that are computed at once


def cluster(
    vectors: np.ndarray,
    apart: Iterable[tuple[int, int]],
    threshold: Callable[[int], float],
    regain: float = 0,
    leeway: float = 0,
) -> np.ndarray:
    """A label for each vector, which is the index of one of its cluster's members.

    `threshold(count)` is the least similarity at which two clusters merge while there are `count` of them.
    Averaging takes noise out of a cluster, but also shortens it. With `regain` 1 it gets its members' length back, with
    0.5 half of that, and with 0 this is plain average linkage.
    At the end, a small cluster may join a well-known one from `leeway` under the threshold, if it is closer by
    `leeway` than any other such.
    """
    clusters = _Clusters(vectors, apart, regain)
    roots = clusters.roots()
    while True:
        count, unsettled = len(roots), roots
        while len(unsettled) > 1:
            unsettled = clusters.merge_among(unsettled, threshold(count))
        roots = clusters.roots()
        if len(roots) == count or len(roots) > max(count / 2, _FEW):  # a further pass would cost much, for little
            break
    if leeway and len(roots) > 1:
        clusters.adopt(roots, threshold(len(roots)) - leeway, leeway)
    return np.array([clusters.find(member) for member in range(len(vectors))], int)


class _Clusters:
    """A union-find forest. Each root has its cluster's mean and size, and the roots that it must stay apart from."""

    def __init__(self, vectors: np.ndarray, apart: Iterable[tuple[int, int]], regain: float) -> None:
        self._means, self._sums, self._regain = np.array(vectors, np.float32), np.array(vectors, np.float32), regain
        self._lengths = np.linalg.norm(vectors, axis=-1)  # summed over the members
        self._parents, self._sizes = list(range(len(vectors))), [1] * len(vectors)
        self._apart: defaultdict[int, set[int]] = defaultdict(set)
        for first, second in apart:
            self._apart[first].add(second)
            self._apart[second].add(first)

    def roots(self) -> np.ndarray:
        return np.flatnonzero(self._parents == np.arange(len(self._parents)))

    def find(self, member: int) -> int:
        parents = self._parents
        while parents[member] != member:
            parents[member] = parents[parents[member]]
            member = parents[member]
        return member

    def merge_among(self, roots: np.ndarray, threshold: float) -> np.ndarray:
        """Merge neighbours, the most similar first. Returns the clusters that may have further neighbours to join."""
        neighbours, scores = _nearest(self._means[roots], threshold)
        rows, places = np.nonzero(neighbours >= 0)
        pairs = np.sort([roots[rows], roots[neighbours[rows, places]]], axis=0).tolist()
        queued = dict(zip(zip(*pairs, strict=True), scores[rows, places].tolist(), strict=True))
        heap = [(-score, pair) for pair, score in queued.items()]
        heapq.heapify(heap)
        merged = False
        # Merging makes scores stale, so each is computed anew, and put back if it is no longer the best.
        while heap:
            first, second = sorted(map(self.find, heapq.heappop(heap)[1]))
            if first == second or second in self._apart.get(first, ()):
                continue
            score = float(self._means[first] @ self._means[second])
            if score < threshold:
                continue
            if not heap or score >= -heap[0][0] - 1e-6:
                self._merge(first, second)
                merged = True
            elif queued.get((first, second)) != score:
                queued[first, second] = score
                heapq.heappush(heap, (-score, (first, second)))
        crowded = roots[(neighbours >= 0).all(1) & merged]
        return np.unique([self.find(root) for root in crowded.tolist()])

    def adopt(self, roots: np.ndarray, threshold: float, margin: float) -> None:
        """Join each small cluster to its nearest well-known one, if that leads the next by `margin`."""
        sizes = np.array(self._sizes)
        hosts, small = roots[sizes[roots] >= _WELL_KNOWN], roots[sizes[roots] < _WELL_KNOWN]
        claims: list[tuple[float, int, int]] = []
        means = self._means[hosts]
        for guests in np.split(small, range(_TILE, len(small), _TILE)) if len(hosts) else ():
            scores = self._means[guests] @ means.T
            best, nearest = scores.max(1), hosts[scores.argmax(1)]
            alone = (scores > best[:, None] - margin).sum(1) == 1
            clear = (best >= threshold) & alone
            claims += zip(best[clear].tolist(), guests[clear].tolist(), nearest[clear].tolist(), strict=True)
        for _, *pair in sorted(claims, reverse=True):
            guest, host = map(self.find, pair)
            if host not in self._apart.get(guest, ()):
                self._merge(guest, host)

    def _merge(self, first: int, second: int) -> None:
        small, large = sorted((first, second), key=self._sizes.__getitem__)
        self._parents[small] = large
        self._sizes[large] += self._sizes[small]
        self._sums[large] += self._sums[small]
        self._lengths[large] += self._lengths[small]
        gain = (self._lengths[large] / np.linalg.norm(self._sums[large])) ** self._regain
        self._means[large] = self._sums[large] * (gain / self._sizes[large])
        for other in self._apart.pop(small, ()):
            self._apart[other].discard(small)
            self._apart[other].add(large)
            self._apart[large].add(other)


def _nearest(vectors: np.ndarray, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """Each vector's nearest neighbours above `threshold`, best first and padded with -1, and their similarities."""
    neighbours = np.full((len(vectors), _NEIGHBOURS), -1)
    scores = np.full(neighbours.shape, threshold, np.float32)
    for top in range(0, len(vectors), _TILE):
        for left in range(0, top + 1, _TILE):
            tile = vectors[top : top + _TILE] @ vectors[left : left + _TILE].T
            _keep_nearest(tile, top, left, threshold, neighbours, scores)
    return neighbours, scores


@kernel
def _keep_nearest(
    tile: np.ndarray, top: int, left: int, threshold: float, neighbours: np.ndarray, scores: np.ndarray
) -> None:
    for row in range(len(tile)):
        for column in range(min(tile.shape[1], top + row - left)):
            score = tile[row, column]
            if score > threshold:
                for one, other in ((top + row, left + column), (left + column, top + row)):
                    place = _NEIGHBOURS - 1
                    if score > scores[one, place]:
                        while place and score > scores[one, place - 1]:
                            scores[one, place] = scores[one, place - 1]
                            neighbours[one, place] = neighbours[one, place - 1]
                            place -= 1
                        scores[one, place], neighbours[one, place] = score, other
