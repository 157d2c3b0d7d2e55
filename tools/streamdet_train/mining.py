"""Finding the false alarms that verifiers must learn to refuse, with the real search."""

import numpy as np

from streamdet.engine.model import Model
from streamdet.engine.pyramid import Pyramid
from streamdet.engine.search import Search
from streamdet.rows import HEIGHT, SCORE, WIDTH, X, Y
from streamdet.yuv import Yuv
from streamdet_train.calibration import with_header
from streamdet_train.data.photometry import degraded
from streamdet_train.data.sampler import Sampler
from streamdet_train.parallel import parallel_map
from streamdet_train.stages import Arrays

_PARTS_SHARE = 0.25  # of the searches are of pictures with objects, whose parts can be mistaken for the whole
_GATE_SCORE = -3.5  # looser than any use of the model
_KEPT, _KEPT_A_MEGAPIXEL = 4, 40  # the best false alarms of each search
_RANDOM_SHARE = 0.1  # of the result is background that needs no model


def mine_false_alarms(proposer: Model, sampler: Sampler, passes: int, near_miss: float, seed: int) -> Arrays:
    """Search each background picture a few times, mirrored or turned, degraded, and shrunk or enlarged."""
    corpus, chances, rng = sampler.corpus, sampler.background_priors, np.random.default_rng(seed)
    count, model = passes * np.count_nonzero(chances), with_header(proposer, least_score=-1e9, gate_score=_GATE_SCORE)
    objects = rng.choice(len(corpus.boxes), int(count * _PARTS_SHARE), p=sampler.object_priors)
    pictures = np.r_[rng.choice(len(chances), count, p=chances), corpus.box_picture[objects]]
    turns = sampler.augmentation.turns(len(pictures), rng)

    def mine(number: int) -> np.ndarray:
        rng, image = np.random.default_rng([seed, number]), corpus.image(pictures[number])
        mirrored, scale = (
            sampler.augmentation.mirror and not turns[number] and rng.random() < 0.5,
            2 ** rng.uniform(-0.4, 0.8),
        )
        image = Yuv(*(plane[:, ::-1] if mirrored else np.rot90(plane, turns[number]) for plane in image))  # type: ignore[index, arg-type, type-var]
        image = degraded(image, sampler.augmentation, rng) if rng.random() < 0.4 else image
        search = Search(model, min_size=model.header.least_height / scale)
        rows = search.candidates(Pyramid(image))[:, : SCORE + 1].astype(np.float32)
        if mirrored:
            rows[:, X] = image.luma.shape[1] - rows[:, X] - rows[:, WIDTH]
        for turn in range(turns[number]):  # back by a right angle
            rows[:, [X, Y, WIDTH, HEIGHT]] = rows[:, [Y, X, HEIGHT, WIDTH]]
            rows[:, X] = image.luma.shape[turn % 2] - rows[:, X] - rows[:, WIDTH]
        rows = rows[sampler.is_background(np.full(len(rows), pictures[number]), rows[:, :4].copy(), near_miss)]
        return rows[: _KEPT + int(_KEPT_A_MEGAPIXEL * image.luma.size * scale**2 / 1e6)]

    found = parallel_map(mine, len(pictures), "mining")
    rows, counts = np.concatenate(found), [len(each) for each in found]
    anywhere, boxes = sampler.random_boxes(int(len(rows) * _RANDOM_SHARE) + 1000, sampler.least_height * 4 / 3, rng)
    clear = sampler.is_background(anywhere, boxes)
    hardness = np.r_[(0.5 + 0.5 * np.tanh(rows[:, SCORE] / 2)).clip(0.01, 0.3), np.full(clear.sum(), 0.01)]
    return {
        "pictures": np.r_[pictures.repeat(counts), anywhere[clear]],
        "turns": np.r_[turns.repeat(counts), sampler.augmentation.turns(clear.sum(), rng)],
        "boxes": np.r_[rows[:, :4], boxes[clear]],
        "hardness": hardness.astype(np.float32),
    }
