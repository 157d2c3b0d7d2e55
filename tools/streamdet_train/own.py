"""A recipe for a user's own object, picked from the labels. It needs no torch."""

import math
from pathlib import Path
from typing import Final

import numpy as np

from streamdet.errors import StreamdetError
from streamdet_train.data.pictures import Picture
from streamdet_train.data.split import lot
from streamdet_train.data.views import Augmentation
from streamdet_train.recipe import GradientsRecipe, NodeChoice, Recipe, SetRecipe, TreeRecipe
from streamdet_train.tree.poses import Split

FEWEST_PICTURES = 10
_CELL: Final = 4
_LEAST_AREA = 1000  # pixels of the smallest object that a level finds: enough cells to show a shape


def pick_recipe(pictures: list[Picture], *, source: Path, name: str, label: str, mirror: bool = True) -> Recipe:
    """The window follows the boxes' shape, the least size their sizes, and the tree and its examples their number."""
    with_objects = [picture for picture in pictures if any(thing.box for thing in picture.things)]
    if len(with_objects) < FEWEST_PICTURES:
        raise StreamdetError(
            f"{source}: too few examples: {len(with_objects)} pictures have a {label} box, and at least "
            f"{FEWEST_PICTURES} are needed; a few hundred give a good detector"
        )
    if not any(picture.complete for picture in pictures):
        raise StreamdetError(f"{source}: no picture is marked complete, so nothing is known to be background")
    boxes = np.array([box for picture in pictures for box in picture.boxes()])
    aspect = float(np.median(boxes[:, 2] / boxes[:, 3]))
    if not 1 / 8 <= aspect <= 7:
        raise StreamdetError(
            f"{source}: the usual {label} box is {aspect:.2g} times as wide as tall; the limit is 7 either way"
        )
    min_size = max(int(0.9 * np.quantile(boxes[:, 3], 0.03)), 8)
    least_height = max(round(min(math.sqrt(_LEAST_AREA / aspect), 1.5 * min_size, 64)), 12)
    rows, columns = (min(math.ceil(2 * least_height * side / _CELL) + 2, 64) for side in (1, aspect))

    effort = min(len(boxes) / 400, 1.0)
    levels: list[list[Split]] = [["position"], ["position"], ["scale"], ["scale"] if len(boxes) >= 100 else []]
    tree = TreeRecipe(
        window=(rows, columns),
        levels=levels,
        choices=[NodeChoice("additive", 1), NodeChoice("additive", 3), NodeChoice("gaussian", 24)],
        candidate_cost=900,
        penalty=0.5,
        loss=0.01,
        objects=max(int(24_000 * effort), 3000),
        background=max(int(20_000 * effort), 2000),
        bootstrap=1,
        support=0.7,
    )
    fifth = float(np.quantile([lot(picture) for picture in with_objects], 0.2))
    return Recipe(
        name=name,
        label=label,
        min_size=min_size,
        least_height=least_height,
        least_label=min(min_size, 0.6 * least_height),
        overlap=0.35,
        sets=[SetRecipe(source.name, objects=1, background=1, hold_out=fifth, validate=True)],
        augmentation=Augmentation(mirror=mirror, cut_share=0.03, cover_share=0.05, damage_share=0.15),
        features=GradientsRecipe(cell=_CELL, colour=True),
        tree=tree,
    )
