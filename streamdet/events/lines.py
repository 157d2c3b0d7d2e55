"""Writing events."""

import json
from pathlib import Path
from typing import Any

import msgspec

Event = dict[str, Any]

SCHEMA = 1
"""The version that a `start` event carries."""
SCHEMA_FILE = Path(__file__).with_name("schema.json")
BRIEF = frozenset({"enter", "exit", "cut"})
"""The types that are printed for people who want one message per appearance."""

_ENCODER = msgspec.json.Encoder()


def encode(event: Event) -> bytes:
    """One line of UTF-8, with its line end."""
    try:
        return _ENCODER.encode(event) + b"\n"
    except UnicodeEncodeError:  # a file name that is not text
        return json.dumps(event, ensure_ascii=False).encode(errors="replace") + b"\n"
