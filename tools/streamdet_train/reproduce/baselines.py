"""What the paper compares its g-network with: one SVM for one pose, and an f-network with linear upper levels."""

from dataclasses import replace

import numpy as np
from sklearn.svm import LinearSVC

from streamdet.engine.features.haar import Haar
from streamdet.engine.merge import merge
from streamdet.engine.pyramid import BLOCK, Pyramid, blocks_in
from streamdet.engine.tree import AFTER, COLUMN, ROW
from streamdet.rows import POINTS, SCORE, X
from streamdet_train.paper.examples import WINDOW, central_pose
from streamdet_train.paper.f_network import choose_width, fit_svm
from streamdet_train.paper.training import Training
from streamdet_train.tree.nodes import Node, additive_node
from streamdet_train.tree.poses import Cell, PoseTree

_SCALES, _SHRINK = 15, 0.83


class SingleSVM:
    """Table 1's SVM, for 2×2 pixels of position, a fifth of scale and ±5° of tilt."""

    def __init__(self, training: Training) -> None:
        recipe, rng = training.recipe, np.random.default_rng(training.recipe.seed)
        cell = Cell(x=(0, 2), y=(0, 2), octave=(0, float(np.log2(1.2))), tilt=(-5, 5))
        poses = PoseTree(cell, [], window=WINDOW, cell=Haar.cell)
        faces = training.faces.windows(poses.places[0], recipe.f_network.poses, rng)
        background = training.fixed_background(training.poses.places[0])
        width = choose_width(faces, background, recipe.f_network, rng)
        node = fit_svm(faces, background, width, recipe.f_network, rng)

        # For the engine it is a row of roots, one for each feature cell of a block.
        one = poses.assemble([node], lambda place: central_pose(place, recipe.eye_distance))
        shifts = np.indices((BLOCK // Haar.cell,) * 2).reshape(2, -1).T
        nodes = np.repeat(one.nodes, len(shifts), 0)
        nodes[:, [COLUMN, ROW]] += shifts
        nodes[:, AFTER] = np.arange(len(shifts)) + 1
        self._tree = replace(
            one, nodes=nodes, poses=one.poses + np.tile(shifts, 4) * Haar.cell * [1, 1, 0, 0, 1, 1, 1, 1]
        )
        self._vectors = len(node.vectors)

    def search(self, image: np.ndarray, overlap: float) -> tuple[np.ndarray, int, int]:
        """The merged detections, and how many windows and kernel evaluations they took."""
        tree, pyramid, found, evaluations = self._tree, Pyramid(image), [], 0
        for scale in _SHRINK ** np.arange(_SCALES):
            for left, top in ((0, 0), (2, 0), (0, 2), (2, 2)):  # the positions between feature cells
                level = np.ascontiguousarray(pyramid.level(scale)[top:, left:])
                active = np.ones([blocks_in(side) for side in level.shape], bool)
                rows, work = tree.walk(Haar().compute(level, tree.margin(Haar.cell)), Haar.cell, active, -np.inf)
                for x in (X, POINTS, POINTS + 2):
                    rows[:, x : x + 2] += left, top
                rows[:, np.arange(rows.shape[1]) != SCORE] /= scale
                found.append(rows)
                evaluations += int(work[..., 0].sum())
        return merge(np.concatenate(found), overlap, 0.0), evaluations // self._vectors, evaluations


def linear_upper_levels(training: Training, levels: int = 3) -> list[Node]:
    """Figure 3's heuristic: the f-network with linear SVMs at its first levels. They conserve faces as g nodes do."""
    nodes: list[Node] = []
    for depth, level in enumerate(training.free_levels, 1):
        if depth > min(levels, training.poses.depth - 1):
            nodes += level.nodes
            continue
        for faces in level.accepted:
            background = training.fixed_background(training.poses.places[0])[: len(faces)]
            windows, labels = np.concatenate([faces, background]), np.repeat([1, -1], [len(faces), len(background)])
            svm = LinearSVC(dual=False).fit((windows - 64.0) / 256, labels)
            slopes = svm.coef_ / 256
            node = additive_node(slopes, 127, svm.intercept_[0] - 64 * slopes.sum())
            nodes.append(node.conserving(faces, training.recipe.g_network.loss))
    return nodes
