"""Events as JSON lines, and as dicts."""

import json

import msgspec

from streamdet.events.structs import Event, EventDict

_ENCODER = msgspec.json.Encoder()
_DECODER = msgspec.json.Decoder(dict)


def encode(event: Event | EventDict) -> bytes:
    """One line of UTF-8, with its line end."""
    try:
        return _ENCODER.encode(event) + b"\n"
    except UnicodeEncodeError:  # a file name that is not text
        return json.dumps(msgspec.to_builtins(event), ensure_ascii=False).encode(errors="replace") + b"\n"


def to_dict(event: Event) -> EventDict:
    """What a JSON parser makes of the event's line: its boxes and points are lists."""
    try:
        return _DECODER.decode(_ENCODER.encode(event))
    except UnicodeEncodeError:
        return json.loads(json.dumps(msgspec.to_builtins(event)))
