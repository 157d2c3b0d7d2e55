"""Where to look: randomly turned, mirrored and scaled windows on the corpus, and the labels as seen through them."""

from typing import NamedTuple

import msgspec
import numpy as np

from streamdet.rows import MIRRORED
from streamdet_train.data.corpus import Corpus


class Augmentation(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    """How far training pictures are changed. A `share` is the part of all samples that gets the change."""

    mirror: bool = True
    tilt_spread: float = 4.0  # degrees, the standard deviation for every sample
    tilt_limit: float = 0.0  # degrees, the even range for `tilt_share` of them
    tilt_share: float = 0.0
    turn_share: float = 0.0  # of background is turned by right angles
    stretch: float = 0.04  # standard deviation of the log of the aspect ratio
    cut_share: float = 0.1  # the picture ends close to the object
    cut_boxes: bool = False  # a box is only the part of its object that is in the picture
    cover_share: float = 0.1  # something stands in front of it
    damage_share: float = 0.3  # each of blur, dimness, noise and compression
    grey_share: float = 0.1
    tint_share: float = 0.0  # nearly of one colour, as in sepia, infrared or stage light

    def turns(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Right angles for so many pieces of background."""
        return rng.integers(1, 4, count) * (rng.random(count) < self.turn_share)

    @property
    def photometry(self) -> tuple[float, float, float]:
        """The shares that change a picture's values and not its geometry."""
        return float(self.damage_share), float(self.grey_share), float(self.tint_share)


class Views(NamedTuple):
    """n windows. An offset d from a window's centre, in its pixels, shows the picture at centre + matrix @ d."""

    picture: np.ndarray  # int64 (n,)
    centre: np.ndarray  # float64 (n, 2)
    matrix: np.ndarray  # float64 (n, 2, 2)
    visible: np.ndarray  # float64 (n, 4): left, top, right and bottom of the part of the picture that is used
    focus: np.ndarray  # float64 (n, 2): the offset of the box that the window is on

    def project(self, points: np.ndarray) -> np.ndarray:
        """Points of the pictures, (n, k, 2), as offsets from the windows' centres."""
        return np.einsum("nij,nkj->nki", np.linalg.inv(self.matrix), points - self.centre[:, None])

    def project_boxes(self, boxes: np.ndarray, cut: bool = False) -> np.ndarray:
        """Boxes (n, 4), or with `cut` their visible parts, as centre offset, width and height.

        A box turns as the ellipse inside it would.
        """
        boxes = _within(boxes, self.visible) if cut else boxes
        centres = self.project((boxes[:, :2] + boxes[:, 2:] / 2)[:, None])[:, 0]
        return np.hstack([centres, np.linalg.norm(np.linalg.inv(self.matrix) * boxes[:, None, 2:], axis=2)])

    def project_points(self, points: np.ndarray) -> np.ndarray:
        """Landmarks (n, landmarks, 2), swapped in a mirror so that the left ones stay on the left."""
        seen = self.project(points)
        return np.where(np.linalg.det(self.matrix)[:, None, None] < 0, seen[:, MIRRORED], seen)

    def bounds(self) -> np.ndarray:
        """The left, top, right and bottom edges of the visible parts, as offsets from the windows' centres."""
        points = self.centre[:, None].repeat(4, 1)  # on each edge, the one that is nearest to the centre
        points[:, range(4), [0, 1, 0, 1]] = self.visible
        seen = self.project(points)
        return np.c_[seen.min(1), seen.max(1)]

    def moved(self, by: np.ndarray) -> "Views":
        """The windows with their centres at these offsets, (n, 2), from where they were."""
        return self._replace(centre=self.centre + np.einsum("nij,nj->ni", self.matrix, by), focus=self.focus - by)

    def take(self, rows: np.ndarray) -> "Views":
        """Some of the windows, in the order of `rows`."""
        return Views(*(field[rows] for field in self))


def views_on(
    corpus: Corpus,
    pictures: np.ndarray,
    boxes: np.ndarray,
    *,
    heights: np.ndarray,
    widths: np.ndarray | None,
    offsets: np.ndarray,
    turns: np.ndarray | int,
    augmentation: Augmentation,
    rng: np.random.Generator,
) -> Views:
    """Windows in which each box is `heights` pixels tall, with its centre at `offsets` from the window's.

    With `widths`, the picture is also stretched to make the box that wide. `turns` are as np.rot90's.
    """
    count = len(boxes)
    sizes = corpus.layout[pictures, 0, :0:-1]
    visible = _visible_parts(sizes, boxes, augmentation.cut_share, rng)
    if augmentation.cut_boxes:  # at a cut, but not at the picture's own edge, which the engine's candidates overflow
        uncut = visible == np.c_[0 * sizes, sizes]
        boxes = _within(boxes, np.where(uncut, np.array([-1, -1, 1, 1]) * np.inf, visible))
    degrees = rng.normal(0, augmentation.tilt_spread, count)
    turned = rng.random(count) < augmentation.tilt_share
    angle = np.radians(np.where(turned, rng.uniform(-1, 1, count) * augmentation.tilt_limit, degrees) + 90 * turns)
    cos, sin = np.cos(angle), np.sin(angle)
    down = np.hypot(boxes[:, 2] * sin, boxes[:, 3] * cos) / heights
    if widths is None:
        across = down * np.exp(rng.normal(0, augmentation.stretch, count))
    else:
        across = np.hypot(boxes[:, 2] * cos, boxes[:, 3] * sin) / widths
    across *= np.where(augmentation.mirror & (rng.random(count) < 0.5), -1, 1)
    matrix = np.stack([cos * across, -sin * down, sin * across, cos * down], 1).reshape(count, 2, 2)
    centres = boxes[:, :2] + boxes[:, 2:] / 2 - np.einsum("nij,nj->ni", matrix, offsets)
    return Views(pictures, centres, matrix, visible, np.ascontiguousarray(offsets, float))


def _visible_parts(sizes: np.ndarray, boxes: np.ndarray, cut_share: float, rng: np.random.Generator) -> np.ndarray:
    """A cut is either one edge through the object, or a tight crop on every side."""
    count, middle = len(boxes), boxes[:, :2] + boxes[:, 2:] / 2
    one_edge = np.where(np.arange(4) == rng.integers(0, 4, (count, 1)), rng.uniform(0.03, 0.6, (count, 1)), np.inf)
    reach = np.where(rng.random((count, 1)) < 0.6, one_edge, rng.uniform(0.3, 0.75, (count, 4)))
    reach[rng.random(count) >= cut_share] = np.inf
    start = np.maximum(0, np.minimum(middle - reach[:, :2] * boxes[:, 2:], sizes - 2))
    return np.hstack([start, np.minimum(sizes, np.maximum(middle + reach[:, 2:] * boxes[:, 2:], start + 2))])


def _within(boxes: np.ndarray, visible: np.ndarray) -> np.ndarray:
    start = np.maximum(boxes[:, :2], visible[:, :2])
    return np.hstack([start, np.maximum(np.minimum(boxes[:, :2] + boxes[:, 2:], visible[:, 2:]) - start, 1)])
