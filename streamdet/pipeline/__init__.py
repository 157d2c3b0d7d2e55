"""A source's way to events and outputs. `loop.py` has the loop, and `session.py` a whole run made from settings."""

from streamdet.pipeline.loop import events_of, run
from streamdet.pipeline.opening import CutShortError, open_configured

__all__ = ["CutShortError", "events_of", "open_configured", "run"]
