"""The XML of "CVAT for video 1.1".

CVAT draws a track in every frame up to a box marked `outside`, so one follows each run of detections. It also numbers
objects afresh on import, so each box carries our id as an attribute too.
"""

import re
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import IO, TextIO
from xml.sax.saxutils import escape, quoteattr

from streamdet.events import Detection, FrameEvent, Start
from streamdet.export.runs import Run

ATTRIBUTE = "streamdet_id"
_MAX_BUFFERED = 20_000  # shapes

_Key = tuple[int, str]  # a track's number, and the tag of its shapes


@dataclass(slots=True)
class _Track:
    """Its shapes' lines: the older ones are in a temporary file, at (offset, length)."""

    id: int
    label: str
    tag: str
    last_place: str = ""
    lines: list[str] = field(default_factory=list)
    stored: list[tuple[int, int]] = field(default_factory=list)

    def add(self, frame: int, place: str | None) -> None:
        """With no `place`, it has left."""
        self.last_place = place or self.last_place
        self.lines.append(
            f'    <{self.tag} frame="{frame}" keyframe="1" outside="{int(not place)}" occluded="0" {self.last_place} '
            f'z_order="0"><attribute name="{ATTRIBUTE}">{self.id}</attribute></{self.tag}>\n'
        )

    def store(self, store: IO[bytes]) -> None:
        self.stored.append((store.tell(), store.write("".join(self.lines).encode())))
        self.lines = []


def write_cvat(run: Run, file: TextIO) -> None:
    """Each track with all its boxes as key frames, and its landmarks as a track of points in the same group."""
    tracks: dict[_Key, _Track] = {}
    showing: dict[_Key, _Track] = {}
    unstored: dict[_Key, _Track] = {}
    last, buffered = -1, 0
    with tempfile.TemporaryFile() as store:
        for event in run.events:
            if not isinstance(event, FrameEvent):
                continue
            before, showing = showing, {}
            for one in event.detections:
                # Below 0 for boxes added by hand, each a track of its own.
                number = one.track if one.track and (one.track, "box") not in showing else -len(tracks) - 1
                for tag, place in _shapes(one):
                    if (key := (number, tag)) not in tracks:
                        tracks[key] = _Track(one.track, one.label, tag)
                    showing[key] = tracks[key]
                    showing[key].add(event.frame, place)
            for key in before.keys() - showing.keys():
                before[key].add(last + 1, None)
            last, buffered = event.frame, buffered + len(showing)
            unstored |= showing
            if buffered > _MAX_BUFFERED:
                for track in unstored.values():
                    track.store(store)
                unstored, buffered = {}, 0
        if run.start.end is not None and run.start.end < (run.start.duration or 0):  # the video goes on
            last += 1
            for track in showing.values():
                track.add(last, None)
        file.write(_head(run.start, last + 1, {track.label: None for track in tracks.values()}))
        spare = count(max([0, *(number for number, _ in tracks)]) + 1)
        for (number, tag), track in tracks.items():
            group = f' group_id="{number}"' * (number > 0 and (number, "points") in tracks)
            own = number if number > 0 and tag == "box" else next(spare)
            file.write(f'  <track id="{own}" label={quoteattr(_legal(track.label))} source="auto"{group}>\n')
            for offset, length in track.stored:
                store.seek(offset)
                file.write(store.read(length).decode())
            file.write("".join(track.lines) + "  </track>\n")
    file.write("</annotations>\n")


def _shapes(one: Detection) -> Iterator[tuple[str, str]]:
    """Each element's tag, and the attributes that place it."""
    x, y, width, height = one.box
    yield "box", f'xtl="{x}" ytl="{y}" xbr="{x + width:.2f}" ybr="{y + height:.2f}"'
    if one.landmarks:
        yield "points", 'points="' + ";".join(f"{x},{y}" for x, y in one.landmarks) + '"'


def _head(start: Start, frames: int, labels: Iterable[str]) -> str:
    attribute = (
        f"<attribute><name>{ATTRIBUTE}</name><mutable>False</mutable><input_type>text</input_type>"
        "<default_value></default_value><values></values></attribute>"
    )
    described = "".join(
        f"        <label><name>{escape(_legal(label))}</name><attributes>{attribute}</attributes></label>\n"
        for label in labels
    )
    return f"""<?xml version="1.0" encoding="utf-8"?>
<annotations>
  <version>1.1</version>
  <meta>
    <task>
      <name>{escape(_legal(start.source))}</name>
      <size>{frames}</size>
      <mode>interpolation</mode>
      <start_frame>0</start_frame>
      <stop_frame>{max(frames - 1, 0)}</stop_frame>
      <labels>
{described}      </labels>
      <original_size><width>{start.width}</width><height>{start.height}</height></original_size>
    </task>
  </meta>
"""


def _legal(text: str) -> str:
    """XML has no way to write most control characters."""
    return re.sub("[\0-\x1f\ufffe\uffff]", " ", text)
