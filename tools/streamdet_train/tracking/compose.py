"""Sequences with known ids, made by moving cut-outs of labelled pictures over a background."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from streamdet_train.data.pictures import Box

WIDTH, HEIGHT = 640, 360
_SHAKE = 40  # pixels of background kept round the picture, for the camera to move in


class Figure(NamedTuple):
    """An RGB picture, and the box of the object in it."""

    picture: np.ndarray
    box: Box


@dataclass(frozen=True)
class Scene:
    """What happens in a sequence. Speeds are in object widths a second."""

    count: int = 4
    speed: float = 1.5  # of a steady walk across the picture
    wander: float = 0.3  # of aimless movement on top of that
    shake: float = 0.0  # of the camera
    books: int = 0  # times that something is held in front of each object
    fps: float = 25.0
    seconds: float = 8.0


SCENES = {
    "crossing": Scene(),
    "books": Scene(count=3, speed=0.2, wander=0.6, books=2),
    "jostling": Scene(count=6, speed=0.3, wander=1.5),
    "handheld": Scene(speed=0.7, shake=2.0, books=1),
    "crowd": Scene(count=10, speed=1.0),
    "slow camera": Scene(fps=8.0, seconds=16.0, wander=0.6, books=1),
}


class Composed(NamedTuple):
    """One frame. As in MOTChallenge, the truth includes objects that are hidden behind others."""

    time: float
    rgb: np.ndarray
    ids: np.ndarray
    boxes: np.ndarray
    visible: np.ndarray  # the share of each box


def compose(scene: Scene, figures: Sequence[Figure], background: np.ndarray, seed: int) -> Iterator[Composed]:
    """The frames of a scene. Each object tilts, narrows as if turning, and passes through changing light."""
    random = np.random.default_rng(seed)
    times = np.arange(round(scene.seconds * scene.fps)) / scene.fps

    def noise(seconds: float, columns: int = 1) -> np.ndarray:
        rough = gaussian_filter1d(random.normal(size=(len(times), columns)), seconds * scene.fps, axis=0)
        return rough / np.sqrt(np.mean(rough**2))

    ground = cv2.resize(background, (WIDTH + 2 * _SHAKE, HEIGHT + 2 * _SHAKE)).astype(np.float32)
    camera = np.clip(noise(0.15, 2) * scene.shake * 9, -_SHAKE, _SHAKE).astype(int)
    grain = random.normal(0, 3, (2 * HEIGHT, WIDTH, 1)).astype(np.float32).repeat(3, 2)
    actors = []
    for number, side in enumerate(np.sort(random.uniform(40, 70, scene.count))):
        figure = figures[number % len(figures)]
        shape = np.array(figure.box[2:]) / np.sqrt(figure.box[2] * figure.box[3])
        sizes = side * shape * np.exp(0.08 * noise(1.5))
        walk = np.array([(-1) ** number * random.uniform(0.6, 1.4), random.normal(0, 0.08)]) * scene.speed
        middle = np.array([random.uniform(0.2, 0.8) * WIDTH, random.normal(0.5, 0.09) * HEIGHT])
        centres = middle + sizes[0, 0] * (walk * (times[:, None] - scene.seconds / 2))
        centres += sizes[0, 0] * scene.wander * noise(0.6, 2) * (0.8, 0.3) - camera
        starts = (np.arange(scene.books) + random.uniform(0.25, 0.6, scene.books)) * scene.seconds / max(scene.books, 1)
        books = [(start, random.uniform(0.15, 0.5), random.uniform(40, 220)) for start in starts]
        actors.append((_cut_out(figure), centres, sizes, noise(0.7, 4), books))

    for index, time in enumerate(times):
        left, top = camera[index] + _SHAKE
        picture, owner = ground[top : top + HEIGHT, left : left + WIDTH].copy(), np.zeros((HEIGHT, WIDTH), np.uint8)
        boxes = np.array([[*(centres[index] - sizes[index] / 2), *sizes[index]] for _, centres, sizes, *_ in actors])
        for number, (cut_out, _, _, poses, books) in enumerate(actors, 1):
            _paste(picture, owner, number, cut_out, boxes[number - 1], poses[index])
            for start, length, tone in books:
                x, y, width, height = boxes[number - 1]
                past = (time - start) / length
                if abs(past) < 2:
                    area = _area((x - 0.2 * width, y + (0.2 * past**3 - 0.1) * height, 1.4 * width, 1.2 * height))
                    picture[area], owner[area] = tone + 0.2 * (ground[::-1][area] - 128), 0
        visible = np.array([(owner[_area(box)] == n).sum() / (box[2] * box[3]) for n, box in enumerate(boxes, 1)])
        centres = boxes[:, :2] + boxes[:, 2:] / 2
        inside = np.flatnonzero(((centres > 0) & (centres < (WIDTH, HEIGHT))).all(1))
        picture += grain[(row := random.integers(HEIGHT)) : row + HEIGHT]
        rgb = np.clip(picture, 0, 255, out=picture).astype(np.uint8)
        yield Composed(float(time), rgb, inside + 1, boxes[inside], visible[inside].clip(max=1))


_CUT, _MARGIN = 96, 0.3  # a cut-out's box in pixels, and its surroundings as a share of that


def _cut_out(figure: Figure) -> np.ndarray:
    """The object, squeezed to a square, with an oval of opacity as its fourth channel."""
    x, y, width, height = figure.box
    side = round(_CUT * (1 + 2 * _MARGIN))
    size = (round(width * (1 + 2 * _MARGIN)), round(height * (1 + 2 * _MARGIN)))
    part = cv2.getRectSubPix(figure.picture, size, (x + width / 2, y + height / 2))
    radius = np.hypot(*np.meshgrid(*[np.linspace(-1, 1, side)] * 2))
    opacity = np.clip((1 - radius) * 8, 0, 1)
    return np.dstack([cv2.resize(part, (side, side), interpolation=cv2.INTER_AREA), opacity]).astype(np.float32)


def _paste(
    picture: np.ndarray, owner: np.ndarray, number: int, cut_out: np.ndarray, box: np.ndarray, pose: np.ndarray
) -> None:
    tilt, turn, light, side_light = pose
    area = _area((*(box[:2] - box[2:] / 2), *(2 * box[2:])))
    if not picture[area].size:
        return
    rotation = cv2.getRotationMatrix2D((0, 0), 8 * tilt * box[2] / box[3], 1)[:, :2]
    linear = rotation @ np.diag(box[2:] / _CUT) @ np.array([[1 - 0.08 * abs(turn), 0.05 * turn], [0, 1]])
    shift = box[:2] + box[2:] / 2 - (area[1].start, area[0].start) - linear @ np.full(2, len(cut_out) / 2)
    lit = cut_out.copy()
    lit[..., :3] *= np.exp(0.1 * light + 0.25 * side_light * np.linspace(-1, 1, len(lit), dtype=np.float32))[:, None]
    placed = cv2.warpAffine(lit, np.column_stack([linear, shift]), owner[area].shape[::-1])
    opacity = placed[..., 3].copy()
    picture[area] = cv2.blendLinear(cv2.cvtColor(placed, cv2.COLOR_RGBA2RGB), picture[area], opacity, 1 - opacity)
    owner[area][opacity > 0.5] = number


def _area(box: Sequence[float] | np.ndarray) -> tuple[slice, slice]:
    x, y, width, height = box
    left, right = (min(max(round(edge), 0), WIDTH) for edge in (x, x + width))
    top, bottom = (min(max(round(edge), 0), HEIGHT) for edge in (y, y + height))
    return slice(top, bottom), slice(left, right)
