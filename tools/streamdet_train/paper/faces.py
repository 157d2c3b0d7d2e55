"""The faces that the paper trains on: portraits, varied, and moved into each cell's poses (section 8).

A pose's position is the eyes' midpoint, and its size the distance between them. A point is a complex number, x + iy,
so that a similarity is a product. A face's own frame has that midpoint at 0, and the eyes at ±0.5.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from streamdet.engine.features.haar import Haar
from streamdet.errors import StreamdetError
from streamdet_train.data.pictures import Picture
from streamdet_train.paper.recipe import Variation
from streamdet_train.tree.poses import OCTAVE, TILT, Place

SIDE = 64
"""Of the window around a block, in pixels."""
BOX_WIDTH, BOX_HEIGHT = 2.2, 2.9
"""A face's box, in eye distances."""

_EYE_LINE = 0.4  # of the way down the box
_BACKDROPS = 4000

# Faces are kept upright, at this eye distance, in pictures of this shape with the eyes' midpoint here.
_DISTANCE, _SHAPE, _MIDDLE = 16, (60, 48), 24 + 26j
_Y, _X = ((np.indices(_SHAPE).T + 0.5 - [_MIDDLE.imag, _MIDDLE.real]).T / _DISTANCE).astype(np.float32, order="C")
_OUTLINE = np.hypot(_X / 0.97, (_Y - 0.15) / 1.6)  # 1 on the ellipse along which a face is cut out


def _bump(x: float, y: float, width: float, height: float) -> np.ndarray:
    return np.exp(-(((np.abs(_X) - x) / width) ** 2) - ((_Y - y) / height) ** 2)


# How far a head stands out towards the camera: a dome, a nose and two eye sockets. Turning moves each point that much.
_RELIEF = 0.25 - 0.55 * _X**2 - 0.12 * _X**4 - 0.16 * (_Y - 0.3) ** 2
_RELIEF += 0.35 * _bump(0, 0.5, 0.2, 0.35) - 0.2 * _bump(0.45, 0, 0.33, 0.22)


def central_pose(place: Place, min_distance: float) -> np.ndarray:
    """A place's row of Tree.poses."""
    middle = place.cell.middle
    distance, angle = min_distance * 2 ** middle[OCTAVE], np.radians(middle[TILT])
    across, down = distance * np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    centre = middle[:2] + (0.5 - _EYE_LINE) * BOX_HEIGHT * down
    return np.r_[centre, BOX_WIDTH * distance, BOX_HEIGHT * distance, middle[:2] - across / 2, middle[:2] + across / 2]


def random_poses(place: Place, count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, 5), evenly from the place's cell."""
    low, high = place.cell.bounds.T
    return rng.uniform(low, high, (count, 5))


def in_window(poses: np.ndarray, place: Place, cell: int, min_distance: float) -> tuple[np.ndarray, np.ndarray]:
    """For poses (n, 5), the eyes' midpoints in pixels of the place's window, and the steps from eye to eye."""
    middles = (poses[:, :2] - np.array([place.column, place.row]) * cell) @ [1, 1j]
    return middles, min_distance * 2 ** poses[:, OCTAVE] * np.exp(1j * np.radians(poses[:, TILT]))


def warped(image: np.ndarray, factor: complex, shift: complex, shape: tuple[int, int]) -> np.ndarray:
    """The image with each point p moved to factor × p + shift, and its edges repeated."""
    shift += (factor - 1) * (0.5 + 0.5j)  # OpenCV counts pixel centres
    matrix = np.array([[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]])
    return cv2.warpAffine(image, matrix, shape[::-1], borderMode=cv2.BORDER_REPLICATE)


