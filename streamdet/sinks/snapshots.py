"""The best view of each object so far, cut out and as a whole frame."""

from dataclasses import dataclass
from pathlib import Path

from streamdet.destination import write_bytes
from streamdet.events import Detection, Enter, Event, Exit, FrameEvent
from streamdet.sinks.archive import Names
from streamdet.sinks.base import Sink
from streamdet.source import Frame
from streamdet.video import Canvas, save_crop
from streamdet.video.crops import encode_image
from streamdet.video.overlay import painter
from streamdet.video.views import merit, sharpness

PATTERN = r"track\d+(-frame)?\.jpg"

_BETTER = 1.1  # times the worth of the best view, for a new one to replace it
_MIN_MERIT = 0.6  # as a share of the best view's; no sharpness makes up for less
_MIN_INTERVAL = 1.0  # seconds between writes for one track


@dataclass(slots=True)
class _Track:
    crop: Path
    whole: Path
    saved_at: float
    merit: float = 0.0
    worth: float = 0.0
    unsaved: tuple[Frame, Detection] | None = None


class Snapshots(Sink):
    """`enter` and `exit` get the names of both files, which are on disk by then.

    A better view replaces them, atomically, until the track's `exit`.
    """

    needs_frames = True

    def __init__(self, names: Names) -> None:
        self._names = names
        self._tracks: dict[int, _Track] = {}

    def write(self, event: Event, frame: Frame | None = None) -> None:
        if isinstance(event, Enter) and frame and event.box:
            crop, whole = (self._names.claim(f"track{event.track}{part}", ".jpg") for part in ("", "-frame"))
            track = self._tracks[event.track] = _Track(crop, whole, event.time)
            first = Detection(event.track, event.label or "", event.box, event.score or 0.0)
            first.eyes, first.landmarks, first.filled = event.eyes, event.landmarks, event.filled
            _offer(track, frame, first)
            _save(track)
            event.snapshot, event.snapshot_frame = str(crop), str(whole)
        elif isinstance(event, FrameEvent) and frame:
            for one in event.detections:
                _offer(self._tracks[one.track], frame, one)
            waiting = (track for track in self._tracks.values() if track.unsaved)
            oldest = min(waiting, key=lambda track: track.saved_at, default=None)
            if oldest and event.time - oldest.saved_at >= _MIN_INTERVAL:  # one a frame, so a crowd causes no stall
                oldest.saved_at = event.time
                _save(oldest)
        elif isinstance(event, Exit):
            track = self._tracks.pop(event.track)
            _save(track)
            self._names.release(track.crop)
            self._names.release(track.whole)
            event.snapshot, event.snapshot_frame = str(track.crop), str(track.whole)


def _offer(track: _Track, frame: Frame, one: Detection) -> None:
    its_merit = merit(one, frame.width, frame.height)
    if its_merit >= _MIN_MERIT * track.merit:
        worth = its_merit * (sharpness(frame.luma(), one.box) + 0.01)  # among flat pictures, merit still decides
        if worth > _BETTER * track.worth or not track.worth:
            track.merit, track.worth, track.unsaved = its_merit, worth, (frame, one)


def _save(track: _Track) -> None:
    if track.unsaved:
        (frame, one), track.unsaved = track.unsaved, None
        save_crop(track.crop, frame, one.box)
        canvas = Canvas.of(frame)
        painter([Detection(one.track, one.label, one.box, one.score)])(canvas)  # a box, with nothing over the face
        write_bytes(track.whole, encode_image(canvas.rgb(), ".jpg", 85))
