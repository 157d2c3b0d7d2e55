"""Boxes, ids and landmarks, zones and lines with their counts, and the map of where the search worked."""

from collections.abc import Iterable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import cv2
import numpy as np

from streamdet.errors import StreamdetError
from streamdet.events import Cross, Event, Resize, Start, ZoneEnter, ZoneLeave
from streamdet.video.canvas import Canvas, Paint
from streamdet.video.pen import DARK, Pen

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
_WHITE, _GREY = (255, 255, 255), (170, 170, 170)
_BLOCK = 16


class Guide(NamedTuple):
    """A zone, which is closed, or a counting line. Its points are in shares of the picture."""

    points: Sequence[tuple[float, float]]
    text: str
    closed: bool
    ignored: bool = False


class Tally:
    """A run's zones and lines, with the counts that its events have given so far."""

    def __init__(self, start: Start) -> None:
        self._zones, self._lines = start.zones, start.lines
        self._labels = list(dict.fromkeys(model.label for model in start.models))
        self._counts: dict[tuple[str, str | None, str], int] = {}  # by name, direction and label

    def see(self, event: Event) -> None:
        """Take note of the next event."""
        if isinstance(event, Resize) and (event.zones or event.lines):  # of a stream that was down at the start
            self._zones, self._lines = event.zones, event.lines
        if isinstance(event, ZoneEnter | ZoneLeave):
            self._counts[event.zone, None, event.label] = event.count
        elif isinstance(event, Cross):
            self._counts[event.line, event.direction, event.label] = event.count
        else:
            return
        self._labels += [event.label] * (event.label not in self._labels)

    def guides(self) -> list[Guide]:
        """What to draw now."""
        guides = []
        for zone in self._zones:
            text = f"{zone.name}: {self._count(zone.name, None)}" if zone.name and not zone.ignore else zone.name
            guides.append(Guide(zone.polygon, text, True, zone.ignore))
        for line in self._lines:
            counts = ", ".join(f"{way} {self._count(line.name, way)}" for way in line.directions)
            guides.append(Guide(line.points, f"{line.name}: {counts}", False))
        return guides

    def _count(self, name: str, direction: str | None) -> str:
        """Labels are counted apart, since a face and its person are one visitor."""
        counts = {label: self._counts.get((name, direction, label), 0) for label in self._labels}
        if len(counts) < 2:
            return str(sum(counts.values()))
        return " ".join(f"{count} {label}" for label, count in counts.items() if count) or "0"


def draw(image: np.ndarray, detections: Iterable[Any], *, bgr: bool = False) -> np.ndarray:
    """Draw boxes, ids and landmarks on a uint8 RGB, BGR or grey array, in place, and return it.

    `detections` are those of `Detector.detect` or `Stream.update`, or the dicts of a `frame` event.
    """
    is_picture = isinstance(image, np.ndarray) and (image.ndim == 2 or image.shape[2:] in ((1,), (3,), (4,)))
    if not is_picture or image.dtype != np.uint8:
        raise StreamdetError("draw needs a uint8 array of (height, width) or (height, width, 3)")
    if not image.flags.writeable:
        raise StreamdetError("draw paints in place, and this array is read-only; give it a copy")
    _draw_detections(Pen.on_array(image, bgr), detections)
    return image


def painter(detections: Sequence[Any], work: np.ndarray | None = None, guides: Sequence[Guide] = ()) -> Paint:
    """What paints a frame's detections, over the guides and the work map if there are any."""

    def paint(canvas: Canvas) -> None:
        if work is not None:
            shade_work(canvas, work)
        pen = Pen.on_canvas(canvas)
        _draw_guides(pen, guides)
        _draw_detections(pen, detections)

    return paint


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


def _draw_detections(pen: Pen, detections: Iterable[Any]) -> None:
    """A box with its id for each, and its landmarks. Anything but a face has its label too."""
    line, captions = pen.line, []
    for given in detections:
        one = SimpleNamespace(**given) if isinstance(given, Mapping) else given
        track, label = getattr(one, "track", None), getattr(one, "label", "face")
        colour = PALETTE[((track or 1) - 1) % len(PALETTE)]
        x, y, width, height = one.box
        left, top, right, bottom = (2 * round(edge / 2) for edge in (x, y, x + width, y + height))
        if right < 0 or bottom < 0 or left > pen.width or top > pen.height:
            continue
        pen.outline(left - line, top - line, right + line, bottom + line, colour)
        dot = min(max(round(height / 50), 1), line)
        for point in getattr(one, "landmarks", None) or getattr(one, "eyes", None) or ():
            across, down = round(point[0]), round(point[1])
            pen.fill(across - dot, down - dot, across + dot, down + dot, colour)
        words = [label] * (label != "face") + [getattr(one, "identity", None), track and str(track)]
        captions.append((" ".join(filter(None, words)), left - line, top - line, colour))
    for caption in captions:  # last, so that no box crosses one
        pen.caption(*caption)


def _draw_guides(pen: Pen, guides: Sequence[Guide]) -> None:
    """A line has an arrow that points in the first of its directions."""
    captions = []
    for guide in guides:
        points, colour = np.multiply(guide.points, (pen.width, pen.height)), _GREY if guide.ignored else _WHITE
        strokes = [np.vstack([points, points[:1]]) if guide.closed else points]
        if not guide.closed:
            along = (points[1] - points[0]) * pen.letters / max(np.linalg.norm(points[1] - points[0]), 1e-6)
            middle, across = points.mean(axis=0), np.array([-along[1], along[0]])
            tip = middle + 2 * across
            strokes += [
                np.array([middle, tip]),
                np.array([tip + (along - across) / 2, tip, tip - (along + across) / 2]),
            ]
        pen.stroke(strokes, DARK, 2 * pen.line)
        pen.stroke(strokes, colour, pen.line)
        left, top = min(points.tolist(), key=lambda point: point[::-1])
        captions.append((guide.text, round(left), round(top), colour))
    for caption in captions:
        pen.caption(*caption)