class Faces:
    """`count` variants of each portrait, cut out along an ellipse, to be pasted onto pieces of the scenes."""

    def __init__(
        self,
        portraits: Sequence[Picture],
        scenes: Sequence[np.ndarray],
        count: int,
        variation: Variation,
        rng: np.random.Generator,
    ) -> None:
        labelled = [(picture, thing.eyes) for picture in portraits for thing in picture.things if thing.eyes]
        if len(labelled) < 3:
            raise StreamdetError(f"the paper's method needs 3 or more faces with eyes, but found {len(labelled)}")
        for picture, (left, right) in labelled:
            if left == right:
                raise StreamdetError(f"{picture.path}: both eyes are labelled at the same point")
        upright = np.stack([_upright(picture.grey(), *np.array(eyes) @ [1, 1j]) for picture, eyes in labelled])
        self._cutouts = np.concatenate([_variants(face, upright, count, variation, rng) for face in upright])
        self._backdrops = np.stack([_piece(scenes[n], rng) for n in rng.integers(len(scenes), size=_BACKDROPS)])

    def windows(self, place: Place, features: Haar, min_distance: float, rng: np.random.Generator) -> np.ndarray:
        """What the node at `place` reads of each variant, in a random pose of its cell: uint8 (n, size)."""
        poses = random_poses(place, len(self._cutouts), rng)
        middles, steps = in_window(poses, place, features.cell, min_distance)
        pasted = self._backdrops[rng.integers(_BACKDROPS, size=len(poses))]
        for cutout, middle, factor, target in zip(self._cutouts, middles, steps / _DISTANCE, pasted, strict=True):
            face, opacity = (warped(plane, factor, middle - factor * _MIDDLE, (SIDE, SIDE)) for plane in cutout)
            cv2.add(face, cv2.multiply(target, ~opacity, scale=1 / 255), target)
        return features.compute(pasted.reshape(-1, SIDE), 0).reshape(len(poses), -1).copy()


def _upright(portrait: np.ndarray, left: complex, right: complex) -> np.ndarray:
    """float32 `_SHAPE`. It is drawn at about the portrait's own size first, so that it does not alias."""
    zoom = int(np.ceil(abs(right - left) / _DISTANCE))
    factor = zoom * _DISTANCE / (right - left)
    large = warped(portrait, factor, zoom * _MIDDLE - factor * (left + right) / 2, (zoom * _SHAPE[0], zoom * _SHAPE[1]))
    return cv2.resize(large, _SHAPE[::-1], interpolation=cv2.INTER_AREA).astype(np.float32)


def _variants(
    face: np.ndarray, others: np.ndarray, count: int, variation: Variation, rng: np.random.Generator
) -> np.ndarray:
    """uint8 (count, 2, height, width): brightness times opacity, and opacity."""

    def normal() -> np.ndarray:
        return rng.standard_normal((count, 1, 1), np.float32)

    def smooth(knots: int) -> np.ndarray:
        coarse = rng.standard_normal((count * (knots + 1), knots), np.float32)
        return cv2.resize(coarse, (_SHAPE[1], count * _SHAPE[0]), interpolation=cv2.INTER_CUBIC).reshape(-1, *_SHAPE)

    faces = np.where(variation.mirror & (normal() > 0), face[:, ::-1], face)
    faces += variation.blend * normal() * (others[rng.integers(len(others), size=count)] - faces)

    x = _X + variation.turn * normal() * _RELIEF + variation.warp * (smooth(4) + normal() * _Y)
    y = _Y + variation.turn * 0.7 * normal() * _RELIEF + variation.warp * (smooth(4) + 1.4 * normal() * _Y)
    columns, rows = _DISTANCE * x + (_MIDDLE.real - 0.5), _DISTANCE * y + (_MIDDLE.imag - 0.5)
    for one, across, down in zip(faces, columns, rows, strict=True):
        one[:] = cv2.remap(one, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    sideways = np.tanh((_X - 0.3 * normal()) * np.exp(0.4 + 0.4 * normal()))
    light = normal() - 0.4 + normal() * sideways + 0.5 * normal() * np.tanh(_Y - 0.4) + 0.55 * smooth(8)
    faces = np.clip(faces * np.exp(variation.light * light), 0, 255)

    opacity = np.clip(8 * (1 + 0.05 * normal() - _OUTLINE) + 0.5, 0, 1)
    opacity[:, [0, -1]] = 0  # since edges are repeated
    return np.rint(np.stack([faces * opacity, 255 * opacity], 1)).astype(np.uint8)


def _piece(scene: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    top, left = (rng.integers(max(side - SIDE, 0) + 1) for side in scene.shape)
    piece = scene[top : top + SIDE, left : left + SIDE]
    return np.pad(piece, [(0, SIDE - side) for side in piece.shape], mode="edge")
