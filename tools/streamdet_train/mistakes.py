"""A contact sheet of a model's worst mistakes."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from streamdet.rows import SCORE
from streamdet_train.data.pictures import Picture
from streamdet_train.scoring import UNMATCHED, match

_ACROSS, _DOWN, _SIDE = 12, 3, 96


def plot_mistakes(detections: Sequence[np.ndarray], pictures: Sequence[Picture], path: Path) -> None:
    """Above, the false alarms with the highest scores; below, the objects with the lowest."""
    alarms, misses = [], []
    for rows, picture in zip(detections, pictures, strict=True):
        matched = match(rows, picture)
        alarms += [(row[SCORE], picture, row[:4]) for row in rows[matched == UNMATCHED]]
        for index, thing in enumerate(picture.things):
            if thing.box:
                misses.append((rows[matched == index, SCORE].max(initial=0), picture, np.array(thing.box)))
    groups = {
        "False alarms, by score": (sorted(alarms, key=lambda item: -item[0]), "red"),
        "Objects missed (0.00) or barely found": (sorted(misses, key=lambda item: item[0]), "lime"),
    }
    figure = Figure(figsize=(_ACROSS * 1.1, _DOWN * 2.7), layout="constrained")
    for part, (title, (items, colour)) in zip(np.array(figure.subfigures(2)), groups.items(), strict=True):
        part.suptitle(title)
        grid = part.subplots(_DOWN, _ACROSS).ravel()
        for axes in grid:
            axes.set_axis_off()
        for axes, (score, picture, box) in zip(grid, items, strict=False):
            scale = _SIDE / (1.8 * max(*box[2:], 1))
            shift = _SIDE / 2 - (box[:2] + box[2:] / 2) * scale
            crop = cv2.warpAffine(picture.grey(), np.c_[np.eye(2) * scale, shift], (_SIDE, _SIDE))
            axes.imshow(crop, cmap="gray", vmin=0, vmax=255)
            axes.add_patch(Rectangle(tuple(box[:2] * scale + shift), *box[2:] * scale, fill=False, color=colour))
            axes.set_title(f"{score:.2f} {picture.path.stem[-12:]}", fontsize=7, pad=2, parse_math=False)
    figure.savefig(path, dpi=100)
