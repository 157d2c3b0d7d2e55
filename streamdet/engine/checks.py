"""Kernels trust their indices, so each part of a model proves its arrays sound before any kernel sees them."""

import numpy as np


class DamagedModelError(ValueError):
    """A model's arrays do not fit together."""


def require(condition: object, problem: str) -> None:
    """Refuse the model unless `condition` holds."""
    if not condition:
        raise DamagedModelError(problem)


def require_array(name: str, array: np.ndarray, dtype: type, *shape: int | None) -> None:
    """Refuse the model unless `array` has this type and shape (None is any length) and is finite."""
    fits = array.ndim == len(shape) and all(want in (None, have) for want, have in zip(shape, array.shape, strict=True))
    require(array.dtype == dtype and fits and array.flags.c_contiguous, f"{name} has the wrong type or shape")
    require(np.isfinite(array).all(), f"{name} is not finite")
