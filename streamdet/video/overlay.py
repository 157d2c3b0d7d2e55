"""Boxes, ids and eyes, and the map of where the search worked. Lines and letters grow with the picture."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from streamdet.video.canvas import BLACK, Canvas, Colour, Paint, yuv

PALETTE = [
    (0, 230, 118),
    (255, 214, 0),
    (64, 196, 255),
    (255, 128, 171),
    (255, 145, 0),
    (178, 255, 89),
    (179, 157, 255),
    (24, 255, 255),
]
"""RGB for each track in turn. All are light, to carry black letters."""
_COLOURS = [yuv(*rgb) for rgb in PALETTE]
_BLOCK = 16
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_LONGEST_CAPTION = 40

Detection = Mapping[str, Any]


def painter(detections: Sequence[Detection], work: np.ndarray | None = None) -> Paint:
    """What paints a frame event's detections, over the work map if there is one."""

    def paint(canvas: Canvas) -> None:
        if work is not None:
            shade_work(canvas, work)
        draw_detections(canvas, detections)

    return paint


def draw_detections(canvas: Canvas, detections: Sequence[Detection]) -> None:
    """A box with its id for each, and its eyes. Anything but a face has its label too."""
    side = min(canvas.width, canvas.height)
    line, letters = 2 * max(round(side / 540), 1), max(round(side / 48), 11)
    captions = []
    for detection in detections:
        track, label = detection.get("track"), detection.get("label", "face")
        colour = _COLOURS[((track or 1) - 1) % len(_COLOURS)]
        x, y, width, height = detection["box"]
        left, top, right, bottom = (2 * round(edge / 2) for edge in (x, y, x + width, y + height))
        if right < 0 or bottom < 0 or left > canvas.width or top > canvas.height:
            continue
        _outline(canvas, left - line, top - line, right + line, bottom + line, line, colour)
        dot = min(max(round(height / 50), 1), line)
        for eye in detection.get("eyes") or ():
            eye_x, eye_y = round(eye[0]), round(eye[1])
            canvas.fill(eye_x - dot, eye_y - dot, eye_x + dot, eye_y + dot, colour)
        words = [label] * (label != "face") + [str(track)] * (track is not None)
        captions.append((" ".join(words)[-_LONGEST_CAPTION:], left - line, top - line, colour))
    for text, left, bottom, colour in captions:  # last, so that no box crosses one
        if text:
            _caption(canvas, _lettering(text, letters, colour[0]), left, bottom, colour)


def shade_work(canvas: Canvas, work: np.ndarray) -> None:
    """Show the picture in grey, and each 16×16 block redder the more work it took, on a logarithmic scale.

    The scale runs from the cheapest block searched to 64 times that. A block that was not searched is dimmed.
    """
    searched = work > 0
    least = work[searched].min() if searched.any() else 1.0
    heat = (np.log2(np.maximum(work, least) / least) / 6).clip(0, 1)
    layers = np.where(searched, 50 + 60 * heat, 8), 128 - 50 * heat, 128 + 110 * heat
    for plane, layer, block in zip(canvas.planes, layers, (_BLOCK, _BLOCK // 2, _BLOCK // 2), strict=True):
        size = block * work.shape[1], block * work.shape[0]
        shade = cv2.resize(layer.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
        shade = shade[: plane.shape[0], : plane.shape[1]]
        plane[:] = cv2.addWeighted(plane, 0.5, shade, 1.0, 0) if plane is canvas.y else shade


def _outline(canvas: Canvas, left: int, top: int, right: int, bottom: int, line: int, colour: Colour) -> None:
    """A coloured frame with a dark rim, which shows on any background."""
    rim = line // 2
    for edge in (left - rim, right):
        canvas.y[max(top - rim, 0) : bottom + rim, max(edge, 0) : max(edge + rim, 0)] = BLACK[0]
    for edge in (top - rim, bottom):
        canvas.y[max(edge, 0) : max(edge + rim, 0), max(left - rim, 0) : right + rim] = BLACK[0]
    canvas.fill(left, top, right, top + line, colour)
    canvas.fill(left, bottom - line, right, bottom, colour)
    canvas.fill(left, top, left + line, bottom, colour)
    canvas.fill(right - line, top, right, bottom, colour)


def _caption(canvas: Canvas, lettering: np.ndarray, left: int, bottom: int, colour: Colour) -> None:
    """A tab that stands on the box, moved as far as it takes to stay in the picture."""
    lettering = lettering[: canvas.height, : canvas.width]
    height, width = lettering.shape
    left = max(min(left, canvas.width - width), 0) // 2 * 2
    top = max(min(bottom, canvas.height) - height, 0) // 2 * 2
    canvas.fill(left, top, left + width, top + height, colour)
    canvas.y[top : top + height, left : left + width] = lettering


@lru_cache(maxsize=512)
def _lettering(text: str, height: int, ground: int) -> np.ndarray:
    """The luma of a caption whose digits are `height` pixels tall."""
    weight, pad = 1 + height // 11, max(height // 4, 2)
    scale = height / cv2.getTextSize("0", _FONT, 1.0, weight)[0][1]
    width = cv2.getTextSize(text, _FONT, scale, weight)[0][0]
    tab = np.full(((height + 2 * pad + 1) // 2 * 2, (width + 2 * pad + 1) // 2 * 2), ground, np.uint8)
    cv2.putText(tab, text, (pad, pad + height - 1), _FONT, scale, [BLACK[0]], weight, cv2.LINE_AA)
    return tab
