"""What is done to the student's embedding so that poor faces, and common ones, do not match each other.

The teacher sends all blurred faces the same way, and the student copies it. That direction is removed, which leaves
such faces short. Directions in which many faces agree, such as those of age, sex and pose, are then shrunk. Both
steps are linear, and are folded into the head. The crowding that remains is measured for Note [Length].
"""

import cv2
import numpy as np

from streamdet.identity.align import SIZE
from streamdet.identity.model import crowding

_CEILING = 0.25  # the variance that a direction may keep, in units of the mean
_SHORT = 0.35  # the share of ordinary faces that are shorter than 1
_CROWDS, _UNCROWDED = 160, 0.3  # clusters, and the share of faces that they do not shorten


def whitening(clear: np.ndarray, poor: np.ndarray) -> np.ndarray:
    """The matrix that maps embeddings, from those of ordinary faces and of `spoiled` ones."""
    blur = poor.mean(0) / np.linalg.norm(poor.mean(0))
    projection = np.eye(len(blur)) - np.outer(blur, blur)
    vectors = np.concatenate([clear, poor]) @ projection
    variances, axes = np.linalg.eigh(vectors.T @ vectors)
    gains = np.sqrt(1 / np.maximum(variances / (_CEILING * variances.mean()), 1))
    matrix = projection @ (axes * gains)
    return matrix / np.quantile(np.linalg.norm(clear @ matrix, axis=1), _SHORT)


def find_crowds(vectors: np.ndarray, seed: int) -> np.ndarray:
    """The k-means centres of the whitened embeddings' directions, scaled as `crowding` takes them."""
    directions = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
    count, rounds = min(_CROWDS, len(vectors) // 20 + 1), (cv2.TERM_CRITERIA_MAX_ITER, 30, 0.0)
    cv2.setRNGSeed(seed)
    centres = cv2.kmeans(directions, count, np.empty(0, np.int32), rounds, 1, cv2.KMEANS_PP_CENTERS)[2]
    return (centres / np.quantile(crowding(directions, centres), _UNCROWDED)).astype(np.float32)


def spoiled(crops: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Aligned crops as they are of faces 14 to 40 px tall in compressed video, with the landmarks that those get."""
    results = []
    for crop in crops:
        side, quality = int(random.integers(14, 40)), int(random.integers(40, 90))
        matrix = cv2.getRotationMatrix2D((SIZE / 2, SIZE / 2), random.normal(0, 8), random.lognormal(0, 0.1))
        matrix[:, 2] = matrix[:, 2] + random.normal(0, 4, 2)
        moved = cv2.warpAffine(crop, matrix, (SIZE, SIZE), borderMode=cv2.BORDER_REPLICATE)
        small = cv2.resize(moved, (side, side), interpolation=cv2.INTER_AREA)
        jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
        results.append(cv2.resize(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR)), (SIZE, SIZE)))
    return np.array(results)
