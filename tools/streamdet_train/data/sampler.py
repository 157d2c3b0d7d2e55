"""The training set as a source of endless fresh samples."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streamdet.engine.jit import kernel
from streamdet_train.data.corpus import Corpus
from streamdet_train.data.render import Tiles, render
from streamdet_train.data.views import Augmentation, Views, views_on

NEAR_MISS = 0.22  # IoU


@dataclass(frozen=True)
class Sampler:
    """A corpus, with the recipe's word on how often each set is drawn and how it is changed."""

    corpus: Corpus
    object_shares: np.ndarray  # for each set
    background_shares: np.ndarray  # for each set
    least_height: float  # labelled objects under this many pixels are not used as examples
    augmentation: Augmentation

    @cached_property
    def object_priors(self) -> np.ndarray:
        """For each box, the chance that it is the next example. Small and doubtful ones come less often."""
        heights = self.corpus.boxes[:, 3]
        weights = np.minimum(heights / (2 * self.least_height), 1) ** 2 * (heights >= self.least_height)
        sets = self.corpus.picture_set[self.corpus.box_picture]
        return _share_out(
            weights * ~self.corpus.ignored * np.where(self.corpus.doubtful, 0.4, 1), sets, self.object_shares
        )

    @cached_property
    def background_priors(self) -> np.ndarray:
        """For each picture, the chance that the next piece of background comes from it."""
        corpus = self.corpus
        return _share_out(corpus.layout[:, 0, 1:].prod(1) * corpus.complete, corpus.picture_set, self.background_shares)

    @cached_property
    def backdrops(self) -> np.ndarray:
        """Pictures with no objects in them, or all where there is no such picture."""
        empty = np.flatnonzero((np.diff(self.corpus.first_box) == 0) & (self.background_priors > 0))
        return empty if len(empty) else np.arange(len(self.corpus.layout))

    @cached_property
    def aspect(self) -> float:
        """The usual box's width over its height."""
        boxes = self.corpus.boxes[self.object_priors > 0]
        return float(np.median(boxes[:, 2] / boxes[:, 3]))

    @cached_property
    def landmarks(self) -> int:
        """How many of rows.LANDMARKS are labelled: none, the eyes, or all."""
        known = np.isfinite(self.corpus.points).any((0, 2))
        return len(known) if known.all() else 2 * int(known[0])

    @cached_property
    def _background_ladder(self) -> np.ndarray:
        return np.cumsum(self.background_priors)

    def random_boxes(self, count: int, least_height: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Pictures and boxes anywhere in them, up to eight times `least_height` tall. Some will touch objects."""
        pictures = np.searchsorted(self._background_ladder, rng.random(count) * self._background_ladder[-1], "right")
        sides = self.corpus.layout[pictures, 0, :0:-1]
        heights = np.minimum(least_height * 8 ** (rng.random(count) ** 1.5), sides.min(1))
        sizes = heights[:, None] * [self.aspect, 1]
        return pictures, np.hstack([rng.random((count, 2)) * sides - sizes / 2, sizes]).astype(np.float32)

    def is_background(self, pictures: np.ndarray, boxes: np.ndarray, near_miss: float = NEAR_MISS) -> np.ndarray:
        """Which boxes would be false alarms for certain. They overlap each object by less than `near_miss`."""
        corpus = self.corpus
        trusted = corpus.complete[pictures]
        return _is_background(corpus.first_box, corpus.boxes, corpus.ignored, pictures, trusted, boxes, near_miss)

    def views(
        self,
        pictures: np.ndarray,
        boxes: np.ndarray,
        heights: np.ndarray,
        offsets: np.ndarray,
        rng: np.random.Generator,
        widths: np.ndarray | None = None,
        turns: np.ndarray | int = 0,
    ) -> Views:
        """See `views_on`."""
        return views_on(
            self.corpus,
            pictures,
            boxes,
            heights=heights,
            widths=widths,
            offsets=offsets,
            turns=turns,
            augmentation=self.augmentation,
            rng=rng,
        )

    def draw(
        self,
        views: Views,
        shape: tuple[int, int],
        object_height: float,
        rng: np.random.Generator,
        repeat_share: float = 0,
    ) -> Tiles:
        """See `render`."""
        return render(
            self.corpus,
            views,
            shape,
            backdrops=self.backdrops,
            object_height=object_height,
            repeat_share=repeat_share,
            augmentation=self.augmentation,
            rng=rng,
        )


def _share_out(weights: np.ndarray, sets: np.ndarray, shares: np.ndarray) -> np.ndarray:
    totals = np.bincount(sets, weights, len(shares))
    chances = weights * (shares / np.maximum(totals, 1e-9))[sets]
    return chances / chances.sum()


@kernel
def _is_background(
    first_box: np.ndarray,
    labels: np.ndarray,
    ignored: np.ndarray,
    pictures: np.ndarray,
    trusted: np.ndarray,
    boxes: np.ndarray,
    near_miss: float,
) -> np.ndarray:
    """In a picture that is not `trusted` to be fully labelled, only small parts of its objects are background."""
    result = np.zeros(len(boxes), np.bool_)
    for n in range(len(boxes)):
        x, y, width, height = boxes[n, 0], boxes[n, 1], boxes[n, 2], boxes[n, 3]
        known, clear = trusted[n], True
        for k in range(first_box[pictures[n]], first_box[pictures[n] + 1]):
            across = min(x + width, labels[k, 0] + labels[k, 2]) - max(x, labels[k, 0])
            down = min(y + height, labels[k, 1] + labels[k, 3]) - max(y, labels[k, 1])
            shared = max(across, 0) * max(down, 0)
            overlap = shared / (width * height + labels[k, 2] * labels[k, 3] - shared)
            inside = shared / (width * height)
            clear &= (overlap < 0.12 and inside < 0.5) if ignored[k] else overlap < near_miss
            known |= inside > 0.6
        result[n] = known and clear
    return result
