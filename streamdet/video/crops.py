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
_RIM = 8  # pixels around paint that filters may read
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
        before = [plane.copy() for plane in canvas.planes]
        paint(canvas)
        _copy_paint(canvas, before, rgb, alpha)
    if alpha is not None:
        rgb = cv2.cvtColor(np.dstack([rgb, alpha]), cv2.COLOR_mRGBA2RGBA)
    write_bytes(path, encode_image(rgb, suffix, 75 + quality // 4))


def _copy_paint(canvas: Canvas, before: list[np.ndarray], rgb: np.ndarray, alpha: np.ndarray | None) -> None:
    """Change only the pixels that were painted, since 4:2:0 planes could not hold the others exactly."""
    luma, u, v = (cv2.absdiff(plane, old) for plane, old in zip(canvas.planes, before, strict=True))
    colour = cv2.resize(cv2.max(u, v), None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    touched = cv2.max(luma, colour[: canvas.height, : canvas.width])
    x, y, width, height = cv2.boundingRect(touched)
    if not width:
        return
    left, right = _span(x - _RIM, x + width + _RIM, canvas.width)
    top, bottom = _span(y - _RIM, y + height + _RIM, canvas.height)
    area, halved = np.s_[top:bottom, left:right], np.s_[top // 2 : (bottom + 1) // 2, left // 2 : (right + 1) // 2]
    touched = cv2.morphologyEx(touched[area], cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))  # no pinholes
    painted = to_rgb([canvas.y[area], canvas.u[halved], canvas.v[halved]], canvas.matrix)
    rgb[area] = cv2.copyTo(painted, touched, np.ascontiguousarray(rgb[area]))
    if alpha is not None:  # paint is opaque, or the alpha could still draw a face
        alpha[area][touched > 0] = 255


def _span(low: float, high: float, length: int) -> tuple[int, int]:
    """At least one whole pixel inside the frame, starting on a colour sample."""
    first = min(max(math.floor(low), 0), length - 1) // 2 * 2
    return first, min(max(math.ceil(high), first + 1), length)
