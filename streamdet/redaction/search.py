"""How redaction searches, which is harder than `detect` does."""

import logging
import math
from collections.abc import Collection
from typing import NamedTuple

import msgspec

from streamdet.catalogue import read_header
from streamdet.errors import StreamdetError
from streamdet.events import Start
from streamdet.settings import Settings
from streamdet.tracks import TrackSettings, weak_threshold

log = logging.getLogger(__name__)

_SMALLER = 20 / 32  # of a model's own least size: 20 pixels for faces
_LISTED = 4  # times lower than the threshold, in odds: a track that is not covered is saved for a reviewer
_STUDY_MODELS = ("face-paper", "face-svm")


class Thorough(NamedTuple):
    """Settings for the search, and by label the score at which a track is covered."""

    settings: Settings
    threshold: dict[str, float]


def thorough(settings: Settings, flags: Collection[str], *, cautious: bool = True) -> Thorough:
    """Search every frame in full, every way up, and make a track of whatever might be an object.

    `flags` names the settings that were given to this run. The rest may come from a config file that was written for
    `detect`, and can only make the search find more. `cautious` marks ids that are in doubt, which `--keep` needs, and
    delays events by some seconds.
    """
    models = _models(settings.model, "model" in flags)
    headers = [read_header(model) for model in models]
    sizes = {each.label: max(each.min_size * _SMALLER, math.ceil(each.least_height / 2)) for each in headers}
    covered = {each.label: each.threshold for each in headers}
    covered = _by_label("threshold", settings.threshold, covered, "threshold" in flags)
    if settings.zones or settings.every:
        log.warning("Warning: redact searches all of every frame, so `zones` and `every` are not used.")
    settings = msgspec.structs.replace(
        settings,
        model=models,
        min_size=_by_label("min_size", settings.min_size, sizes, "min_size" in flags),
        threshold={label: round(weak_threshold(score, _LISTED), 4) for label, score in covered.items()},
        full_scan=True,
        thorough=True,
        turned=True,
        every=None,
        zones=(),
        lines=(),
        tracks=TrackSettings(confirm=0.0, carry=1e9, fill=0.0, cautious=cautious),
        work_map=False,
    )
    return Thorough(settings, covered)


def check_same_search(settings: Settings, flags: Collection[str], start: Start) -> None:
    """Refuse to apply saved events if another search is asked for than the one that made them."""
    if settings.rotate and settings.rotate % 360 != start.rotate:
        raise StreamdetError("--from turns the picture as the search did; leave --rotate out, or search again")
    asked = {
        name for name in ("model", "min_size", "threshold") if getattr(settings, name) != getattr(Settings(), name)
    }
    asked |= {"model"} & set(flags)
    if not asked:
        return
    wanted, used = thorough(settings, flags), {each.label: each for each in start.models}
    names = {read_header(model).name for model in wanted.settings.model}
    sizes = wanted.settings.min_size
    assert isinstance(sizes, dict)
    thresholds = start.covering.threshold if start.covering else {label: used[label].threshold for label in used}
    same = {
        "model": names == {each.model for each in used.values()},
        "min_size": all(label in used and used[label].min_size == size for label, size in sizes.items()),
        "threshold": all(thresholds.get(label) == score for label, score in wanted.threshold.items()),
    }
    for name in sorted(asked):
        if not same[name]:
            raise StreamdetError(
                f"--from does not search, and its events were made with another --{name.replace('_', '-')}; "
                "leave that out, or search again"
            )


def _models(models: tuple[str, ...], asked: bool) -> tuple[str, ...]:
    headers = {model: read_header(model) for model in models}
    weak = [model for model, header in headers.items() if header.name in _STUDY_MODELS]
    if weak and asked:
        raise StreamdetError(f"the model {weak[0]} misses too many faces to redact with; use face")
    kept = tuple(model for model in headers if model not in weak)
    if any(headers[model].label == "face" for model in kept):
        return kept
    if asked:
        log.warning("Warning: no model here finds faces. To cover them too, add --model face.")
        return kept
    log.warning("The config file's `model` would miss faces, so face is used too. --model names the only ones to use.")
    return ("face", *kept)


def _by_label(
    name: str, given: float | dict[str, float] | None, defaults: dict[str, float], asked: bool
) -> dict[str, float]:
    chosen = defaults | (given if isinstance(given, dict) else {} if given is None else dict.fromkeys(defaults, given))
    for label, default in defaults.items():
        if chosen[label] <= default:
            continue
        if asked:
            log.warning("Warning: a %s of %g covers less than redact's own %g.", name, chosen[label], default)
        else:
            log.warning("The config file's `%s` would cover less, so redact's own %g is used.", name, default)
            chosen[label] = default
    return chosen
