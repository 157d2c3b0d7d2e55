"""Resuming: each stage of a training run keeps its arrays in the work folder."""

import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

log = logging.getLogger(__name__)

Arrays = dict[str, np.ndarray]


def stage_name(name: str, *inputs: Any) -> str:
    """A name that changes with `inputs`: the settings, and the names of the stages, that the result depends on."""
    return f"{name}-{hashlib.sha256(msgspec.json.encode(inputs)).hexdigest()[:8]}"


def stage(work: Path, name: str, make: Callable[[], Arrays]) -> Arrays:
    """The arrays that `make` returns, from the work folder if an earlier run got this far."""
    path = work / f"{name}.npz"
    if not path.exists():
        log.info("%s", name.rpartition("-")[0] or name)
        work.mkdir(parents=True, exist_ok=True)
        np.savez(work / f"{name}.partial.npz", allow_pickle=False, **make())
        (work / f"{name}.partial.npz").replace(path)
    with np.load(path) as arrays:
        return dict(arrays)
