"""What the paper trains on: portraits moved into each cell's poses, and blocks of background (section 8).

A pose's position is the eyes' midpoint, and its size the distance between them.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from tqdm import tqdm

from streamdet.engine.features.haar import Haar
from streamdet.engine.pyramid import BLOCK, Pyramid, blocks_in
from streamdet.errors import StreamdetError
from streamdet_train.data.pictures import Picture
from streamdet_train.tree.poses import OCTAVE, TILT, Place
from streamdet_train.tree.windows import Patches

WINDOW = (16, 16)
SIDE = WINDOW[0] * Haar.cell
BOX_WIDTH, BOX_HEIGHT = 2.2, 2.9
"""A face's box, in eye distances."""

_EYE_LINE = 0.4  # of the way down the box
_OCTAVES = 4
_BACKDROPS = 4000


def central_pose(place: Place, least_distance: float) -> np.ndarray:
    """A place's row of Tree.poses."""
    middle = place.cell.middle
    distance, angle = least_distance * 2 ** middle[OCTAVE], np.radians(middle[TILT])
    across, down = distance * np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    centre = middle[:2] + (0.5 - _EYE_LINE) * BOX_HEIGHT * down
    return np.r_[centre, BOX_WIDTH * distance, BOX_HEIGHT * distance, middle[:2] - across / 2, middle[:2] + across / 2]


class Faces:
    """Portraits, each cut out along the ellipse that fits its picture and pasted onto background."""

    def __init__(
        self,
        portraits: Sequence[Picture],
        scenes: Sequence[np.ndarray],
        least_distance: float,
        rng: np.random.Generator,
    ) -> None:
        labelled = [(picture, thing.eyes) for picture in portraits for thing in picture.things if thing.eyes]
        if len(labelled) < 3:
            raise StreamdetError(f"the paper's method needs 3 or more faces with eyes, but found {len(labelled)}")
        for picture, (left, right) in labelled:
            if left == right:
                raise StreamdetError(f"{picture.path}: both eyes are labelled at the same point")
        self._cutouts = [_cut_out(picture.grey()) for picture, _ in labelled]
        self._eyes = np.array([eyes for _, eyes in labelled]) @ [1, 1j]  # a similarity is a product of complex numbers
        self._least_distance = least_distance
        self._backdrops = np.stack([_piece(scenes[n], rng) for n in rng.integers(len(scenes), size=_BACKDROPS)])

    def windows(self, place: Place, count: int, rng: np.random.Generator) -> np.ndarray:
        """What the node at `place` reads of each face in `count` random poses of its cell, uint8 (n, 256)."""
        found, (low, high) = [], place.cell.bounds.T
        for cutout, (left, right) in zip(self._cutouts, self._eyes, strict=True):
            poses = rng.uniform(low, high, (count, 5))
            turns = (
                self._least_distance * 2 ** poses[:, OCTAVE] * np.exp(1j * np.radians(poses[:, TILT])) / (right - left)
            )
            middles = (poses[:, :2] - np.array([place.column, place.row]) * Haar.cell) @ [1, 1j]
            shifts = middles - turns * (left + right) / 2 + (turns - 1) * (0.5 + 0.5j)  # OpenCV counts pixel centres
            matrices = np.stack([turns.real, -turns.imag, shifts.real, turns.imag, turns.real, shifts.imag], 1)
            strip = np.vstack([cv2.warpAffine(cutout, matrix.reshape(2, 3), (SIDE, SIDE)) for matrix in matrices])
            behind = self._backdrops[rng.integers(_BACKDROPS, size=count)].reshape(-1, SIDE)
            pasted = cv2.convertScaleAbs(strip[..., 0] + behind * (1 - strip[..., 1]))
            found.append(Haar().compute(pasted, 0).reshape(count, -1).copy())
        return np.concatenate(found)


def background_patches(
    scenes: Sequence[np.ndarray], cutter: Patches, most: int, rng: np.random.Generator
) -> np.ndarray:
    """The patches of `most` random blocks from the scenes' pyramids, or of all if there are fewer, shuffled."""
    total = sum(blocks_in(s.shape[0] >> k) * blocks_in(s.shape[1] >> k) for s in scenes for k in range(_OCTAVES))
    share, found = min(1.1 * most / total + 1e-4, 1), []
    for scene in tqdm(scenes, "background", disable=None, leave=False):
        pyramid = Pyramid(scene)
        for image in (pyramid.level(0.5**octave) for octave in range(_OCTAVES)):
            if min(image.shape) >= BLOCK or image.shape == pyramid.picture.luma.shape:
                rows, columns = np.nonzero(rng.random([blocks_in(side) for side in image.shape]) < share)
                found.append(cutter.cut(cutter.features.compute(image, cutter.margin), rows, columns))
    patches = np.concatenate(found)
    return patches[rng.permutation(len(patches))[:most]]


def _cut_out(portrait: np.ndarray) -> np.ndarray:
    """float32 (height, width, 2): brightness times opacity, and opacity."""
    down, across = (np.linspace(-1, 1, side) for side in portrait.shape)
    opacity = np.clip((1 - np.hypot(down[:, None], across)) / 0.1, 0, 1)
    return np.dstack([portrait * opacity, opacity]).astype(np.float32)


def _piece(scene: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    top, left = (rng.integers(max(side - SIDE, 0) + 1) for side in scene.shape)
    piece = scene[top : top + SIDE, left : left + SIDE]
    return np.pad(piece, [(0, SIDE - side) for side in piece.shape], mode="edge")
