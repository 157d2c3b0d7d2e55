"""Scoring the embedding on photos, each found and aligned by our own face model."""

import csv
from pathlib import Path

import numpy as np

from streamdet.detector import Detector
from streamdet.identity.embedder import Embedder
from streamdet_train.data.pictures import Picture
from streamdet_train.identity.thresholds import pair_scores
from streamdet_train.parallel import parallel_map

_FOLDS = 10


def embed_close_ups(embedder: Embedder, paths: list[Path]) -> np.ndarray:
    """The embedding of the face nearest each photo's middle, or zeros if none is found there."""
    detector = Detector(min_size=48, threshold=0.05)

    def embed(number: int) -> np.ndarray:
        rgb = Picture(paths[number], []).rgb()
        x, y = rgb.shape[1] / 2, rgb.shape[0] / 2
        faces = [f for f in detector.detect(rgb) if f.xyxy[0] < x < f.xyxy[2] and f.xyxy[1] < y < f.xyxy[3]]
        return embedder.embed_all(rgb, faces[:1]).sum(0)

    return np.array(parallel_map(embed, len(paths), "embedding"))


def lfw(embedder: Embedder, folder: Path, step: int = 1) -> tuple[np.ndarray, np.ndarray, int]:
    """Each `step`th pair of pairs.csv: its similarity, and whether it is one person; and the photos with no face."""
    photos = {path.stem: path for path in folder.rglob("*.jpg")}
    rows = [[cell for cell in row if cell] for row in csv.reader((folder / "pairs.csv").read_text().splitlines()[1:])]
    rows = [row if len(row) == 4 else [*row[:2], row[0], row[2]] for row in rows[::step]]
    names, places = np.unique([f"{row[k]}_{int(row[k + 1]):04}" for row in rows for k in (0, 2)], return_inverse=True)
    vectors = embed_close_ups(embedder, [photos[name] for name in names])
    scores = vectors[places].reshape(len(rows), 2, -1).prod(1).sum(1)
    return scores, np.array([row[0] == row[2] for row in rows]), int((~vectors.any(1)).sum())


def fold_accuracies(scores: np.ndarray, same: np.ndarray) -> np.ndarray:
    """The accuracy on each tenth of the pairs, at the threshold that is best on the other nine."""
    right = (scores >= np.sort(scores)[:, None]) == same
    counts = np.array([fold.sum(1) for fold in np.array_split(right, _FOLDS, axis=1)])
    best = (counts.sum(0) - counts).argmax(1)
    return counts[range(_FOLDS), best] / [len(fold) for fold in np.array_split(same, _FOLDS)]


def fairface(embedder: Embedder, folder: Path, step: int = 1) -> dict[str, np.ndarray]:
    """For each group of FairFace's validation photos, the similarities of all its pairs."""
    with (folder / "fairface_label_val.csv").open() as file:
        labels = {folder / "fair_face" / row["file"]: row["race"] for row in csv.DictReader(file)}
    paths = [path for path in labels if path.exists()][::step]
    vectors, groups = embed_close_ups(embedder, paths), np.array([labels[path] for path in paths])
    found = {group: vectors[(groups == group) & vectors.any(1)] for group in sorted(set(groups.tolist()))}
    return {group: pair_scores(each, np.arange(len(each)), np.zeros(len(each)))[1] for group, each in found.items()}
