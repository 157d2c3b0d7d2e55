"""The pose tree: a block's poses, split level by level into ever smaller cells."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product
from typing import Literal

import numpy as np

from streamdet.engine.head import LinearHead
from streamdet.engine.pyramid import BLOCK
from streamdet.engine.tree import Tree
from streamdet_train.tree.nodes import Node, pack

Split = Literal["position", "scale", "tilt", "view"]
Range = tuple[float, float]

POSE_X, POSE_Y, OCTAVE, TILT, VIEW = range(5)
_PARTS = {"position": {"x": 2, "y": 2}, "scale": {"octave": 2}, "tilt": {"tilt": 2}, "view": {"view": 3}}


@dataclass(frozen=True)
class Cell:
    """A set of poses. A pose is five numbers, in the order of these ranges."""

    x: Range = (0, BLOCK)  # of the object's anchor, in pixels from the block's corner
    y: Range = (0, BLOCK)
    octave: Range = (0, 1)  # its size, in octaves above the least
    tilt: Range = (-180, 180)  # degrees
    view: Range = (-1, 1)  # from facing the picture's left to facing its right

    @property
    def bounds(self) -> np.ndarray:
        """(5, 2): the low and high end of each range."""
        return np.array([self.x, self.y, self.octave, self.tilt, self.view], float)

    @property
    def middle(self) -> np.ndarray:
        """The central pose."""
        return self.bounds.mean(1)

    def holds(self, poses: np.ndarray) -> np.ndarray:
        """Which of (n, 5) poses are in this cell."""
        return np.all((poses >= self.bounds[:, 0]) & (poses <= self.bounds[:, 1]), axis=1)

    def split(self, splits: Sequence[Split]) -> list["Cell"]:
        """The cells that these splits, all at once, make of this one. With no split, it is tested again."""
        if not splits:
            return [self]
        parts = _PARTS[splits[0]]
        ranges = [_divided(getattr(self, name), count) for name, count in parts.items()]
        children = [replace(self, **dict(zip(parts, choice, strict=True))) for choice in product(*ranges)]
        return [cell for child in children for cell in child.split(splits[1:])]


def _divided(whole: Range, count: int) -> list[Range]:
    return list(pairwise(np.linspace(whole[0], whole[1], count + 1).tolist()))


@dataclass(frozen=True)
class Place:
    """One node of the pose tree."""

    cell: Cell
    depth: int  # from 1
    parent: int  # its index in PoseTree.places, or -1
    row: int  # of its window's first feature cell, from the block's first
    column: int
    classifier: int


class PoseTree:
    """The places in depth-first order. Cells that differ only by a shift of the feature grid share a classifier.

    `levels` lists the splits that lead to each level below the root. Classifiers are numbered level by level.
    """

    def __init__(self, root: Cell, levels: Sequence[Sequence[Split]], *, window: tuple[int, int], cell: int) -> None:
        self.window, self.cell, self.depth = window, cell, len(levels) + 1
        found: list[tuple[Cell, int, int, int, int]] = []

        def visit(poses: Cell, depth: int, parent: int) -> None:
            middle = poses.middle[[POSE_Y, POSE_X]]
            row, column = np.floor(middle / cell - np.array(window) / 2 + 0.5).astype(int).tolist()
            found.append((poses, depth, parent, row, column))
            index = len(found) - 1
            for child in poses.split(levels[depth - 1]) if depth < self.depth else ():
                visit(child, depth + 1, index)

        visit(root, 1, -1)
        keys = [
            (depth, *(poses.bounds - np.array([column, row, 0, 0, 0])[:, None] * cell).ravel().tolist())
            for poses, depth, _, row, column in found
        ]
        numbers = {key: number for number, key in enumerate(sorted(set(keys)))}
        self.places = [Place(*fields, numbers[key]) for fields, key in zip(found, keys, strict=True)]

    def classifiers_at(self, depth: int) -> list[int]:
        """The classifiers of one level."""
        return sorted({place.classifier for place in self.places if place.depth == depth})

    def assemble(
        self,
        nodes: Sequence[Node],
        pose_of: Callable[[Place], np.ndarray],
        *,
        merge: str = "best",
        box_regression: LinearHead | None = None,
    ) -> Tree:
        """The engine's tree, down to the last level that `nodes`, one for each classifier, cover.

        `pose_of` gives a place's row of Tree.poses.
        """
        places = [place for place in self.places if place.classifier < len(nodes)]
        depths = [place.depth for place in places]
        table = [
            (
                p.classifier,
                p.row,
                p.column,
                next((k for k in range(n + 1, len(places)) if depths[k] <= p.depth), len(places)),
                p.depth,
            )
            for n, p in enumerate(places)
        ]
        poses = np.array([pose_of(place) for place in places], float)
        return Tree(self.window, np.array(table, np.int64), poses, pack(nodes), merge, box_regression)
