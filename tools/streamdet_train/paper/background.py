"""The background that the paper trains on: a fixed sample, and what passes a node's ancestors (section 8)."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from streamdet.engine.pyramid import BLOCK, Pyramid, blocks_in
from streamdet_train.tree.nodes import Node, additive_node
from streamdet_train.tree.windows import Patches

_OCTAVES = 4
_PASSES = 16  # over the scenes, at most, in search of path-dependent background


def background_patches(
    scenes: Sequence[np.ndarray], cutter: Patches, count: int, rng: np.random.Generator
) -> np.ndarray:
    """The patches of `count` random blocks from the scenes' pyramids, or of all if there are fewer, shuffled."""
    total = sum(blocks_in(s.shape[0] >> k) * blocks_in(s.shape[1] >> k) for s in scenes for k in range(_OCTAVES))
    share, found = min(1.1 * count / total + 1e-4, 1), []
    for image in (image for scene in scenes for image in _levels(scene)):
        rows, columns = np.nonzero(rng.random([blocks_in(side) for side in image.shape]) < share)
        found.append(cutter.cut(cutter.features.compute(image, cutter.margin), rows, columns))
    patches = np.concatenate(found)
    return patches[rng.permutation(len(patches))[:count]]


def path_dependent(
    scenes: Sequence[np.ndarray], cutter: Patches, nodes: Sequence[Node], count: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """For each classifier of the level below `nodes`, up to `count` windows that its ancestors say yes to.

    Few get deep, so the scenes are searched again and again: mirrored, turned, stretched and as negatives.
    """
    poses, features = cutter.poses, cutter.features
    depth = next(place.depth for place in poses.places if place.classifier == len(nodes))
    classifiers = poses.classifiers_at(depth)
    refusing = additive_node(np.zeros((1, poses.window[0] * poses.window[1])), 127, -1)
    tree = poses.assemble([*nodes, *[refusing] * len(classifiers)], lambda _: np.ones(8))
    found, blocks = [], 0
    for image in _views(scenes, rng):
        cells, active = features.compute(image, cutter.margin), np.ones([blocks_in(n) for n in image.shape], bool)
        _, work = tree.walk(cells, features.cell, active, np.inf)
        found.append(cutter.cut(cells, *np.nonzero(work[..., 1] == depth)))
        blocks += len(found[-1])
        if blocks >= count:
            break
    patches = np.concatenate(found)
    arrivals, windows = list(zip(poses.places, cutter.walk(patches, nodes), strict=True)), []
    for classifier in classifiers:
        own = [cutter.windows(patches, place, rows) for place, (rows, _) in arrivals if place.classifier == classifier]
        windows.append(np.concatenate(own)[rng.permutation(sum(map(len, own)))[:count]])
    return windows


def _views(scenes: Sequence[np.ndarray], rng: np.random.Generator) -> Iterator[np.ndarray]:
    for number in np.concatenate([rng.permutation(len(scenes)) for _ in range(_PASSES)]):
        scene = np.rot90(scenes[number][:, :: rng.choice([1, -1])], rng.choice([0, 0, 0, 1, 2, 3]))
        size = np.ceil(np.array(scene.shape[::-1]) * 2 ** rng.uniform(-0.6, 0.4, 2)).astype(int)
        view = cv2.resize(scene, size.tolist())
        yield from _levels(~view if rng.random() < 0.25 else view)


def _levels(scene: np.ndarray) -> list[np.ndarray]:
    pyramid = Pyramid(scene)
    return [
        pyramid.level(0.5**octave) for octave in range(_OCTAVES) if not octave or min(scene.shape) >> octave >= BLOCK
    ]
