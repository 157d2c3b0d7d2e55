"""PyAV's pictures as arrays, and back."""

import threading
from collections.abc import Sequence
from typing import Any

import av
import numpy as np
from av.video.plane import VideoPlane
from av.video.reformatter import VideoReformatter

Planes = tuple[np.ndarray, np.ndarray, np.ndarray]

LIMITED, FULL = 1, 2
"""FFmpeg's numbers for the two ranges of luma: 16 to 235, and 0 to 255."""
BT709, UNSPECIFIED, BT601 = 1, 2, 6
"""FFmpeg's numbers for colour matrices. The first two also stand for primaries and transfer curves."""

_local = threading.local()


def view(plane: VideoPlane, dtype: type = np.uint8) -> np.ndarray:
    """The plane's own memory, without the padding of its rows."""
    pitch = plane.line_size
    rows = np.ndarray((plane.height, plane.width), dtype, plane, strides=(abs(pitch), np.dtype(dtype).itemsize))  # type: ignore[arg-type]
    return rows if pitch > 0 else rows[::-1]


def convert(picture: av.VideoFrame, format: str, **options: Any) -> av.VideoFrame:
    """`picture.reformat`, but the scaler, which is slow to set up and not thread-safe, is kept for each thread."""
    scalers = _local.__dict__
    if format not in scalers:
        scalers[format] = VideoReformatter()
    return scalers[format].reformat(picture, format=format, threads=1, **options)


def to_rgb(planes: Sequence[np.ndarray], matrix: int) -> np.ndarray:
    """RGB from 4:2:0 planes of limited range."""
    height, width = planes[0].shape
    picture = av.VideoFrame(width + width % 2, height + height % 2, "yuv420p")  # odd sides would smear the colour
    picture.colorspace, picture.color_range = matrix, LIMITED
    for plane, values in zip(picture.planes, planes, strict=True):
        view(plane)[: values.shape[0], : values.shape[1]] = values
    return np.ascontiguousarray(convert(picture, "rgb24").to_ndarray()[:height, :width])
