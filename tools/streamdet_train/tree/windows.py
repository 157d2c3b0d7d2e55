"""Training examples for a tree. Each is a patch: the feature cells that any node of one block can read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streamdet.engine.features import Features
from streamdet.engine.gate import MARGIN, Gate
from streamdet.engine.network import PADDING
from streamdet.engine.pyramid import BLOCK, blocks_in
from streamdet_train.data.render import Tiles
from streamdet_train.tree.nodes import Node
from streamdet_train.tree.poses import Place, PoseTree


class Ungated:
    """A backbone's gated layers, computed everywhere, as features that a tree can be designed on."""

    def __init__(self, early: Features, gate: Gate) -> None:
        self._early, self._gate = early, gate
        self.reduction, self.colour, self.cell, self.channels = early.reduction, early.colour, BLOCK, gate.channels
        self.reach = early.reach + BLOCK * int(gate.network.layers[:, PADDING].sum())

    def compute(self, image: np.ndarray, margin: int, chroma: np.ndarray | None = None) -> np.ndarray:
        """See `Features`. Such a tree has no margin."""
        cells = self._early.compute(image, MARGIN, chroma)
        everywhere = np.ones(np.subtract(cells.shape[:2], 2 * MARGIN), bool)
        return self._gate.refine(cells, everywhere, -np.inf)[MARGIN:-MARGIN, MARGIN:-MARGIN].copy()


@dataclass(frozen=True)
class Patches:
    """Cuts patches, uint8 (n, rows, columns, channels), for one tree, with the engine's own feature code."""

    features: Features
    poses: PoseTree

    @cached_property
    def _corners(self) -> tuple[np.ndarray, np.ndarray]:
        corners = np.array([(place.row, place.column) for place in self.poses.places])
        return corners.min(0), corners.max(0) + self.poses.window

    @cached_property
    def _overhang(self) -> np.ndarray:
        first, last = self._corners
        return np.maximum(np.maximum(-first, last - BLOCK // self.features.cell), 0)

    @property
    def margin(self) -> int:
        """The margin that `cut` expects of a feature map. It is the whole tree's, as in Tree.margin."""
        return int(self._overhang.max())

    @cached_property
    def tile(self) -> tuple[int, int]:
        """Height and width, in pixels of the level, of a picture whose middle block has all that it depends on."""
        height, width = (
            BLOCK * (1 + 2 * blocks_in(int(cells) * self.features.cell + self.features.reach))
            for cells in self._overhang
        )
        return height, width

    def cut(self, cells: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The patches of the blocks at `rows` and `columns` of a feature map."""
        (first, last), step = self._corners, BLOCK // self.features.cell
        every = np.lib.stride_tricks.sliding_window_view(cells, (*(last - first), cells.shape[2]))[:, :, 0]
        return every[self.margin + first[0] + rows * step, self.margin + first[1] + columns * step]

    def of_tiles(self, tiles: Tiles) -> np.ndarray:
        """The patch of each picture's middle block. The pictures are `tile`, reduced as the features want them."""
        row, column = (np.array([side // BLOCK // 2]) for side in self.tile)
        maps = (self.features.compute(luma, self.margin, chroma) for luma, chroma in zip(*tiles, strict=True))
        return np.concatenate([self.cut(cells, row, column) for cells in maps])

    def windows(self, patches: np.ndarray, place: Place, chosen: np.ndarray | slice = slice(None)) -> np.ndarray:
        """What the node at `place` reads in the `chosen` patches, uint8 (n, size)."""
        (top, left), (rows, columns) = (place.row, place.column) - self._corners[0], self.poses.window
        return patches[chosen, top : top + rows, left : left + columns].reshape(-1, rows * columns * patches.shape[3])

    def walk(self, patches: np.ndarray, nodes: Sequence[Node]) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each place, the patches that get its yes and all its ancestors', and its scores for them.

        A place whose classifier is not yet in `nodes` says yes to all.
        """
        results: list[tuple[np.ndarray, np.ndarray]] = []
        for place in self.poses.places:
            arrived = results[place.parent][0] if place.parent >= 0 else np.arange(len(patches))
            scores, threshold = np.zeros(len(arrived)), 0.0
            if place.classifier < len(nodes):
                node = nodes[place.classifier]
                scores, threshold = node.scores(self.windows(patches, place, arrived)), node.threshold
            results.append((arrived[scores >= threshold], scores[scores >= threshold]))
        return results
