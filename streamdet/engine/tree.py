"""The g-network: a coarse-to-fine walk of the pose tree in each block of a feature map (Sahbi and Geman, 2006).

A node is tested only when all its ancestors have said yes, and a leaf that says yes is a detection.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streamdet.engine.checks import require, require_array
from streamdet.engine.head import LinearHead, head_output
from streamdet.engine.jit import inner_kernel, kernel
from streamdet.engine.nodes import THRESHOLD, Classifiers, cost_of, score
from streamdet.engine.pyramid import BLOCK
from streamdet.engine.vector import RUN, copy_runs
from streamdet.rows import COLUMNS, HEIGHT, POINTS, SCORE, WIDTH, X, Y

CLASSIFIER, ROW, COLUMN, AFTER, DEPTH = range(5)
MERGES = ("best", "mean")


@dataclass(frozen=True)
class Tree:
    """Nodes in depth-first order.

    A block gives at most one candidate. With `merge` "best" it is the highest-scoring leaf's. With "mean", the
    paper's rule, it has the mean pose of the leaves that said yes, and the sum of their scores over their thresholds.
    """

    window: tuple[int, int]  # rows and columns of cells that every classifier reads
    # int64 (nodes, 5): its CLASSIFIER; the ROW and COLUMN of its window's first cell, from the block's first cell;
    # the first node AFTER its descendants; and its DEPTH, from 1.
    nodes: np.ndarray
    # float64 (nodes, 8): the central pose's box centre, width, height and eyes, in pixels from the block's corner.
    poses: np.ndarray
    classifiers: Classifiers
    merge: str = "best"
    # Four outputs for each classifier, which correct the best leaf's box: its centre in heights, and the logs of
    # its width and height.
    box_regression: LinearHead | None = None

    def check(self, channels: int) -> None:
        """Raise DamagedModelError unless a walk over cells of so many channels stays inside its arrays."""
        require(all(0 < side <= 64 for side in self.window), "the window is out of range")
        size = self.window[0] * self.window[1] * channels
        self.classifiers.check(size)
        require_array("nodes", self.nodes, np.int64, None, 5)
        require_array("poses", self.poses, np.float64, len(self.nodes), 8)
        classifier, row, column, after, _ = self.nodes.T
        sound = (classifier >= 0) & (classifier < len(self.classifiers.table))
        sound &= (row >= -64) & (row <= 64) & (column >= -64) & (column <= 64)
        sound &= (after > np.arange(len(after))) & (after <= len(after)) & (self.poses[:, 2:4] > 0).all(1)
        require(len(self.nodes) and sound.all(), "a node is out of range")
        require(self.merge in MERGES, f"the merge {self.merge!r} is unknown")
        if self.box_regression:
            self.box_regression.check(4 * len(self.classifiers.table), size)

    def margin(self, cell: int) -> int:
        """How many cells beyond its block a window reaches."""
        before, beyond = self._extent
        return max(before, beyond - BLOCK // cell, 0)

    def walk(
        self, cells: np.ndarray, cell: int, active: np.ndarray, least_score: float, slack: float = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Search the `active` blocks, bool (rows, columns), of a feature map with at least this tree's margin.

        `slack` lowers `least_score` and every node's threshold.
        Returns the candidates as rows, in pixels of the level, and int32 (rows, columns, 2): for each block the dot
        products taken and the deepest level tested.
        """
        shape = (*self.window, BLOCK // cell, (len(cells) - len(active) * BLOCK // cell) // 2)
        return _walk(cells, active, shape, least_score - slack, slack, self.merge == "mean", *self._arrays)

    @cached_property
    def _extent(self) -> tuple[int, int]:
        corners = self.nodes[:, [ROW, COLUMN]]
        return int(-corners.min()), int((corners + self.window).max())

    @cached_property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        box_regression = self.box_regression or LinearHead(np.zeros((0, RUN), np.int8), np.zeros((0, 2)))
        return (self.nodes, self.poses, *self.classifiers, *box_regression)


@inner_kernel
def gather(cells: np.ndarray, row: int, column: int, rows: int, columns: int, window: np.ndarray) -> None:
    """Copy a window of a feature map into a vector, and zeros after it. `window` needs 2 × RUN bytes to spare."""
    channels = cells.shape[2]
    line = columns * channels
    for k in range(rows):
        copy_runs(cells, ((row + k) * cells.shape[1] + column) * channels, window, k * line, line)
    copy_runs(_ZEROS, 0, window, rows * line, RUN)


_ZEROS = np.zeros(RUN, np.uint8)


@kernel
def _walk(
    cells: np.ndarray,
    active: np.ndarray,
    shape: tuple[int, int, int, int],
    least_score: float,
    slack: float,
    mean: bool,
    nodes: np.ndarray,
    poses: np.ndarray,
    table: np.ndarray,
    numbers: np.ndarray,
    vectors: np.ndarray,
    terms: np.ndarray,
    box_weights: np.ndarray,
    box_scales: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    rows, columns, block_cells, margin = shape
    window, pose = np.zeros(vectors.shape[1] + 2 * RUN, np.uint8), np.empty(8)
    work = np.zeros((active.shape[0], active.shape[1], 2), np.int32)
    out, count = np.empty((np.count_nonzero(active), COLUMNS)), 0
    for y in range(active.shape[0]):
        for x in range(active.shape[1]):
            if not active[y, x]:
                continue
            top, left = margin + y * block_cells, margin + x * block_cells
            node, gathered, leaves, best, best_score, excess, cost, depth = 0, -1, 0, 0, -np.inf, 0.0, 0, 0
            while node < len(nodes):
                classifier, row, column = nodes[node, CLASSIFIER], nodes[node, ROW], nodes[node, COLUMN]
                if gathered < 0 or row != nodes[gathered, ROW] or column != nodes[gathered, COLUMN]:
                    gather(cells, top + row, left + column, rows, columns, window)
                    gathered = node
                value = score(window, classifier, table, numbers, vectors, terms)
                cost, depth = cost + cost_of(table, classifier), max(depth, nodes[node, DEPTH])
                if value < numbers[classifier, THRESHOLD] - slack:
                    node = nodes[node, AFTER]
                    continue
                if nodes[node, AFTER] == node + 1:
                    for k in range(8):
                        pose[k] = poses[node, k] + (pose[k] if leaves else 0.0)
                    leaves, excess = leaves + 1, excess + value - numbers[classifier, THRESHOLD]
                    if value > best_score:
                        best, best_score = node, value
                node += 1
            work[y, x, 0], work[y, x, 1] = cost, depth
            if leaves == 0 or (excess if mean else best_score) < least_score:
                continue
            for k in range(8):
                pose[k] = pose[k] / leaves if mean else poses[best, k]
            if len(box_weights) and not mean:
                gather(cells, top + nodes[best, ROW], left + nodes[best, COLUMN], rows, columns, window)
                _regress_box(window, box_weights, box_scales, 4 * nodes[best, CLASSIFIER], pose)
            found = out[count]
            found[X], found[Y] = x * BLOCK + pose[0] - pose[2] / 2, y * BLOCK + pose[1] - pose[3] / 2
            found[WIDTH], found[HEIGHT], found[SCORE] = pose[2], pose[3], excess if mean else best_score
            for k in range(COLUMNS - POINTS):
                found[POINTS + k] = pose[4 + k] + (y if k % 2 else x) * BLOCK if k < 4 else np.nan
            count += 1
    return out[:count].copy(), work


@inner_kernel
def _regress_box(window: np.ndarray, weights: np.ndarray, scales: np.ndarray, first: int, pose: np.ndarray) -> None:
    """Correct a pose's box by what the window shows. The eyes move and grow with it."""
    growth = np.exp(min(max(head_output(window, weights, scales, first + 3), -3.0), 3.0))
    for axis in range(2):
        centre = pose[axis] + head_output(window, weights, scales, first + axis) * pose[3]
        for eye in (4 + axis, 6 + axis):
            pose[eye] = centre + (pose[eye] - pose[axis]) * growth
        pose[axis] = centre
    pose[2] *= np.exp(min(max(head_output(window, weights, scales, first + 2), -3.0), 3.0))
    pose[3] *= growth
