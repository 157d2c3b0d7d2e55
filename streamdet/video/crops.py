"""Images out of frames: a box's surroundings as a JPEG, or a whole painted picture."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from streamdet.destination import AnyPath, write_bytes
from streamdet.source import Frame
from streamdet.source.pixels import to_rgb
from streamdet.video.canvas import Canvas, Paint

MARGIN = 0.25
"""What is added on each side of a box, as a share of its shorter side."""
_WITH_ALPHA = (".png", ".webp", ".tif", ".tiff")


def crop(frame: Frame, box: Sequence[float], *, margin: float = MARGIN, longest: int | None = None) -> np.ndarray:
    """The box and its margin in RGB, as far as they lie in the frame, shrunk to at most `longest` pixels a side."""
    x, y, width, height = box
    extra = margin * min(width, height)
    left, right = _span(x - extra, x + width + extra, frame.width)
    top, bottom = _span(y - extra, y + height + extra, frame.height)
    luma, *colour = frame.planes()
    halved = slice(top // 2, (bottom + 1) // 2), slice(left // 2, (right + 1) // 2)
    rgb = to_rgb([luma[top:bottom, left:right], *(plane[halved] for plane in colour)], frame.display.matrix)
    if longest and (scale := longest / max(rgb.shape[:2])) < 1:
        size = max(round(scale * rgb.shape[1]), 1), max(round(scale * rgb.shape[0]), 1)
        return cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    return rgb


def crop_jpeg(
    frame: Frame, box: Sequence[float], *, margin: float = MARGIN, longest: int | None = None, quality: int = 90
) -> bytes:
    return encode_image(crop(frame, box, margin=margin, longest=longest), ".jpg", quality)


def save_crop(path: AnyPath, frame: Frame, box: Sequence[float], *, margin: float = MARGIN) -> None:
    """Write the crop as a JPEG, atomically."""
    write_bytes(path, crop_jpeg(frame, box, margin=margin))


def encode_image(rgb: np.ndarray, suffix: str, quality: int) -> bytes:
    """An image file's content, with no tags. `quality` is on JPEG's scale, and lossless formats ignore it."""
    setting = {".jpg": cv2.IMWRITE_JPEG_QUALITY, ".jpeg": cv2.IMWRITE_JPEG_QUALITY, ".webp": cv2.IMWRITE_WEBP_QUALITY}
    parameters = [setting[suffix], quality] if suffix in setting else []
    order = cv2.COLOR_RGB2BGR if rgb.shape[2] == 3 else cv2.COLOR_RGBA2BGRA
    return cv2.imencode(suffix, cv2.cvtColor(rgb, order), parameters)[1].tobytes()


def save_image(path: AnyPath, frame: Frame, paint: Paint | None, quality: int) -> None:
    """Write a whole frame, atomically. What the paint leaves alone keeps its exact colour, and its transparency."""
    rgb, suffix = frame.rgb(), Path(path).suffix.lower()
    alpha = frame.alpha() if suffix in _WITH_ALPHA else None
    if paint:
        canvas = Canvas.of(frame)
        y, u, v = (plane.copy() for plane in canvas.planes)
        paint(canvas)
        recoloured = ((canvas.u != u) | (canvas.v != v)).repeat(2, axis=0).repeat(2, axis=1)
        touched = (canvas.y != y) | recoloured[: frame.height, : frame.width]
        touched = cv2.morphologyEx(touched.view(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))  # no pinholes
        np.copyto(rgb, canvas.rgb(), where=touched[..., None] > 0)  # 4:2:0 planes could not hold the rest exactly
        if alpha is not None:  # paint is opaque, or the alpha could still draw a face
            alpha = np.where(touched, np.uint8(255), alpha)
    if alpha is not None:
        rgb = cv2.cvtColor(np.dstack([rgb, alpha]), cv2.COLOR_mRGBA2RGBA)
    write_bytes(path, encode_image(rgb, suffix, 75 + quality // 4))


def _span(low: float, high: float, length: int) -> tuple[int, int]:
    """At least one whole pixel inside the frame, starting on a colour sample."""
    first = min(max(math.floor(low), 0), length - 1) // 2 * 2
    return first, min(max(math.ceil(high), first + 1), length)
