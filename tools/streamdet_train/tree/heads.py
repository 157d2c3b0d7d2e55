"""The tree whose nodes are the linear heads that the backbone was trained under.

Note [Backbone heads]: for each block, output 0 is the log-odds that an object is centred in it. The next LEAVES say the
same of each half of the block across, each half down, and each half of the octave. The last four are the object's box:
its centre's offset from the block's, in blocks, and the logs of its width and height over the usual ones.
"""

from dataclasses import replace

import numpy as np

from streamdet.engine.pyramid import BLOCK
from streamdet.engine.tree import Tree
from streamdet_train.recipe import TreeRecipe
from streamdet_train.tree.nodes import additive_node, linear_head
from streamdet_train.tree.poses import OCTAVE, Cell, Place, PoseTree

LEAVES = 8
BOX = 1 + LEAVES
OUTPUTS = BOX + 4
MIDDLE_OCTAVE = 0.55
_FLOOR = -7.0  # log-odds under which no use of a model wants a candidate


def tree_of_heads(
    weights: np.ndarray, biases: np.ndarray, recipe: TreeRecipe, least_height: float, aspect: float
) -> Tree:
    """Output 0 as the root, and below it the leaves, if the recipe has a level."""
    levels = [("position", "scale")] if recipe.levels else []
    poses = PoseTree(Cell(octave=(0, 2 * MIDDLE_OCTAVE)), levels, window=(1, 1), cell=BLOCK)  # type: ignore[arg-type]

    def pose_of(place: Place) -> np.ndarray:
        centre, height = place.cell.middle[:2], least_height * 2 ** place.cell.middle[OCTAVE]
        return np.r_[centre, aspect * height, height, centre, centre]

    nodes, slopes, offsets = [], [], []
    for output, place in enumerate(poses.places):
        nodes.append(replace(additive_node(weights[None, output], 127, biases[output]), threshold=_FLOOR))
        pose, growth = pose_of(place), np.log(2) * (MIDDLE_OCTAVE - place.cell.middle[OCTAVE])
        gains = np.r_[BLOCK / pose[3], BLOCK / pose[3], 1, 1]
        slopes.append(weights[BOX : BOX + 4] * gains[:, None])
        offsets.append(biases[BOX : BOX + 4] * gains + np.r_[(BLOCK / 2 - pose[:2]) / pose[3], growth, growth])
    return poses.assemble(nodes, pose_of, box_regression=linear_head(np.concatenate(slopes), np.concatenate(offsets)))
