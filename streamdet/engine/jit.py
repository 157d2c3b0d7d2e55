"""Compiling kernels, and keeping them between runs.

numba checks only a cached function's own file, so a kernel would go stale when something that it calls or a constant
that it reads changes. The cache folder is therefore named after the processor and the text of the whole engine.
"""

import hashlib
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from streamdet.engine.simd import SIMD, target_processor

_ENGINE = Path(__file__).parent
_SOURCES = [*_ENGINE.rglob("*.py"), _ENGINE.parent / "rows.py", _ENGINE.parent / "yuv.py"]


def _digest(sources: list[Path], *facts: object) -> str:
    return hashlib.sha256(b"".join([repr(facts).encode(), *map(Path.read_bytes, sorted(sources))])).hexdigest()[:16]


def _cache_folder() -> Path | None:
    root = os.environ.get("STREAMDET_CACHE") or platformdirs.user_cache_dir("streamdet")
    folder = Path(root) / f"kernels-{_digest(_SOURCES, SIMD.name, target_processor(), numba.__version__)}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return folder


CACHE_FOLDER = _cache_folder()
"""None where it cannot be written: kernels are then compiled anew in each process."""


class _Cache(FunctionCache):
    """numba's cache, but an entry that cannot be read or written only costs a compilation."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # numba would also import all that compiling needs, a tenth of our start-up time
        try:
            return self._load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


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


@cache
def _subfolder(package: Path) -> str:
    """Kernels outside the engine may also call those of their own package."""
    return "" if package.is_relative_to(_ENGINE) else _digest(list(package.glob("*.py")))


def _compiled(function: Callable[..., Any], **options: bool) -> Any:
    dispatcher = numba.njit(function, nogil=True, error_model="numpy", **options)
    if CACHE_FOLDER and not numba.config.DISABLE_JIT:
        # numba reads the folder as a cache is made, so the host program's own kernels keep theirs.
        folder = CACHE_FOLDER / _subfolder(Path(function.__code__.co_filename).parent)
        previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            dispatcher._cache = _Cache(function)
        finally:
            numba.config.CACHE_DIR = previous
    return dispatcher
