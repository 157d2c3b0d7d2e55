"""How redaction searches, which is harder than `detect` does."""

import logging
import math

import msgspec

from streamdet.catalogue import read_header
from streamdet.redact.plan import LONGEST_GAP
from streamdet.settings import Settings
from streamdet.tracks import TrackSettings, weak_threshold

log = logging.getLogger(__name__)

_SMALLER = 20 / 32  # of a model's own least size: 20 pixels for faces
_LOWER = 32  # times, in odds
_TRACKS = TrackSettings(confirm=0.0, lost=LONGEST_GAP, carry=1e9, fill=0.0, cautious=True)


def thorough(settings: Settings) -> Settings:
    """The settings with every frame searched in full, everywhere, and every detection over a low threshold a track.

    A config file may have been written for `detect`, so only its least size and threshold can lighten the search.
    """
    headers = [read_header(model) for model in settings.model]
    sizes = {each.label: max(each.min_size * _SMALLER, math.ceil(each.least_height / 2)) for each in headers}
    thresholds = {each.label: round(weak_threshold(each.threshold, _LOWER), 4) for each in headers}
    if settings.zones or settings.every:
        log.warning("Warning: redact searches all of every frame, so `zones` and `every` are not used.")
    return msgspec.structs.replace(
        settings,
        min_size=_by_label("min_size", settings.min_size, sizes),
        threshold=_by_label("threshold", settings.threshold, thresholds),
        full_scan=True,
        thorough=True,
        every=None,
        zones=(),
        tracks=_TRACKS,
        work_map=False,
    )


def _by_label(name: str, given: float | dict[str, float] | None, defaults: dict[str, float]) -> dict[str, float]:
    chosen = defaults | (given if isinstance(given, dict) else {} if given is None else dict.fromkeys(defaults, given))
    for label, default in defaults.items():
        if chosen[label] > default:
            log.warning("Warning: a %s of %g covers less than redact's own %g.", name, chosen[label], default)
    return chosen
