"""Models that are ready to search. They keep nothing between pictures, so all threads and streams share them."""

from functools import lru_cache
from pathlib import Path

from streamdet.catalogue import find_model
from streamdet.engine.model import load_model
from streamdet.engine.search import Search
from streamdet.engine.turned import TurnedSearch
from streamdet.settings import Settings
from streamdet.temporal.follow import NO_ROWS, apart
from streamdet.temporal.targets import Target, targets_of

Models = list[tuple[Target, Search]]


def load_models(settings: Settings, *, separate: bool = False) -> Models:
    """The settings' models, with their kernels loaded. `separate` is as for `targets_of`."""
    models = []
    for target in targets_of(settings, separate=separate):
        file = find_model(target.model).absolute()
        version = file.stat().st_mtime_ns
        models.append((target, _search(file, version, target.min_size, settings.thorough, settings.turned)))
    return models


@lru_cache(8)
def _search(file: Path, version: int, min_size: float, thorough: bool, turned: bool) -> Search:
    search = (TurnedSearch if turned else Search)(load_model(file), min_size=min_size, thorough=thorough)
    search.compile()
    apart(NO_ROWS, NO_ROWS, 0.0)
    return search
