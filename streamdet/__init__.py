"""Real-time face detection and tracking for video."""

import importlib
from typing import TYPE_CHECKING, Any

from streamdet.errors import StreamdetError

if TYPE_CHECKING:
    from streamdet.detector import Detection, Detector
    from streamdet.pipeline.outputs import detect

__all__ = ["Detection", "Detector", "StreamdetError", "detect"]

_HOMES = {"Detection": "detector", "Detector": "detector", "detect": "pipeline.outputs"}


def __getattr__(name: str) -> Any:
    """Import on first use, since the engine takes a second to load and most commands never need it."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
