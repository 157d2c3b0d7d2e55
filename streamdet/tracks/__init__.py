"""From each frame's detections to tracks and cuts. Nothing here does I/O.

`observe` runs beside the search and keeps the little that the `Tracker` needs of a frame's pixels. What needs
OpenCV is imported on first use, so that reading settings does not load it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from streamdet.tracks.settings import Line, TrackSettings, Zone, too_far_apart

if TYPE_CHECKING:
    from streamdet.tracks.evidence import weak_threshold
    from streamdet.tracks.observation import Observation, observe
    from streamdet.tracks.tracker import Tracker

__all__ = ["Line", "Observation", "TrackSettings", "Tracker", "Zone", "observe", "too_far_apart", "weak_threshold"]

_HOMES = {"Observation": "observation", "observe": "observation", "Tracker": "tracker", "weak_threshold": "evidence"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
