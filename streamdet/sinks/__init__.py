"""The outputs of a run. To add one, write a Sink and make it in `pipeline.outputs`.

Those that paint are imported from their own modules, as they are slow to load.
"""

from streamdet.sinks.base import Sink
from streamdet.sinks.events import EventFile

__all__ = ["EventFile", "Sink"]
