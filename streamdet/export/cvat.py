"""The XML of "CVAT for video 1.1".

CVAT draws a track in every frame up to a box marked `outside`, so one follows each run of detections. It also numbers
objects afresh on import, so each box carries our id as an attribute too.
"""

import re
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import IO, TextIO
from xml.sax.saxutils import escape, quoteattr

from streamdet.events import Event

ATTRIBUTE = "streamdet_id"
_MOST_BUFFERED = 20_000  # boxes


@dataclass(slots=True)
class _Track:
    """Its boxes' lines: the older ones are in a temporary file, at (offset, length)."""

    id: int
    label: str
    last_box: list[float]
    lines: list[str] = field(default_factory=list)
    stored: list[tuple[int, int]] = field(default_factory=list)

    def add(self, frame: int, box: list[float], outside: int) -> None:
        x, y, width, height = self.last_box = box
        self.lines.append(
            f'    <box frame="{frame}" keyframe="1" outside="{outside}" occluded="0" xtl="{x}" ytl="{y}" '
            f'xbr="{x + width:.2f}" ybr="{y + height:.2f}" z_order="0">'
            f'<attribute name="{ATTRIBUTE}">{self.id}</attribute></box>\n'
        )

    def store(self, store: IO[bytes]) -> None:
        self.stored.append((store.tell(), store.write("".join(self.lines).encode())))
        self.lines = []


def write_cvat(events: Iterable[Event], file: TextIO) -> None:
    """Each track with all its boxes as key frames."""
    events = iter(events)
    start = next(events)
    tracks: dict[int, _Track] = {}
    showing: dict[int, _Track] = {}
    unstored: dict[int, _Track] = {}
    last, buffered = -1, 0
    with tempfile.TemporaryFile() as store:
        for event in events:
            if event["type"] != "frame":
                continue
            before, showing = showing, {}
            for one in event["detections"]:
                key = one["track"] if one["track"] and one["track"] not in showing else -len(tracks) - 1
                if key not in tracks:  # below 0 for boxes added by hand, each a track of its own
                    tracks[key] = _Track(one["track"], one["label"], one["box"])
                showing[key] = tracks[key]
                showing[key].add(event["frame"], one["box"], 0)
            for key in before.keys() - showing.keys():
                before[key].add(last + 1, before[key].last_box, 1)
            last, buffered = event["frame"], buffered + len(showing)
            unstored |= showing
            if buffered > _MOST_BUFFERED:
                for track in unstored.values():
                    track.store(store)
                unstored, buffered = {}, 0
        if start.get("end") is not None and start["end"] < (start.get("duration") or 0):  # the video goes on
            last += 1
            for track in showing.values():
                track.add(last, track.last_box, 1)
        file.write(_head(start, last + 1, {track.label: None for track in tracks.values()}))
        highest = max(tracks, default=0)
        for key, track in tracks.items():
            number = key if key > 0 else max(highest, 0) - key
            file.write(f'  <track id="{number}" label={quoteattr(_legal(track.label))} source="auto">\n')
            for offset, length in track.stored:
                store.seek(offset)
                file.write(store.read(length).decode())
            file.write("".join(track.lines) + "  </track>\n")
    file.write("</annotations>\n")


def _head(start: Event, frames: int, labels: Iterable[str]) -> str:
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
      <name>{escape(_legal(start["source"]))}</name>
      <size>{frames}</size>
      <mode>interpolation</mode>
      <start_frame>0</start_frame>
      <stop_frame>{max(frames - 1, 0)}</stop_frame>
      <labels>
{described}      </labels>
      <original_size><width>{start["width"]}</width><height>{start["height"]}</height></original_size>
    </task>
  </meta>
"""


def _legal(text: str) -> str:
    """XML has no way to write most control characters."""
    return re.sub("[\0-\x1f\ufffe\uffff]", " ", text)
