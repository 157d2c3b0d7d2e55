"""One model's search of one picture: every level, every block, then non-maximum suppression and the verifiers.

Note [Slack]: a cascade's cut-offs suit one threshold, since a candidate that is far under them seldom ends above it.
So where a lower threshold than the model's own is asked for, they fall by the header's `slack` times the difference
in log-odds. The search then finds more faint objects, and takes longer.
"""

import logging
import math
from collections.abc import Iterator

import cv2
import numpy as np
from msgspec.structs import replace

from streamdet.engine.gate import MARGIN
from streamdet.engine.jit import CACHE_FOLDER, kernel
from streamdet.engine.model import Model
from streamdet.engine.nms import unstacked, weighted_nms
from streamdet.engine.pyramid import BLOCK, Pyramid, blocks_in, writable
from streamdet.engine.verifier import planes_of
from streamdet.errors import StreamdetError
from streamdet.rows import COLUMNS, HEIGHT, POINTS, SCORE, WIDTH, X, log_odds
from streamdet.yuv import Yuv

log = logging.getLogger(__name__)

_NO_ROWS = np.empty((0, COLUMNS))
_ALIKE = 0.5  # the IoU above which two candidates are not both worth a verifier's time
_THOROUGH, _MAX_SLACK = 1.5, 2.6  # log-odds
_GATE_SHARE = 0.6  # of the slack, as each block that passes the gate is costly
_UNDERSIZED = 0.85  # of the least size
_OVERSIZED = 0.8  # of the picture's height
_MIN_SIDE = 0.6  # a level is searched while its shorter side is this share of the least object's height


