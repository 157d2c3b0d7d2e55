"""What a report lists, gathered in one pass over the events."""

from array import array
from collections.abc import Iterable, Iterator

from streamdet.errors import StreamdetError
from streamdet.events import Cover as AddedBox
from streamdet.events import End, Event, FrameEvent, Resize, Start
from streamdet.events.covers import check_cover
from streamdet.export.runs import photo_name
from streamdet.export.tracks import Summary
from streamdet.redaction.covers import Cover
from streamdet.report.shapes import Shapes


class Contents:
    """Frames are known by their place among the `frame` events. `name` is the event file's, for messages."""

    def __init__(self, start: Start, events: Iterable[Event], name: object) -> None:
        self.start = start
        self.times = array("d")
        self.sizes = [(0, start.width, start.height)]
        """Each with the first frame that has it."""
        self.files: list[str] = []
        """Each frame's name, if the frames are image files."""
        self.boxes = Shapes()
        self.added: list[AddedBox] = []
        self.end: End | None = None
        summary = Summary(start, self._watch(events))
        self.tracks, self.end_time = summary.tracks, summary.end_time
        self.first_time = self.times[0] if self.times else self.end_time
        self.shots = sorted({self.first_time, *summary.cuts})
        """When each begins."""
        largest = max(size[1] for size in self.sizes), max(size[2] for size in self.sizes)
        for added in self.added:
            cover = f"{name}: the cover with the box {list(added.box)}"
            if not self.times:
                raise StreamdetError(f"{cover} would hide nothing, as there are no frames")
            check_cover(added, cover, largest, (self.first_time, self.end_time))

    def _watch(self, events: Iterable[Event]) -> Iterator[Event]:
        """Pass the events on, and note what a summary of the tracks leaves out."""
        for event in events:
            if isinstance(event, FrameEvent):
                self.times.append(event.time)
                self.boxes.add(Cover.of_box(one.box)._replace(track=one.track) for one in event.detections)
                if event.file:
                    self.files.append(photo_name(self.start, event.file))
            elif isinstance(event, Resize):
                self.sizes.append((len(self.times), event.width, event.height))
            elif isinstance(event, AddedBox):
                self.added.append(event)
            elif isinstance(event, End):
                self.end = event
            yield event
