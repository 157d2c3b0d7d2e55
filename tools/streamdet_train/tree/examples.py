"""Drawing a tree's examples from the corpus: objects in random poses, and background that the tree so far passes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from streamdet.engine.pyramid import BLOCK, Pyramid
from streamdet.engine.tree import Tree
from streamdet.yuv import Yuv
from streamdet_train.data.photometry import degraded
from streamdet_train.data.sampler import Sampler
from streamdet_train.tree.poses import OCTAVE, TILT, VIEW, Cell
from streamdet_train.tree.windows import Patches

_BATCH = 1000
_MAX_BLOCKS = 400  # searched for each one wanted; past that, the tree so far leaves too little to be worth finding


class Objects(NamedTuple):
    """Examples of objects, each in the middle block of its patch."""

    patches: np.ndarray
    poses: np.ndarray  # (n, 5), see Cell
    shapes: np.ndarray  # (n, 8), as Tree.poses; eyes are NaN where unknown
    pictures: np.ndarray  # (n,), where each came from


def draw_objects(
    sampler: Sampler, cutter: Patches, cell: Cell, least_height: float, count: int, rng: np.random.Generator
) -> Objects:
    """`count` objects, spread evenly over the positions and sizes of `cell`, with its tilts and views."""
    corpus, reduction = sampler.corpus, cutter.features.reduction
    tile = (cutter.tile[0] // reduction, cutter.tile[1] // reduction)
    batches = []
    for start in tqdm(range(0, count, _BATCH), "objects", disable=None, leave=False):
        chosen = rng.choice(len(corpus.boxes), 4 * _BATCH, p=sampler.object_priors)
        poses = rng.uniform(cell.bounds[:, 0], cell.bounds[:, 1], (len(chosen), 5))
        heights = least_height * 2 ** poses[:, OCTAVE]
        offsets = (poses[:, :2] - BLOCK / 2) / reduction
        views = sampler.views(corpus.box_picture[chosen], corpus.boxes[chosen], heights / reduction, offsets, rng)
        boxes = views.project_boxes(corpus.boxes[chosen]) * reduction + [BLOCK / 2, BLOCK / 2, 0, 0]
        points = views.project_points(corpus.points[chosen]) * reduction + BLOCK / 2
        angle = np.arctan2(*(points[:, 1] - points[:, 0]).T[::-1])
        turn = ((points[:, 2] - boxes[:, :2]) * np.c_[np.cos(angle), np.sin(angle)]).sum(1) / (boxes[:, 2] / 2)
        poses[:, TILT], poses[:, VIEW] = np.nan_to_num(np.degrees(angle)), np.nan_to_num(turn).clip(-1, 1)
        kept = np.flatnonzero(cell.holds(poses))[: min(_BATCH, count - start)]
        tiles = sampler.draw(views.take(kept), tile, 1.4 * least_height / reduction, rng)
        shapes = np.c_[boxes, points[:, :2].reshape(-1, 4)]
        batches.append((cutter.of_tiles(tiles), poses[kept], shapes[kept], views.picture[kept]))
    return Objects(*map(np.concatenate, zip(*batches, strict=True)))


def mine_background(
    sampler: Sampler,
    cutter: Patches,
    tree: Tree | None,
    least_height: float,
    count: int,
    rng: np.random.Generator,
    least_score: float = -np.inf,
) -> tuple[np.ndarray, float]:
    """Patches of about `count` background blocks that pass `tree`, and the share of all blocks that do."""
    features, found, blocks, passed = cutter.features, [], 0, 0
    side = BLOCK // features.reduction
    with tqdm(total=count, desc="background", disable=None, leave=False) as progress:
        have = 0
        for picture, scale, image, chroma in _levels(sampler, least_height, features.reduction, rng):
            cells = features.compute(image, cutter.margin, chroma)
            rows, columns = np.indices((-(-image.shape[0] // side), -(-image.shape[1] // side))).reshape(2, -1)
            blocks += len(rows)
            if tree:
                hits, _ = tree.walk(cells, features.cell, np.ones((rows[-1] + 1, columns[-1] + 1), bool), least_score)
                columns, rows = ((hits[:, :2] + hits[:, 2:4] / 2) // BLOCK).astype(int).T
            clear = np.flatnonzero(_clear(sampler, picture, scale, rows, columns, least_height))
            passed += len(rows)
            # A few from each of many pictures teach more than many from a few.
            clear = rng.permutation(clear)[: max(count // 1500, len(clear) // 50, 2)]
            found.append(cutter.cut(cells, rows[clear], columns[clear]))
            have += len(clear)
            progress.update(len(clear))
            if have >= count or blocks > _MAX_BLOCKS * count:
                break
    return np.concatenate(found), passed / blocks


def _levels(
    sampler: Sampler, least_height: float, reduction: int, rng: np.random.Generator
) -> Iterator[tuple[int, tuple[float, float], np.ndarray, np.ndarray]]:
    """Endless degraded pyramid levels: the picture, its scale across (negative if mirrored) and down, luma, chroma."""
    while True:
        for picture in rng.choice(len(sampler.background_priors), 256, p=sampler.background_priors).tolist():
            original = sampler.corpus.image(picture)
            scale = 2 ** rng.uniform(-0.5, 0.5) * min(1.0, 700 / max(original.luma.shape))
            sign = -1 if sampler.augmentation.mirror and rng.random() < 0.5 else 1
            sizes = Pyramid(Yuv(*(plane[:, ::sign] for plane in original)))  # type: ignore[index]
            image = Yuv(sizes.level(scale / reduction), *sizes.chroma(scale / reduction))
            pyramid, octave = Pyramid(degraded(image, sampler.augmentation, rng)), 1.0
            while octave == 1 or min(original.luma.shape) * scale * octave >= least_height:
                yield picture, (sign * scale * octave, scale * octave), pyramid.level(octave), pyramid.chroma(octave)
                octave /= 2


def _clear(
    sampler: Sampler, picture: int, scale: tuple[float, float], rows: np.ndarray, columns: np.ndarray, least: float
) -> np.ndarray:
    """Which blocks are background for their smallest and largest objects alike."""
    centres = (np.c_[columns, rows] + 0.5) * BLOCK / scale
    centres[:, 0] += sampler.corpus.layout[picture, 0, 2] * (scale[0] < 0)
    clear = np.ones(len(rows), bool)
    for height in (least, 2 * least):
        size = np.array([sampler.aspect, 1]) * height / scale[1]
        boxes = np.c_[centres - size / 2, np.broadcast_to(size, centres.shape)].astype(np.float32)
        clear &= sampler.is_background(np.full(len(rows), picture), boxes)
    return clear
