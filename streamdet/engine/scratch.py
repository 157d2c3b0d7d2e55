"""Working memory that outlives a call: fresh pages cost more than the arithmetic done in them."""

import math
import threading

import numpy as np

from streamdet.engine.vector import RUN

_local = threading.local()


def scratch(name: str, *shape: int) -> np.ndarray:
    """This thread's uint8 array called `name`, holding anything. It may be read RUN bytes past its end.

    It is overwritten by the next user of the name.
    """
    size = math.prod(shape)
    return buffer(name, size)[:size].reshape(shape)


def buffer(name: str, size: int) -> np.ndarray:
    """As `scratch`, but flat, and perhaps longer than `size`. It makes no new view, so it is quicker."""
    kept = _local.__dict__.get(name)
    if kept is None or len(kept) < size + RUN:
        raw = np.zeros(size + 2 * RUN, np.uint8)
        kept = _local.__dict__[name] = raw[-raw.ctypes.data % RUN :]
    return kept


def aligned(array: np.ndarray) -> np.ndarray:
    """A copy that starts on a cache line, so that no vector load straddles two."""
    raw = np.empty(array.nbytes + RUN, np.uint8)
    copy = raw[-raw.ctypes.data % RUN :][: array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy
