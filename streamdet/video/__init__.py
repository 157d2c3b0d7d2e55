"""Pictures going out: painting on frames, and writing them as video or as images."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamdet.video.canvas import Canvas, Paint
    from streamdet.video.crops import crop, crop_jpeg, save_crop
    from streamdet.video.folder import FolderWriter, is_folder
    from streamdet.video.formats import DEFAULT_QUALITY, check_video_path
    from streamdet.video.tape import Clip, Tape
    from streamdet.video.writer import VideoWriter

__all__ = [
    "DEFAULT_QUALITY",
    "Canvas",
    "Clip",
    "FolderWriter",
    "Paint",
    "Tape",
    "VideoWriter",
    "check_video_path",
    "crop",
    "crop_jpeg",
    "is_folder",
    "save_crop",
]


def __getattr__(name: str) -> Any:
    """Import on first use. Drawing on arrays must not load PyAV, after which OpenCV's `imshow` hangs."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    homes = ("formats", "canvas", "crops", "folder", "writer", "tape")
    modules = (importlib.import_module(f"{__name__}.{home}") for home in homes)
    return next(getattr(module, name) for module in modules if hasattr(module, name))
