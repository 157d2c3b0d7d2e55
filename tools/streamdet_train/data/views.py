"""Where to look: randomly turned, mirrored and scaled windows on the corpus, and the labels as seen through them."""

from typing import NamedTuple

import msgspec
import numpy as np

from streamdet_train.data.corpus import Corpus


class Augmentation(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    """How far training pictures are changed. A `share` is the part of all samples that gets the change."""

    mirror: bool = True
    tilt_spread: float = 4.0  # degrees, the standard deviation for every sample
    tilt_limit: float = 0.0  # degrees, the even range for `tilt_share` of them
    tilt_share: float = 0.0
    stretch: float = 0.04  # standard deviation of the log of the aspect ratio
    cut_share: float = 0.1  # the picture ends close to the object
    cover_share: float = 0.1  # something stands in front of it
    damage_share: float = 0.3  # each of blur, dimness, noise and compression


class Views(NamedTuple):
    """n windows. An offset d from a window's centre, in its pixels, shows the picture at centre + matrix @ d."""

    picture: np.ndarray  # int64 (n,)
    centre: np.ndarray  # float64 (n, 2)
    matrix: np.ndarray  # float64 (n, 2, 2)
    visible: np.ndarray  # float64 (n, 4): left, top, right and bottom of the part of the picture that is used

    def project(self, points: np.ndarray) -> np.ndarray:
        """Points of the pictures, (n, k, 2), as offsets from the windows' centres."""
        return np.einsum("nij,nkj->nki", np.linalg.inv(self.matrix), points - self.centre[:, None])

    def project_boxes(self, boxes: np.ndarray) -> np.ndarray:
        """Boxes (n, 4) as centre offset, width and height. A box turns as the ellipse inside it would."""
        centres = self.project((boxes[:, :2] + boxes[:, 2:] / 2)[:, None])[:, 0]
        return np.hstack([centres, np.linalg.norm(np.linalg.inv(self.matrix) * boxes[:, None, 2:], axis=2)])

    def project_points(self, points: np.ndarray) -> np.ndarray:
        """Eyes and nose (n, 3, 2), with the eyes swapped in a mirror so that the first stays on the left."""
        seen = self.project(points)
        return np.where(np.linalg.det(self.matrix)[:, None, None] < 0, seen[:, [1, 0, 2]], seen)

    def take(self, rows: np.ndarray) -> "Views":
        """Some of the windows, in the order of `rows`."""
        return Views(*(field[rows] for field in self))


def views_on(
    corpus: Corpus,
    pictures: np.ndarray,
    boxes: np.ndarray,
    *,
    heights: np.ndarray,
    offsets: np.ndarray,
    augmentation: Augmentation,
    rng: np.random.Generator,
) -> Views:
    """Windows in which each box is `heights` pixels tall, with its centre at `offsets` from the window's."""
    count = len(boxes)
    degrees = rng.normal(0, augmentation.tilt_spread, count)
    turned = rng.random(count) < augmentation.tilt_share
    angle = np.radians(np.where(turned, rng.uniform(-1, 1, count) * augmentation.tilt_limit, degrees))
    across = np.exp(rng.normal(0, augmentation.stretch, count))
    across *= np.where(augmentation.mirror & (rng.random(count) < 0.5), -1, 1)
    cos, sin = np.cos(angle), np.sin(angle)
    matrix = np.stack([cos * across, -sin, sin * across, cos], 1).reshape(count, 2, 2)
    matrix *= (np.hypot(boxes[:, 2] * sin, boxes[:, 3] * cos) / heights)[:, None, None]

    middle = boxes[:, :2] + boxes[:, 2:] / 2
    whole = np.hstack([np.zeros((count, 2)), corpus.layout[pictures, 0, :0:-1]])
    # A cut is either one edge through the object, or a tight crop on every side.
    one_edge = np.where(np.arange(4) == rng.integers(0, 4, (count, 1)), rng.uniform(0.05, 0.6, (count, 1)), np.inf)
    reach = np.where(rng.random((count, 1)) < 0.6, one_edge, rng.uniform(0.4, 0.75, (count, 4)))
    reach[rng.random(count) >= augmentation.cut_share] = np.inf
    start = np.maximum(whole[:, :2], np.minimum(middle - reach[:, :2] * boxes[:, 2:], whole[:, 2:] - 2))
    stop = np.minimum(whole[:, 2:], np.maximum(middle + reach[:, 2:] * boxes[:, 2:], start + 2))
    return Views(pictures, middle - np.einsum("nij,nj->ni", matrix, offsets), matrix, np.hstack([start, stop]))
