"""Maji and Berg's table for Caltech-101, over five random splits."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedShuffleSplit
from tqdm import tqdm

from streamdet.engine.features.gradients import Gradients
from streamdet.errors import StreamdetError
from streamdet_train.additive import spatial_pyramid
from streamdet_train.data.pictures import Picture
from streamdet_train.reproduce.additive import tuned_methods
from streamdet_train.reproduce.page import Page, timed

_SPLITS, _TRAINING_SIZES, _MAX_TESTED = 5, (15, 30), 50  # sizes are pictures a class
_SIDE, _GRADIENTS = 128, Gradients(cell=8, orientations=9, signed=True)
_CLUTTER = "BACKGROUND_Google"  # not one of the 101 classes
_PENALTIES, _STEPS = [0.03, 0.3, 3], [3, 6]

# For each method, the paper's accuracy at each training size, and its seconds at the last.
_PUBLISHED = [(41.19, 46.15, 40), (50.15, 56.49, 2687), (46.02, 51.64, 90), (48.70, 54.79, 102), (49.89, 55.35, 291)]


def write(page: Page, folder: Path) -> None:
    """The block `caltech`. `folder` has a folder of JPEG files for each class."""
    features, labels = _examples(folder)
    tuning, _ = _split(labels, _TRAINING_SIZES[0], seed=0)
    held_out = StratifiedShuffleSplit(1, test_size=1 / 3, random_state=0)
    methods, rows = tuned_methods(features[tuning], labels[tuning], _PENALTIES, _STEPS, held_out), []
    for (name, method, settings), paper in zip(tqdm(methods, "splits", disable=None), _PUBLISHED, strict=True):
        accuracies, seconds = np.zeros((2, len(_TRAINING_SIZES), _SPLITS))
        for size, seed in np.ndindex(accuracies.shape):
            training, testing = _split(labels, _TRAINING_SIZES[size], seed)
            _, seconds[size, seed] = timed(partial(method.fit, features[training], labels[training]))
            accuracies[size, seed] = 100 * balanced_accuracy_score(labels[testing], method.predict(features[testing]))
        cells = [f"{ours.mean():.1f} ± {ours.std(ddof=1):.1f} ({paper[n]:.2f})" for n, ours in enumerate(accuracies)]
        rows.append([name, settings, *cells, f"{seconds[-1].mean():.1f} ({paper[-1]:,})"])
    sizes = [f"Accuracy at {size} a class, %" for size in _TRAINING_SIZES]
    page.table("caltech", ["Method", "Chosen", *sizes, f"Training at {_TRAINING_SIZES[-1]}, seconds"], rows)


def _examples(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """Each picture's gradient histograms on grids of 8×8 down to 1×1, and its class."""
    classes = [sorted(path.glob("*.jpg")) for path in sorted(folder.glob("*/")) if path.name != _CLUTTER]
    if len(classes) < 2 or min(map(len, classes)) <= _TRAINING_SIZES[-1]:
        raise StreamdetError(f"{folder}: expected a folder for each class, with over {_TRAINING_SIZES[-1]} .jpg files")
    finest, features = (_SIDE // _GRADIENTS.cell) ** 2 * _GRADIENTS.channels, []
    for paths in tqdm(classes, "reading pictures", disable=None, leave=False):
        crops = [cv2.resize(Picture(path, []).grey(), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA) for path in paths]
        features.append(spatial_pyramid(np.stack(crops), _GRADIENTS, levels=5)[:, finest:])
    return np.concatenate(features), np.repeat(np.arange(len(classes)), [len(paths) for paths in classes])


def _split(labels: np.ndarray, size: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """`size` examples of each class to train on, and some of the others to test."""
    rng = np.random.default_rng(seed)
    members = [rng.permutation(np.flatnonzero(labels == label)) for label in np.unique(labels)]
    return np.concatenate([m[:size] for m in members]), np.concatenate([m[size:][:_MAX_TESTED] for m in members])
