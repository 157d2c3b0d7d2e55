"""Real-time face detection and tracking for video."""

import importlib
from typing import TYPE_CHECKING, Any

from streamdet.errors import StreamdetError

if TYPE_CHECKING:
    from streamdet.api import detect
    from streamdet.detector import Detection, Detector
    from streamdet.identity.embedder import Embedder
    from streamdet.redaction.library import redact
    from streamdet.stream import Stream
    from streamdet.video.overlay import draw

__all__ = ["Detection", "Detector", "Embedder", "Stream", "StreamdetError", "detect", "draw", "redact"]

_HOMES = {
    "Detection": "detector",
    "Detector": "detector",
    "Embedder": "identity.embedder",
    "Stream": "stream",
    "detect": "api",
    "draw": "video.overlay",
    "redact": "redaction.library",
}


def __getattr__(name: str) -> Any:
    """Import on first use, since the engine takes a second to load and most commands never need it."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
