"""Settings that are read off held-out pictures once the parts of a model are trained."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from streamdet.engine.model import Model
from streamdet.engine.pyramid import Pyramid
from streamdet.engine.search import Search
from streamdet.errors import StreamdetError
from streamdet.rows import SCORE
from streamdet_train.data.pictures import Picture
from streamdet_train.scoring import curve, overlaps


def with_header(model: Model, **changes: Any) -> Model:
    """The model with some of its header's fields changed."""
    return replace(model, header=msgspec.structs.replace(model.header, **changes))


def candidate_score(model: Model, pictures: Sequence[Picture], per_megapixel: float) -> float:
    """The least tree score at which `pictures` give this many candidates for each megapixel searched."""
    search, scores, megapixels = Search(with_header(model, least_score=-1e9)), [], 0.0
    for picture in pictures:
        pyramid = Pyramid(picture.yuv(model.header.colour))
        scores.append(search.candidates(pyramid)[:, SCORE])
        megapixels += pyramid.picture.luma.size * (model.header.least_height / search.min_size) ** 2 / 1e6
    ranked = np.sort(np.concatenate(scores))[::-1]
    wanted = int(per_megapixel * megapixels)
    return float(ranked[wanted]) if wanted < len(ranked) else -1e9


def calibrate(model: Model, pictures: Sequence[Picture], false_alarms: float | None) -> Model:
    """The model with scores that are chances of being right, a default threshold, and its results on `pictures`.

    The threshold is half the best F-measure. For true chances that is where the best is reached, and it is far steadier
    than the peak of a small sample. It is raised if the pictures without objects would give more than `false_alarms`
    each.
    """
    search, images = Search(model), (picture.yuv(model.header.colour) for picture in pictures)
    slack = search.slack(0.0)
    found = [search.verify(image, search.candidates(Pyramid(image), slack), slack) for image in images]
    # A picture that is not fully labelled says nothing of what lies clear of its labels.
    for n, picture in enumerate(pictures):
        if not picture.complete:
            found[n] = found[n][overlaps(found[n], picture.boxes()).max(1, initial=0) > 0.25]
    results = curve(found, pictures)
    if not results.right.any():
        raise StreamdetError("the model finds none of the held-out objects; check the labels, or add examples")
    # One made-up example at each end keeps the fit finite where the classes do not overlap.
    scores, right = np.r_[results.scores, results.scores[0], results.scores[-1] - 4], np.r_[results.right, True, False]
    odds = LogisticRegression().fit(scores[:, None], right, np.full(len(right), 10))  # weights weaken the penalty
    slope, offset = max(float(odds.coef_[0, 0]), 1e-3), float(odds.intercept_[0])

    measure = 2 * results.precision * results.recall / np.maximum(results.precision + results.recall, 1e-9)
    least = (logit(measure.max() / 2) - offset) / slope
    empty = [
        rows[:, SCORE] for rows, p in zip(found, pictures, strict=True) if p.complete and not (p.things or p.ignore)
    ]
    alarms = np.sort(np.concatenate([*empty, []]))[::-1]
    if false_alarms and len(alarms) > (allowed := int(false_alarms * len(empty))):
        least = max(least, alarms[allowed] + 1e-6)
    threshold = float(np.clip(np.ceil(100 * expit(slope * least + offset)) / 100, 0.05, 0.95))

    least = (logit(threshold) - offset) / slope
    kept = results.right[results.scores >= least]
    validation = {
        "pictures": len(pictures),
        "objects": results.things,
        "average_precision": round(results.average_precision(), 4),
        "recall": round(float(kept.sum() / results.things), 4),
        "precision": round(float(kept.sum() / max(len(kept), 1)), 4),
        "empty_pictures": len(empty),
        "false_alarms_in_empty_pictures": int((alarms >= least).sum()),
    }
    training = model.header.training | {"validation": validation}
    return with_header(model, calibration=(slope, offset), threshold=threshold, training=training)
