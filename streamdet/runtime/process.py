"""Settings for a process that is wholly ours: the command's, or a worker's. The library leaves its host alone."""

import atexit
import gc
import os
import sys


def prepare_process() -> None:
    """Call it before NumPy, OpenCV and numba are imported."""
    for library in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):  # the decoders and the workers fill the cores
        os.environ.setdefault(library, "1")
    sys.modules.setdefault("scipy", None)  # type: ignore[arg-type]  # numba would load it, for a third of the start-up
    atexit.register(gc.freeze)  # or a last collection would walk all of numba
