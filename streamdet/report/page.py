"""The report's HTML. All that it lists is in the markup, which page.js reads to draw the timeline."""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping
from html import escape
from importlib.resources import files
from itertools import islice
from pathlib import PureWindowsPath

from streamdet.report.contents import Contents, Entry
from streamdet.source import format_time, hide_passwords
from streamdet.video.overlay import PALETTE

PAGE = 240
"""How many appearances, or shots, are on show at a time."""
_POLICY = "default-src 'none'; img-src data:; media-src 'self' file: blob:; style-src 'unsafe-inline'"


def page(contents: Contents, thumbnails: Mapping[int, bytes], link: str | None, origin: float) -> Iterator[str]:
    """The page in pieces. `thumbnails` goes by position in `contents.entries`, and `link` is the video's URL.

    `origin` is the time that a browser's player shows at the first frame.
    """
    name = hide_passwords(contents.start["source"])
    title = escape(name if "://" in name else PureWindowsPath(name).name or name)
    style, script = (files(__package__).joinpath(part).read_text("utf-8") for part in ("page.css", "page.js"))
    style += "".join(
        f":root {{ --c{n}: rgb{rgb} }} .c{n} b {{ background: var(--c{n}) }}\n" for n, rgb in enumerate(PALETTE)
    )
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    labels = Counter(entry.label for entry in contents.entries)
    choices = "".join(f'<option value="{escape(label)}">{escape(label)} ({n})</option>' for label, n in labels.items())
    yield f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}; script-src 'sha256-{digest}'">
<title>{title} · streamdet report</title>
<style>{style}</style>
<body data-first="{contents.first_time}" data-end="{contents.end_time}" data-origin="{origin}">
<header><h1>{title}</h1><p>{_facts(contents)}</p></header>
<section id="player" aria-label="Video and timeline">
<div id="screen"><video controls preload="metadata"{f' src="{escape(link)}"' if link else ""}></video>
<p id="choose"{" hidden" * bool(link)}>The video is not here, or this browser cannot play it.
<label>Choose a copy: <input type="file" accept="video/*,.mkv"></label></p></div>
<div id="timeline"><div class="bar"><h2>Timeline</h2><output id="pointed"></output>
<button id="out" aria-label="Zoom out">−</button><button id="in" aria-label="Zoom in">+</button></div>
<canvas role="img" aria-label="Shots and appearances over time"></canvas>
<input id="pan" type="range" min="0" max="1" step="any" value="0" aria-label="Move along the timeline" disabled></div>
</section>
<main>
<div class="bar"><h2>Appearances</h2>
<label{" hidden" * (len(labels) < 2)}>Show <select id="label"><option value="">all</option>{choices}</select></label>
<label>Sort by <select id="order"><option value="first">first seen</option><option value="screen">screen time</option>
</select></label></div>
<p class="hint">{"An id is one appearance, not a person’s identity." if labels else "Nothing was found."}</p>
"""
    yield from _list("entries", (_card(entry, thumbnails.get(n)) for n, entry in enumerate(contents.entries)))
    yield "<h2>Shots</h2>\n"
    yield from _list("shots", (_shot(number, *span) for number, span in enumerate(contents.shots, 1)))
    yield f"</main>\n<script>{script}</script>\n</html>\n"


def _list(name: str, items: Iterator[str]) -> Iterator[str]:
    """Items past the first page wait in a template, where they cost a browser almost nothing."""
    yield f'<nav id="{name}-pages" hidden><button>Previous</button><select aria-label="Page"></select>'
    yield f'<button>Next</button></nav>\n<div id="{name}" data-page="{PAGE}">\n'
    yield from islice(items, PAGE)
    yield f'</div>\n<template id="{name}-rest">\n'
    yield from items
    yield "</template>\n"


def _shot(number: int, first: float, end: float) -> str:
    return f'<button data-first="{first}"><b>{number}</b> {format_time(first)} <i>{_length(end - first)}</i></button>\n'


def _facts(contents: Contents) -> str:
    start, appearances = contents.start, sum(entry.track is not None for entry in contents.entries)
    facts = [
        f"{format_time(contents.first_time)} to {format_time(contents.end_time)}",
        f"{start['width']}×{start['height']}",
        _count(len(contents.shots), "shot"),
        _count(appearances, "appearance"),
        f"model {escape(start['model'])}",
    ]
    if start.get("every"):
        facts.append(f"sampled every {start['every']:g} s")
    if not contents.complete:
        facts.append("<strong>incomplete: the run ended early</strong>")
    return " · ".join(facts)


def _card(entry: Entry, jpeg: bytes | None) -> str:
    label = escape(entry.label)
    name = label if entry.track is None else f"{label} {entry.track}"
    picture = (
        f'<img alt="" loading="lazy" src="data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}">' if jpeg else ""
    )
    note = f"<span>{escape(entry.note)}</span>" if entry.note else ""
    return (
        f'<button class="c{((entry.track or 1) - 1) % len(PALETTE)}" data-label="{label}" '
        f'data-first="{entry.first_time}" data-end="{entry.end_time:.3f}" data-screen="{entry.screen_time:.3f}">'
        f"{picture}<b>{name}</b><span>{format_time(entry.first_time)}–{format_time(entry.end_time)}</span>"
        f"<i>{_length(entry.screen_time)} on screen</i>{note}</button>\n"
    )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _length(seconds: float) -> str:
    return f"{seconds:.{2 if seconds < 0.1 else 1}f} s" if seconds < 60 else format_time(seconds, 0)
