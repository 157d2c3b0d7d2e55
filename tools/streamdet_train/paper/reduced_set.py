"""The reduced-set method: a few virtual vectors in place of an SVM's many support vectors (section 6.1).

With K(x, z) = exp(-width · |x - z|²), the SVM's normal is w_f = Σ coefficientᵢ Φ(xᵢ), and its stand-in is
w_g = Σ γₖ Φ(zₖ). For given z the best γ solves a small linear system, so the descent is over z alone.
"""

from typing import Literal, NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize

Start = Literal["clusters", "random"]

_RIDGE = 1e-4  # keeps close vectors from getting huge opposite weights, which would not survive rounding to bytes
_ROUNDS = 8  # of k-means, and of the search for a pre-image


class Expansion(NamedTuple):
    """The classifier Σₖ gammas[k] · K(vectors[k], x) + bias: an SVM, or its reduced set."""

    vectors: np.ndarray
    gammas: np.ndarray
    width: float
    bias: float

    def scores(self, points: np.ndarray) -> np.ndarray:
        """Its value at each point, in single precision."""
        parts, gammas = np.array_split(points, len(points) // 1000 + 1), self.gammas.astype(np.float32)
        return np.concatenate([gaussian_kernel(part, self.vectors, self.width) @ gammas for part in parts]) + self.bias


def squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """float32 (len(first), len(second))."""
    first, second = np.asarray(first, np.float32), np.asarray(second, np.float32)
    distances = (-2 * first) @ second.T
    distances += np.einsum("ij,ij->i", first, first)[:, None]
    distances += np.einsum("ij,ij->i", second, second)
    return np.maximum(distances, 0, out=distances)


def gaussian_kernel(first: np.ndarray, second: np.ndarray, width: float) -> np.ndarray:
    """float32 (len(first), len(second))."""
    values = squared_distances(first, second)
    values *= np.float32(-width)
    return np.exp(values, out=values)


def reduce(
    support_vectors: np.ndarray,
    coefficients: np.ndarray,
    width: float,
    count: int,
    *,
    rng: np.random.Generator,
    start: Start = "clusters",
    steps: int = 60,
) -> tuple[np.ndarray, np.ndarray]:
    """`count` virtual vectors and their weights γ, after at most `steps` steps of descent on |w_g - w_f|².

    `coefficients` carry the labels' signs. The vectors stay within ±127, as a node's must. An SVM that has no more
    than `count` support vectors is returned as it is.
    """
    if count < 1 or start not in ("clusters", "random"):
        raise ValueError(f"cannot reduce to {count} vectors from a {start!r} start")
    if count >= len(support_vectors):
        return np.array(support_vectors, np.float64), np.array(coefficients, np.float64)
    # Centred, and in units where the width is 1: float32 then loses little, and the descent's first step is sensible.
    centre, unit = np.mean(support_vectors, axis=0, dtype=np.float64), np.sqrt(width)
    points, weights = ((support_vectors - centre) * unit).astype(np.float32), np.asarray(coefficients, np.float32)
    if start == "clusters":
        first = _cluster_start(points, weights, count, rng)
    else:
        first = rng.uniform(points.min(0), points.max(0), (count, points.shape[1]))
    limits = Bounds(*(np.tile((limit - centre) * unit, count) for limit in (-127, 127)))
    vectors = _descend(first, points, weights, limits, steps)
    return vectors / unit + centre, best_gammas(vectors, points, weights, 1.0)


def best_gammas(vectors: np.ndarray, support_vectors: np.ndarray, coefficients: np.ndarray, width: float) -> np.ndarray:
    """The weights that bring these virtual vectors nearest to the SVM."""
    return _solve(
        gaussian_kernel(vectors, vectors, width), gaussian_kernel(vectors, support_vectors, width) @ coefficients
    )


def correlation(
    vectors: np.ndarray, gammas: np.ndarray, support_vectors: np.ndarray, coefficients: np.ndarray, width: float
) -> float:
    """The cosine of the angle between w_g and w_f: 1 for a perfect reduction."""
    shared = gammas @ gaussian_kernel(vectors, support_vectors, width) @ coefficients
    own = gammas @ gaussian_kernel(vectors, vectors, width) @ gammas
    full = coefficients @ gaussian_kernel(support_vectors, support_vectors, width) @ coefficients
    return float(shared / np.sqrt(own * full)) if own > 0 else 0.0


def _solve(among: np.ndarray, pull: np.ndarray) -> np.ndarray:
    return np.linalg.solve(among + _RIDGE * np.eye(len(among)), pull.astype(np.float64))


def _descend(first: np.ndarray, points: np.ndarray, weights: np.ndarray, limits: Bounds, steps: int) -> np.ndarray:
    """With the best γ, |w_g - w_f|² = |w_f|² - |w_g|². So make |w_g|² large; its log has no scale to tune."""
    lengths = np.einsum("ij,ij->i", points, points)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        vectors = flat.reshape(first.shape).astype(np.float32)
        own_lengths = np.einsum("ij,ij->i", vectors, vectors)[:, None]
        towards = np.exp(2 * (vectors @ points.T) - own_lengths - lengths) * weights
        among, pull = gaussian_kernel(vectors, vectors, 1.0), towards.sum(1, dtype=np.float64)
        gammas = _solve(among, pull)
        size = float(gammas @ pull) + 1e-30
        among = among * gammas
        slope = towards @ points - among @ vectors - (pull - among.sum(1))[:, None] * vectors
        return -np.log(size), (slope * (-4 * gammas / size)[:, None]).ravel()

    options = {"maxiter": steps, "maxfun": 2 * steps, "maxcor": 5, "ftol": 1e-6, "gtol": 0}
    flat = first.ravel().astype(np.float64)
    return minimize(loss, flat, jac=True, method="L-BFGS-B", bounds=limits, options=options).x.reshape(first.shape)


def _cluster_start(points: np.ndarray, weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Cluster each class's support vectors apart, and take the best single pre-image of each cluster's sum."""
    positive = weights > 0
    for_positive = int(np.clip((count + 1) // 2, count - (~positive).sum(), positive.sum()))
    starts = []
    for side, clusters in ((positive, for_positive), (~positive, count - for_positive)):
        if clusters:
            members, masses = points[side], np.abs(weights[side]) + np.float32(1e-12)
            chances = masses.astype(np.float64) / masses.sum(dtype=np.float64)
            centres = members[rng.choice(len(members), clusters, replace=False, p=chances)]
            for _ in range(_ROUNDS):
                shares = (squared_distances(centres, members).argmin(0) == np.arange(clusters)[:, None]) * masses
                centres = _weighted_means(shares, members, centres)
            for _ in range(_ROUNDS):  # the fixed point of Schölkopf and others (1998)
                centres = _weighted_means(shares * gaussian_kernel(centres, members, 1.0), members, centres)
            starts.append(centres)
    return np.concatenate(starts)


def _weighted_means(shares: np.ndarray, members: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    totals = shares.sum(1, keepdims=True)
    return np.divide(shares @ members, totals, out=otherwise.copy(), where=totals > 0)
