"""Settings for a process that is wholly ours: the command's, or a worker's. The library leaves its host alone."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_may_freeze = False


def prepare_process() -> None:
    """Call it before NumPy, OpenCV and numba are imported."""
    global _may_freeze
    _may_freeze = True
    for library in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):  # the decoders and the workers fill the cores
        os.environ.setdefault(library, "1")
    sys.modules.setdefault("scipy", None)  # type: ignore[arg-type]  # numba would load it, for a third of the start-up
    atexit.register(gc.freeze)  # or a last collection would walk all of numba


@contextmanager
def loading() -> Iterator[None]:
    """Pause the garbage collector, as loading the engine makes a great many objects and no garbage to speak of."""
    global _may_freeze
    if enabled := gc.isenabled():  # if not, another thread may be about to enable it
        gc.disable()
    try:
        yield
    finally:
        if _may_freeze:
            gc.freeze()
        _may_freeze = False
        if enabled:
            gc.enable()
