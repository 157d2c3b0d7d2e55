"""Going back to the video that saved events were made from."""

from collections.abc import Iterable, Iterator
from typing import Any

from streamdet.destination import AnyPath
from streamdet.errors import StreamdetError
from streamdet.events import Start
from streamdet.source import Frame, Source, format_time, open_source
from streamdet.source.times import SLACK


def open_video(start: Start, video: AnyPath, /, **choice: Any) -> Source:
    """`open_source(video, **choice)`, refused if it plainly is not the video that the events describe."""
    source = open_source(video, rotate=start.rotate, **choice)
    info = source.info
    if info.live:
        problem = "it is live"
    elif (info.width, info.height) != (start.width, start.height) and start.width:
        problem = f"it is {info.width}×{info.height}, and that was {start.width}×{start.height}"
    elif info.duration and start.duration and abs(info.duration - start.duration) > 1 + info.duration / 100:
        problem = f"it lasts {format_time(info.duration)}, and that lasted {format_time(start.duration)}"
    else:
        return source
    source.close()
    raise wrong_video(source, problem)


def wrong_video(source: Source, sign: str) -> StreamdetError:
    return StreamdetError(f"{source.info.name} is not the video that these events were made from: {sign}")


def frames_at(source: Source, times: Iterable[float]) -> Iterator[tuple[float, Frame]]:
    """Each time with its frame, in order. Open the source with `at` those times, to decode no more."""
    waiting = sorted(times, reverse=True)
    for frame in source.frames():
        while waiting and waiting[-1] <= frame.time + SLACK:
            yield waiting.pop(), frame
