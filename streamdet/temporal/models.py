"""Models that are ready to search. They keep nothing between pictures, so all threads and streams share them."""

from functools import lru_cache
from pathlib import Path

from streamdet.engine.model import load_model
from streamdet.engine.search import Search
from streamdet.engine.turned import TurnedSearch
from streamdet.settings import Settings
from streamdet.temporal.follow import NO_ROWS, apart, moved_on
from streamdet.temporal.targets import Target, file_of, targets_of

Models = list[tuple[Target, Search]]


def load_models(settings: Settings, *, separate: bool = False) -> Models:
    """The settings' models, with their kernels loaded. `separate` is as for `targets_of`."""
    return [
        (target, _search(*file_of(target.model), target.min_size, settings.thorough, settings.turned))
        for target in targets_of(settings, separate=separate)
    ]


@lru_cache(8)
def _search(file: Path, version: tuple[int, ...], min_size: float, thorough: bool, turned: bool) -> Search:
    search = (TurnedSearch if turned else Search)(load_model(file), min_size=min_size, thorough=thorough)
    search.compile()
    for kernel in (apart, moved_on):
        kernel(NO_ROWS, NO_ROWS, 0.0)
    return search
