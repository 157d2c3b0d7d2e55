"""Finding the false alarms that a verifier must learn to refuse, with the real search."""

import numpy as np
from tqdm import tqdm

from streamdet.engine.model import Model
from streamdet.engine.pyramid import Pyramid
from streamdet.engine.search import Search
from streamdet.rows import SCORE, WIDTH, X
from streamdet_train.data.render import spoil
from streamdet_train.data.sampler import Sampler
from streamdet_train.recipe import VerifierRecipe
from streamdet_train.stages import Arrays

_PARTS_SHARE = 0.25  # of the searches are of pictures with objects, whose parts can be mistaken for the whole


def mine_false_alarms(model: Model, sampler: Sampler, recipe: VerifierRecipe, rng: np.random.Generator) -> Arrays:
    """Search each background picture a few times, mirrored, spoiled and at random sizes."""
    corpus, chances = sampler.corpus, sampler.background_chances
    count = recipe.mining_passes * np.count_nonzero(chances)
    with_objects = corpus.box_picture[
        rng.choice(len(corpus.boxes), int(count * _PARTS_SHARE), p=sampler.object_chances)
    ]
    pictures, found = [], []
    for picture in tqdm(np.r_[rng.choice(len(chances), count, p=chances), with_objects], "mining", disable=None):
        mirrored = sampler.augmentation.mirror and rng.random() < 0.5
        image = np.ascontiguousarray(corpus.image(picture)[:, :: -1 if mirrored else 1])
        image = spoil(image, sampler.augmentation, rng) if rng.random() < 0.3 else image
        search = Search(model, min_size=model.header.least_height * 2 ** rng.uniform(-0.7, 0.3), thorough=True)
        rows = search.verify(image, search.candidates(Pyramid(image))).astype(np.float32)
        if mirrored:
            rows[:, X] = image.shape[1] - rows[:, X] - rows[:, WIDTH]
        boxes = np.ascontiguousarray(rows[:, :4])
        rows = rows[sampler.is_background(np.full(len(rows), picture), boxes, recipe.near_miss)]
        pictures.append(np.full(len(rows), picture))
        found.append(rows)
    rows = np.concatenate(found)
    hardness = (0.5 + 0.5 * np.tanh(rows[:, SCORE] / 2)).clip(0.02, 0.3)
    return {"pictures": np.concatenate(pictures), "boxes": rows[:, :4], "hardness": hardness}


def random_background(sampler: Sampler, count: int, rng: np.random.Generator) -> Arrays:
    """Background boxes that need no model, in the form that `mine_false_alarms` gives."""
    pictures, boxes = sampler.random_boxes(count, sampler.least_height * 4 / 3, rng)
    clear = sampler.is_background(pictures, boxes)
    return {"pictures": pictures[clear], "boxes": boxes[clear], "hardness": np.full(clear.sum(), 0.05, np.float32)}
