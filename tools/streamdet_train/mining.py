"""What the real search gives a verifier: the false alarms that it must refuse, and the hits that it must refine."""

import numpy as np
from msgspec.structs import replace

from streamdet.engine.model import Model
from streamdet.engine.pyramid import Pyramid
from streamdet.engine.search import Search
from streamdet.rows import HEIGHT, SCORE, WIDTH, X, Y
from streamdet.yuv import Yuv
from streamdet_train.calibration import with_header
from streamdet_train.data.photometry import degraded
from streamdet_train.data.sampler import Sampler
from streamdet_train.parallel import parallel_map
from streamdet_train.scoring import overlaps
from streamdet_train.stages import Arrays

_PARTS_SHARE = 0.25  # of the searches are of pictures with objects, whose parts can be mistaken for the whole
_GATE_SCORE = -3.5  # looser than any use of the model
_KEPT, _KEPT_A_MEGAPIXEL = 4, 40  # the best false alarms of each search
_VERIFIED = 2  # candidates go to the earlier verifiers for each false alarm or object that is wanted
_RANDOM_SHARE = 0.1  # of the result is background that needs no model


def mine_candidates(proposer: Model, sampler: Sampler, passes: int, near_miss: float, seed: int) -> Arrays:
    """Search each background picture a few times, mirrored or turned, degraded, and shrunk or enlarged.

    The false alarms are `pictures`, `turns`, `boxes` and `hardness`. The hits are `hit_boxes`, in the order of the
    numbers of their objects, `hit_objects`.
    """
    corpus, chances, rng = sampler.corpus, sampler.background_priors, np.random.default_rng(seed)
    stages = tuple(replace(stage, least_score=-1e9) for stage in proposer.header.stages)
    model = with_header(proposer, least_score=-1e9, gate_score=_GATE_SCORE, stages=stages, overlap=0.5)
    count = passes * np.count_nonzero(chances)
    objects = rng.choice(len(corpus.boxes), int(count * _PARTS_SHARE), p=sampler.object_priors)
    pictures = np.r_[rng.choice(len(chances), count, p=chances), corpus.box_picture[objects]]
    turns = sampler.augmentation.turns(len(pictures), rng)

    def mine(number: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rng, image = np.random.default_rng([seed, number]), corpus.image(pictures[number])
        mirrored, scale = (
            sampler.augmentation.mirror and not turns[number] and rng.random() < 0.5,
            2 ** rng.uniform(-0.4, 0.8),
        )
        image = Yuv(*(plane[:, ::-1] if mirrored else np.rot90(plane, turns[number]) for plane in image))  # type: ignore[index, arg-type, type-var]
        image = degraded(image, sampler.augmentation, rng) if rng.random() < 0.4 else image
        search = Search(model, min_size=model.header.least_height / scale)
        kept, rows = (
            _KEPT + int(_KEPT_A_MEGAPIXEL * image.luma.size * scale**2 / 1e6),
            search.candidates(Pyramid(image)),
        )
        labels = np.arange(*corpus.first_box[pictures[number] : pictures[number] + 2])
        labels = labels[~corpus.ignored[labels]]
        rows = (
            search.verify(image, rows[: _VERIFIED * (kept + len(labels))], recheck=False) if model.verifiers else rows
        )
        rows = rows[:, : SCORE + 1].astype(np.float32)
        if mirrored:
            rows[:, X] = image.luma.shape[1] - rows[:, X] - rows[:, WIDTH]
        for turn in range(turns[number]):  # back by a right angle
            rows[:, [X, Y, WIDTH, HEIGHT]] = rows[:, [Y, X, HEIGHT, WIDTH]]
            rows[:, X] = image.luma.shape[turn % 2] - rows[:, X] - rows[:, WIDTH]
        alarms = rows[sampler.is_background(np.full(len(rows), pictures[number]), rows[:, :4].copy(), near_miss)]
        best = rows[: 0 if turns[number] else kept + 2 * len(labels), :4]
        fits = overlaps(best, corpus.boxes[labels])
        hit, owner = np.nonzero((fits >= near_miss) & (fits == fits.max(1, initial=0, keepdims=True)))
        return alarms[:kept], best[hit], labels[owner]

    found, hit_boxes, hit_objects = zip(*parallel_map(mine, len(pictures), "mining"), strict=True)
    order = np.argsort(np.concatenate(hit_objects), kind="stable")
    rows, counts = np.concatenate(found), [len(each) for each in found]
    anywhere, boxes = sampler.random_boxes(int(len(rows) * _RANDOM_SHARE) + 1000, sampler.least_height * 4 / 3, rng)
    clear = sampler.is_background(anywhere, boxes)
    hardness = np.r_[(0.5 + 0.5 * np.tanh(rows[:, SCORE] / 2)).clip(0.01, 0.3), np.full(clear.sum(), 0.01)]
    return {
        "pictures": np.r_[pictures.repeat(counts), anywhere[clear]],
        "turns": np.r_[turns.repeat(counts), sampler.augmentation.turns(clear.sum(), rng)],
        "boxes": np.r_[rows[:, :4], boxes[clear]],
        "hardness": hardness.astype(np.float32),
        "hit_boxes": np.concatenate(hit_boxes)[order],
        "hit_objects": np.concatenate(hit_objects)[order],
    }
