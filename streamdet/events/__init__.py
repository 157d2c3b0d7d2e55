"""Events: typed inside the program, one JSON line each outside it. docs/events.md describes them."""

from pathlib import Path

from streamdet.events.lines import encode, to_dict
from streamdet.events.origin import find_video, is_replayable
from streamdet.events.reader import read_events, read_run, sources_in
from streamdet.events.structs import (
    BRIEF,
    SCHEMA,
    Cover,
    Covering,
    Cross,
    Cut,
    Detection,
    End,
    Enter,
    Event,
    EventDict,
    Exit,
    FrameEvent,
    LineOutline,
    Lost,
    ModelUsed,
    Reconnected,
    Resize,
    Start,
    ZoneEnter,
    ZoneLeave,
    ZoneOutline,
    type_of,
)

SCHEMA_FILE = Path(__file__).with_name("schema.json")
"""The JSON Schema of one line."""

__all__ = [
    "BRIEF", "SCHEMA", "SCHEMA_FILE", "Cover", "Covering", "Cross", "Cut", "Detection", "End", "Enter", "Event",
    "EventDict", "Exit", "FrameEvent", "LineOutline", "Lost", "ModelUsed", "Reconnected", "Resize", "Start",
    "ZoneEnter", "ZoneLeave", "ZoneOutline", "encode", "find_video", "is_replayable", "read_events", "read_run",
    "sources_in", "to_dict", "type_of",
]  # fmt: skip
