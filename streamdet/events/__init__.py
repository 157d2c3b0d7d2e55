"""Events: plain dicts, one JSON line each. docs/events.md describes them, and schema.json is their JSON Schema."""

from streamdet.events.lines import BRIEF, SCHEMA, SCHEMA_FILE, Event, encode
from streamdet.events.reader import read_events

__all__ = ["BRIEF", "SCHEMA", "SCHEMA_FILE", "Event", "encode", "read_events"]
