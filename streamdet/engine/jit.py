"""Compiling kernels, and keeping them between runs.

numba checks only a cached function's own file, so a kernel would go stale when something that it calls changes.
The cache folder is therefore named after the text of the whole engine and the vector form.
"""

import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import platformdirs

from streamdet.engine.forms import FORM


def _cache_folder() -> Path | None:
    digest = hashlib.sha256(FORM.name.encode())
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    root = os.environ.get("STREAMDET_CACHE") or platformdirs.user_cache_dir("streamdet")
    folder = Path(root) / f"kernels-{digest.hexdigest()[:16]}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return folder


CACHE_FOLDER = _cache_folder()
"""None where it cannot be written: kernels are then compiled anew in each process."""


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on first use. Indices are not checked, and floating point stays exact."""
    return _compiled(function, _nrt=True)


def inner_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that makes and returns no array. It then need not count references to its arguments, which in an
    inner loop costs more than a dot product."""
    return _compiled(function, _nrt=False, forceinline=True)


def shared_kernel(function: Callable[..., Any]) -> Any:
    """As `inner_kernel`, for one that is too long to be copied into each caller."""
    return _compiled(function, _nrt=False)


def _compiled(function: Callable[..., Any], **options: bool) -> Any:
    # numba reads the folder as it decorates, so the host program's own kernels keep theirs.
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(CACHE_FOLDER or "")
    try:
        return numba.njit(function, cache=CACHE_FOLDER is not None, nogil=True, error_model="numpy", **options)
    finally:
        numba.config.CACHE_DIR = previous
