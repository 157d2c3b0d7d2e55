"""Pictures going out: painting on frames, and writing them as video, as images, or to a browser."""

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
