"""What the paper compares its g-network with: one SVM for one pose, and an f-network with linear upper levels."""

from dataclasses import replace
from itertools import product

import numpy as np

from streamdet.engine.nms import weighted_nms
from streamdet.engine.pyramid import BLOCK, Pyramid, blocks_in
from streamdet.engine.tree import AFTER, COLUMN, ROW
from streamdet.rows import POINTS, SCORE, X
from streamdet_train.paper.f_network import choose_width, fit_svm
from streamdet_train.paper.faces import central_pose
from streamdet_train.paper.normaliser import Normaliser, kernels_in
from streamdet_train.paper.training import Training
from streamdet_train.recipe import NodeChoice
from streamdet_train.tree.learners import learn_node
from streamdet_train.tree.nodes import Node
from streamdet_train.tree.poses import Cell, PoseTree

_SCALES, _SHRINK = 15, 0.83


class SingleSVM:
    """Table 1's SVM, for 2×2 pixels of position, a fifth of scale and ±5° of tilt."""

    def __init__(self, training: Training) -> None:
        recipe, rng = training.recipe, np.random.default_rng(training.recipe.seed)
        cell = Cell(x=(0, 2), y=(0, 2), octave=(0, float(np.log2(1.2))), tilt=(-5, 5))
        self._features = features = training.features
        poses = PoseTree(cell, [], window=training.poses.window, cell=features.cell)
        normaliser = Normaliser.of(poses.places[0], features.cell, recipe.eye_distance)
        faces = normaliser.points(training.faces.windows(poses.places[0], features, recipe.eye_distance, rng))
        background = normaliser.points(training.fixed_background)
        width = choose_width(faces, background, recipe.f_network, rng)
        node = normaliser.node(fit_svm(faces, background, width, recipe.f_network, rng))

        # For the engine it is a row of roots, one for each feature cell of a block.
        one = poses.assemble([node], lambda place: central_pose(place, recipe.eye_distance))
        shifts = np.indices((BLOCK // self._features.cell,) * 2).reshape(2, -1).T
        nodes = np.repeat(one.nodes, len(shifts), 0)
        nodes[:, [COLUMN, ROW]] += shifts
        nodes[:, AFTER] = np.arange(len(shifts)) + 1
        self._tree = replace(
            one, nodes=nodes, poses=one.poses + np.tile(shifts, 4) * self._features.cell * [1, 1, 0, 0, 1, 1, 1, 1]
        )
        self._vectors = kernels_in(node)

    def search(self, image: np.ndarray, overlap: float) -> tuple[np.ndarray, int, int]:
        """The merged detections, and how many windows and kernel evaluations they took."""
        tree, pyramid, found, evaluations = self._tree, Pyramid(image), [], 0
        for scale in _SHRINK ** np.arange(_SCALES):
            for left, top in product(range(0, self._features.cell, 2), repeat=2):  # the positions between feature cells
                level = np.ascontiguousarray(pyramid.level(scale)[top:, left:])
                active = np.ones([blocks_in(side) for side in level.shape], bool)
                rows, work = tree.walk(
                    self._features.compute(level, tree.margin(self._features.cell)),
                    self._features.cell,
                    active,
                    -np.inf,
                )
                for x in (X, POINTS, POINTS + 2):
                    rows[:, x : x + 2] += left, top
                rows[:, np.arange(rows.shape[1]) != SCORE] /= scale
                found.append(rows)
                evaluations += int(work[..., 0].sum())
        return weighted_nms(np.concatenate(found), overlap, 0.0), evaluations // self._vectors, evaluations


def linear_upper_levels(training: Training, levels: int = 3) -> list[Node]:
    """Figure 3's heuristic: the f-network with linear SVMs at its first levels. They conserve faces as g nodes do."""
    nodes, rng = training.free_nodes, np.random.default_rng(training.recipe.seed)
    for number, place in {place.classifier: place for place in training.poses.places}.items():
        if place.depth <= min(levels, training.poses.depth - 1):
            faces = training.faces.windows(place, training.features, training.recipe.eye_distance, rng)
            node = learn_node(NodeChoice("additive", 1), faces, training.fixed_background, penalty=1, rng=rng)
            nodes[number] = node.conserving(faces, training.recipe.g_network.losses[place.depth - 1])
    return nodes
