"""Settings for a process that is wholly ours: the command's, or a worker's. The library leaves its host alone."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_is_ours = False


def prepare_process() -> None:
    """Call it before NumPy, OpenCV and numba are imported."""
    global _is_ours
    _is_ours = True
    for library in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):  # the decoders and the workers fill the cores
        os.environ.setdefault(library, "1")
    sys.modules.setdefault("scipy", None)  # type: ignore[arg-type]  # numba would load it, for a third of the start-up
    atexit.register(gc.freeze)  # or a last collection would walk all of numba


@contextmanager
def loading() -> Iterator[None]:
    """Pause the garbage collector, as importing makes a great many objects and no garbage to speak of."""
    modules = len(sys.modules)
    if enabled := gc.isenabled():  # if not, another thread may be about to enable it
        gc.disable()
    try:
        yield
    finally:
        if _is_ours and len(sys.modules) > modules:
            gc.freeze()
        if enabled:
            gc.enable()
