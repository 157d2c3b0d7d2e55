"""How similar different people get, measured on held-out faces."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from streamdet.identity.model import Embedding, Thresholds
from streamdet_train.identity.faces import Faces
from streamdet_train.identity.whitening import spoiled

_RATES = np.array([1e-2, 1e-4]) / 2  # halved, since the rarer rests on a few dozen pairs and must hold on others


def calibrate(model: Embedding, sets: Mapping[str, Faces]) -> tuple[Thresholds, dict[str, Any]]:
    """Thresholds that hold on the hardest of the sets, and each set's figures at a false match rate of 1 in 10,000.

    Where pictures have a `group`, only pairs within one count, since those are the likeliest to be confused. Each set
    is also tried spoiled.
    """
    pairs = {}
    for name, faces in sets.items():
        people = faces.people()
        groups = np.array([picture.tags.get("group", "") for picture in faces.pictures])
        pairs[name] = pair_scores(model.embed(faces.crops), people, groups)
        poor = spoiled(faces.crops, np.random.default_rng(0))
        pairs[f"{name}, spoiled"] = pair_scores(model.embed(poor), people, groups)
    common, rare = np.max([np.quantile(different, 1 - _RATES) for _, different in pairs.values()], axis=0)
    scores = {
        name: {"false_matches": int((different > rare).sum()), "pairs": len(different)}
        | ({"true_match_rate": round(float((same > rare).mean()), 3)} if len(same) else {})
        for name, (same, different) in pairs.items()
    }
    return Thresholds(round(float(rare), 3), round(float(rare - common) / 2, 3)), scores


def pair_scores(vectors: np.ndarray, people: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The similarities of all pairs within a group: those of one person, and those of two."""
    similarities, counted, same = vectors @ vectors.T, np.triu(groups[:, None] == groups, 1), people[:, None] == people
    return similarities[counted & same], similarities[counted & ~same]
