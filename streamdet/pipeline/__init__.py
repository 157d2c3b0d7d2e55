"""A source's way to events: jobs of frames, the workers that search them, and the loop that puts them in order.

`run` is imported on first use, so that a worker can be started before this process has loaded anything heavy.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamdet.pipeline.loop import run

__all__ = ["run"]


def __getattr__(name: str) -> Any:
    if name != "run":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from streamdet.pipeline.loop import run

    return run
