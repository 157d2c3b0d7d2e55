"""Moving a reduced set's vectors to suit the examples, rather than the SVM that they stand in for."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from streamdet_train.paper.reduced_set import Expansion


def refine(
    start: np.ndarray,
    signs: np.ndarray,
    draw: Callable[[], tuple[np.ndarray, np.ndarray]],
    *,
    steps: int,
    rate: float,
    decay: float,
    limits: tuple[np.ndarray, np.ndarray] | None = None,
) -> Expansion:
    """Descend on the logistic loss, from the vectors `start`. All is in units where the kernel's width is 1.

    `draw` gives a batch: float32 points, and their labels ±1. A step moves a vector by up to about `rate`, and
    shrinks it by the share `decay`. Vectors stay within `limits`.
    """
    # A vector's own length is left out of the kernel while it moves, and is put into its weight at the end.
    vectors, gammas, bias = start.astype(np.float32), np.sign(signs).astype(np.float32) / 10, np.zeros(1, np.float32)
    usual = np.square(draw()[0]).sum(1).mean()
    movers = [_Adam(vectors, rate / np.sqrt(start.shape[1])), _Adam(gammas, 0.02), _Adam(bias, 0.03)]
    for step in range(steps):
        x, y = draw()
        responses = np.exp(2 * (x @ vectors.T) - np.einsum("ij,ij->i", x, x)[:, None] + usual)
        slopes = -y * expit(-y * (responses @ gammas + bias)) / len(y)
        gradients = ((2 * responses * gammas * slopes[:, None]).T @ x, slopes @ responses, slopes.sum(keepdims=True))
        left = 1 - step / steps
        for mover, gradient in zip(movers, gradients, strict=True):
            mover.step(gradient, left)
        vectors *= 1 - decay * left
        if limits:
            np.clip(vectors, *limits, out=vectors)
    return Expansion(vectors, gammas * np.exp(np.square(vectors, dtype=float).sum(1) + usual), 1.0, float(bias[0]))


class _Adam:
    """Moves an array down its gradients (Kingma and Ba, 2015), with each step's size averaged over a row."""

    def __init__(self, values: np.ndarray, rate: float) -> None:
        self._values, self._rate, self._steps = values, rate, 0
        self._mean, self._power = np.zeros_like(values), np.zeros((len(values), 1), np.float32)

    def step(self, gradient: np.ndarray, share: float) -> None:
        rows = gradient.reshape(len(gradient), -1)
        self._steps += 1
        self._mean *= 0.9
        self._mean += gradient
        self._power += (np.einsum("ij,ij->i", rows, rows)[:, None] / rows.shape[1] - self._power) / min(
            self._steps, 200
        )
        size = np.float32(0.1 * self._rate * share) / (np.sqrt(self._power) + np.float32(1e-12))
        self._values -= (self._mean.reshape(rows.shape) * size).reshape(gradient.shape)