class Search:
    """A model and the least size to look for. It keeps nothing between pictures, and threads may share it.

    `thorough` lets more candidates through to the verifiers, which is slower and finds a few more faint objects.
    It also asks more of a candidate that would skip a verifier, and takes a second look at the objects that it follows.
    Results are rows (see streamdet.rows), best first, in pixels of the picture.
    """

    def __init__(self, model: Model, *, min_size: float | None = None, thorough: bool = False) -> None:
        self.model = model
        self.min_size = model.header.min_size if min_size is None else min_size
        least = math.ceil(model.header.least_height / 2)
        if not least <= self.min_size < math.inf:
            raise StreamdetError(
                f"min_size is {self.min_size}, but the model {model.header.name} needs {least} or more"
            )
        self._min_slack = _THOROUGH if thorough and model.verifiers else 0.0
        self._stages = [replace(stage, sure=stage.sure + self._min_slack) for stage in model.header.stages]
        self._margin = MARGIN if model.gate else model.tree.margin(model.features.cell)
        # A part of a level is searched with this many blocks around it. Pixels beyond them count for very little.
        self._context = blocks_in(self._margin * model.features.cell + model.features.reach // 4) + bool(model.gate)

    def find(
        self, pyramid: Pyramid, threshold: float, *, changed: np.ndarray | None = None, work: np.ndarray | None = None
    ) -> np.ndarray:
        """The objects in a picture that score `threshold` or more.

        `changed` and `work` have one entry for each 16×16 block of the picture. With `changed` (bool), only objects
        centred in or beside a true block are looked for. To `work` (float32) the tree's dot products are added.
        """
        slack = self.slack(threshold)
        rows = self.candidates(pyramid, slack, changed=changed, work=work)
        return self._finish(self.verify(pyramid.picture, rows, slack), threshold)

    def follow(self, picture: Yuv | np.ndarray, rows: np.ndarray, threshold: float) -> np.ndarray:
        """Find again, by the verifiers alone, objects that were at `rows` a moment ago. See Header.can_follow."""
        rows = rows[np.isfinite(rows[:, :4]).all(1)].astype(np.float64, order="C")
        rows[:, SCORE] = 0  # in place of the tree's
        return self._finish(self.verify(picture, rows, self.slack(threshold), recheck=bool(self._min_slack)), threshold)

    def slack(self, threshold: float) -> float:
        """How far the cut-offs fall for this threshold. See Note [Slack]."""
        below = log_odds(self.model.header.threshold) - log_odds(threshold)
        return max(min(self.model.header.slack * below, _MAX_SLACK), self._min_slack)

    def compile(self) -> None:
        """Load or compile the kernels now rather than at the first picture, and say so if that will be slow."""
        marker = CACHE_FOLDER and CACHE_FOLDER / f"{self.model.header.features}-{len(self.model.verifiers)}"
        if not marker:
            log.warning("Compiling for this processor. To do that only once, set STREAMDET_CACHE to a writable folder.")
        elif not marker.exists():
            log.warning("Compiling for this processor. This happens once, and takes up to half a minute.")
        side = math.ceil(self.model.header.least_height)
        blank, changed = np.zeros((side, side), np.uint8), np.ones((blocks_in(side), blocks_in(side)), bool)
        Search(self.model, min_size=side).find(Pyramid(blank), 1.0, changed=changed)
        unstacked(_NO_ROWS, 0.0)
        if marker:
            marker.touch()

    def levels(self, pyramid: Pyramid) -> Iterator[tuple[float, np.ndarray]]:
        """Each level searched: its scale, and the image that its features are computed from."""
        least_height = self.model.header.least_height
        scale = least_height / self.min_size
        while min(pyramid.picture.luma.shape) * scale >= _MIN_SIDE * least_height:
            yield scale, pyramid.level(scale / self.model.features.reduction)
            scale /= 2

    def candidates(
        self, pyramid: Pyramid, slack: float = 0.0, *, changed: np.ndarray | None = None, work: np.ndarray | None = None
    ) -> np.ndarray:
        """What the tree finds, merged, with its own scores."""
        header, features = self.model.header, self.model.features
        side, found = BLOCK // features.reduction, [_NO_ROWS]
        for scale, image in self.levels(pyramid):
            chroma = pyramid.chroma(scale / features.reduction) if features.colour else None
            grid = (-(-image.shape[0] // side), -(-image.shape[1] // side))
            if changed is None:
                found.append(self._walk(image, chroma, np.ones(grid, bool), slack, (0, 0, scale), work))
                continue
            active = _active_blocks(changed, scale, grid)
            for area in _areas(active, self._context):
                tints, place = None if chroma is None else _part(chroma, area, side // 2), (area[2], area[0], scale)
                found.append(self._walk(_part(image, area, side), tints, _part(active, area, 1), slack, place, work))
        return weighted_nms(np.concatenate(found), _ALIKE if header.stages else header.overlap, header.support)

    def verify(
        self, picture: Yuv | np.ndarray, rows: np.ndarray, slack: float = 0.0, *, recheck: bool = True
    ) -> np.ndarray:
        """Pass candidates through each verifier in turn. Scores are the last one's, not yet calibrated."""
        header, picture = self.model.header, picture if isinstance(picture, Yuv) else Yuv(picture)
        planes, height = planes_of(picture), len(picture.luma)
        for stage, verifier in zip(self._stages, self.model.verifiers, strict=True):
            rows = verifier.judge(planes, rows, stage, slack, _UNDERSIZED * self.min_size)
            rows = weighted_nms(rows, header.overlap if stage is self._stages[-1] else _ALIKE, 0.0)
        if recheck and self._stages and len(rows):
            rows = self._recheck(planes, rows, slack)
        if header.oversize_cost and len(rows) and rows[:, HEIGHT].max() > _OVERSIZED * height:
            rows[:, SCORE] -= header.oversize_cost * np.maximum(rows[:, HEIGHT] / height - _OVERSIZED, 0)
            rows = rows[np.argsort(-rows[:, SCORE], kind="stable")]
        return rows

    def _recheck(self, planes: tuple, rows: np.ndarray, slack: float) -> np.ndarray:
        stage, scores = self._stages[-1], rows[:, SCORE].tolist()
        low, high = stage.recheck
        doubtful = [n for n, score in enumerate(scores) if low - slack <= score < high + self._min_slack]
        if low >= high or not doubtful:
            return rows
        rows[doubtful] = self.model.verifiers[-1].look_again(planes, rows[doubtful], stage)
        rows = weighted_nms(rows, self.model.header.overlap, 0.0)
        return unstacked(rows, high) if self.model.header.landmarks else rows

    def _walk(
        self,
        image: np.ndarray,
        chroma: np.ndarray | None,
        blocks: np.ndarray,
        slack: float,
        place: tuple[int, int, float],
        work: np.ndarray | None,
    ) -> np.ndarray:
        """The candidates in the true `blocks` of part of a level. `place` is its left and top block, and its scale."""
        header, features, gate = self.model.header, self.model.features, self.model.gate
        cells = features.compute(image, self._margin, chroma)
        tested = blocks.copy() if gate and work is not None else 0
        if gate:
            cells = gate.refine(cells, blocks, header.gate_score - _GATE_SHARE * slack)
        rows, cost = self.model.tree.walk(cells, features.cell, blocks, header.least_score, slack)
        _to_picture(rows, *place)
        if work is not None:
            _add_work(work, cost[..., 0] + tested, *place)
        return rows

    def _finish(self, rows: np.ndarray, threshold: float) -> np.ndarray:
        header = self.model.header
        return rows[: _calibrate(rows, *header.calibration, POINTS + 2 * header.landmarks, float(threshold))]


@kernel
def _calibrate(rows: np.ndarray, slope: float, offset: float, columns: int, threshold: float) -> int:
    """Make the scores of sorted rows probabilities, blank all but `columns`, and count those that reach `threshold`."""
    count = 0
    for row in rows:
        row[SCORE] = 0.5 + 0.5 * np.tanh((slope * row[SCORE] + offset) / 2)
        row[columns:] = np.nan
        count += row[SCORE] >= threshold
    return count


def _part(image: np.ndarray, area: tuple[int, int, int, int], side: int) -> np.ndarray:
    """The pixels of an area of blocks, each `side` pixels square."""
    top, bottom, left, right = area
    return writable(image[..., top * side : bottom * side, left * side : right * side])


@kernel
def _to_picture(rows: np.ndarray, left: int, top: int, scale: float) -> None:
    for row in rows:
        for x in (X, POINTS, POINTS + 2):
            row[x], row[x + 1] = (row[x] + left * BLOCK) / scale, (row[x + 1] + top * BLOCK) / scale
        row[WIDTH], row[HEIGHT] = row[WIDTH] / scale, row[HEIGHT] / scale


@kernel
def _active_blocks(changed: np.ndarray, scale: float, grid: tuple[int, int]) -> np.ndarray:
    """The blocks of a level that lie on or beside a changed block of the picture."""
    active = np.zeros(grid, np.bool_)
    for y in range(changed.shape[0]):
        for x in range(changed.shape[1]):
            if changed[y, x]:
                for row in range(max(int(y * scale) - 1, 0), min(math.ceil((y + 1) * scale) + 1, grid[0])):
                    for column in range(max(int(x * scale) - 1, 0), min(math.ceil((x + 1) * scale) + 1, grid[1])):
                        active[row, column] = True
    return active


def _areas(active: np.ndarray, context: int) -> Iterator[tuple[int, int, int, int]]:
    """Rectangles of blocks (top, bottom, left, right) that hold the active ones, with `context` blocks all round."""
    for top, bottom in _spans(np.any(active, axis=1), context):
        for left, right in _spans(np.any(active[top:bottom], axis=0), context):
            yield top, bottom, left, right


def _spans(active: np.ndarray, context: int) -> list[list[int]]:
    """Ranges that do not overlap, and hold the true entries with `context` more on each side."""
    spans: list[list[int]] = []
    for place in np.flatnonzero(active).tolist():
        if spans and place - context <= spans[-1][1]:
            spans[-1][1] = place + context + 1
        else:
            spans.append([max(place - context, 0), place + context + 1])
    return spans


def _add_work(work: np.ndarray, cost: np.ndarray, left: int, top: int, scale: float) -> None:
    """Spread each level block's cost evenly over the picture's blocks that it covers."""
    to_picture = np.array([[1, 0, left + 0.5 - scale / 2], [0, 1, top + 0.5 - scale / 2]]) / scale
    work += cv2.warpAffine(cost.astype(np.float32), to_picture, work.shape[::-1], flags=cv2.INTER_NEAREST) * scale**2
