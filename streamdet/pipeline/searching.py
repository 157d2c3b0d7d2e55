"""Sharing out the search of a source among the workers."""

from collections.abc import Generator, Iterator

from streamdet.errors import StreamdetError
from streamdet.runtime.pool import Pool
from streamdet.settings import Settings
from streamdet.source import Frame, Notice, Source
from streamdet.temporal.models import load_models
from streamdet.temporal.result import Result
from streamdet.temporal.search import StreamSearch


class Searching:
    """Iterate over it once for a source's results and notices, in order. A fault of the source ends them."""

    def __init__(self, source: Source, settings: Settings, pool: Pool, *, keep_frames: bool) -> None:
        models = load_models(settings, separate=source.info.photos)
        self.targets = [target for target, _ in models]
        self.faults: list[StreamdetError] = []
        self._source, self._pool = source, pool
        self._search = StreamSearch(models, keep_frames=keep_frames, work_map=settings.work_map)

    def __iter__(self) -> Generator[Result | Notice, None, None]:
        if self._source.info.live:  # it is asked for a frame only now, so that the frame is the newest
            for item in self._items():
                yield item if isinstance(item, Notice) else self._pool.call(self._search.live, item)
        else:
            frames = (item for item in self._items() if isinstance(item, Frame))
            yield from self._search.recorded(frames, self._pool.map)

    def _items(self) -> Iterator[Frame | Notice]:
        try:
            yield from self._source
        except StreamdetError as error:  # the frames before it are still wanted
            self.faults.append(error)
