"""The page: web/'s markup, style and scripts, around the data from which the scripts build all that it shows."""

import base64
import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from html import escape
from importlib.resources import files
from pathlib import PureWindowsPath
from string import Template
from typing import Any, NamedTuple

import msgspec
import numpy as np

from streamdet.export.tracks import TrackSummary
from streamdet.redaction.covers import BEHIND, CLEARING, FEATHER
from streamdet.report.contents import Contents
from streamdet.report.media import SAMPLE_BYTES, SAMPLES, Media
from streamdet.report.review import Review
from streamdet.report.shapes import STEPS, pack
from streamdet.source import format_time, hide_passwords
from streamdet.video.overlay import PALETTE

PAGE = 120
"""How many items of a list are on show at a time."""
_SCRIPTS = ("data", "edits", "player", "picture", "pointer", "timeline", "lists", "boxes", "command", "controls")
_POLICY = (
    "default-src 'none'; img-src 'self' file: data: blob:; media-src 'self' file: blob:; style-src 'unsafe-inline'"
)


class Paths(NamedTuple):
    """For the command, relative to the page."""

    source: str
    events: str
    output: str


def page(
    contents: Contents, thumbnails: Mapping[int, bytes], media: Media, review: Review | None, paths: Paths | None
) -> Iterator[str]:
    """The page in pieces. `thumbnails` goes by track, and then from -1 down for the `cover` lines."""
    start, shapes = contents.start, review.shapes if review else contents.boxes
    name = hide_passwords(start.source)
    name = name if "://" in name else PureWindowsPath(name).name or name
    data = {
        "name": name,
        "sha256": start.sha256 or None,
        "photos": start.photos or start.still,
        "sampled": bool(start.every),
        "times": pack((np.array(contents.times) * 1e6).round().astype("<f8")),
        "span": (contents.first_time, contents.end_time),
        "sizes": contents.sizes,
        "files": contents.files,
        "shots": contents.shots,
        "tracks": [_track(key, track, review, thumbnails.get(key)) for key, track in contents.tracks.items()],
        "added": [
            msgspec.to_builtins(box) | {"picture": _uri(thumbnails.get(-number))}
            for number, box in enumerate(contents.added, 1)
        ],
        "chunks": shapes.chunks(),
        "shapeTracks": list(shapes.tracks),
        "media": msgspec.structs.asdict(media),
        "review": review and paths and _review(contents, review, paths),
        "constants": {
            "steps": STEPS,
            "samples": SAMPLES,
            "sampleBytes": SAMPLE_BYTES,
            "page": PAGE,
            "feather": FEATHER,
            "clearing": CLEARING,
            "behind": BEHIND,
        },
        "palette": [f"rgb{rgb}" for rgb in PALETTE],
    }
    script = '"use strict";\n' + "\n".join(_read(f"{part}.js") for part in _SCRIPTS)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    yield Template(_read("page.html")).substitute(
        policy=f"{_POLICY}; script-src 'sha256-{digest}'",
        title=escape(name),
        mode="review" if review else "report",
        facts=_facts(contents, review),
        style=_read("page.css"),
    )
    yield '<script type="application/json" id="data">'
    yield json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    yield f"</script>\n<script>{script}</script>\n</html>\n"


def _read(name: str) -> str:
    return files(__package__).joinpath("web", name).read_text("utf-8")


def _uri(jpeg: bytes | None) -> str | None:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}" if jpeg else None


def _track(number: int, track: TrackSummary, review: Review | None, jpeg: bytes | None) -> dict[str, Any]:
    fields = {
        "id": number,
        "name": f"{track.label} {number}",
        "label": track.label,
        "identity": track.identity,
        "first": track.first_time,
        "end": round(track.end_time, 6),
        "screen": round(track.screen_time, 3),
        "height": round(track.best.detection.box[3]),
        "picture": _uri(jpeg),
    }
    if review and (verdict := review.verdicts.get(number)):
        fields |= verdict._asdict() | {"score": round(verdict.score, 3)}
    return {key: value for key, value in fields.items() if value is not None}


def _review(contents: Contents, review: Review, paths: Paths) -> dict[str, Any]:
    # Edits are saved under this key. Ids mean something only in one search, whose events may be grouped or added to.
    found = [
        (key, track.first_frame, track.last_frame, track.best.detection.box) for key, track in contents.tracks.items()
    ]
    key = hashlib.sha256(repr((contents.start.sha256, contents.first_time, len(contents.times), found)).encode())
    return paths._asdict() | {
        "key": key.hexdigest()[:24],
        "style": review.covering.style,
        "windows": os.name == "nt",
        "moments": [
            (kind, frame, cover.track, cover.shape == "ellipse", *(round(value, 1) for value in cover[:5]))
            for kind, frame, cover in review.moments
        ],
    }


def _facts(contents: Contents, review: Review | None) -> str:
    start, people = contents.start, {track.identity for track in contents.tracks.values() if track.identity}
    if start.photos or start.still:
        facts = [_count(len(contents.times), "photo")]
    else:
        span = f"{format_time(contents.first_time)} to {format_time(contents.end_time)}"
        facts = [span, f"{start.width}×{start.height}", _count(len(contents.shots), "shot")]
    facts.append(_count(len(contents.tracks), "appearance"))
    if people:
        facts.append("1 person" if len(people) == 1 else f"{len(people):,} people")
    facts.append(f"model {escape(start.model)}")
    if start.every:
        facts.append(f"sampled every {start.every:g} s")
    if not (contents.end and contents.end.complete):
        facts.append("<strong>incomplete: the run ended early</strong>")
    if start.command == "redact" and not review:
        facts.append("<strong>these events cannot be applied, so no covers are shown</strong>")
    return " · ".join(facts)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
