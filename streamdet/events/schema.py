"""The JSON Schema of an event. Running this module writes schema.json again."""

from typing import Any

import msgspec

from streamdet.events import SCHEMA_FILE, Event


def json_schema() -> dict[str, Any]:
    """The JSON Schema of one line."""
    schema = msgspec.json.schema(Event)
    del schema["discriminator"]  # OpenAPI's keyword, which strict validators refuse
    for name in ("start", "end"):  # the reader turns timecodes into seconds
        schema["$defs"]["Cover"]["properties"][name]["type"] = ["number", "string"]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "streamdet event"} | schema


if __name__ == "__main__":
    SCHEMA_FILE.write_bytes(msgspec.json.format(msgspec.json.encode(json_schema())) + b"\n")
