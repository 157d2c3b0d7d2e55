"""WebVTT: a cue for each appearance, for a player to show as subtitles or chapters."""

import html
from typing import TextIO

from streamdet.export.runs import Run
from streamdet.export.tracks import Summary


def write_webvtt(run: Run, file: TextIO) -> None:
    """A cue's identifier is its track's id, and its text the label and the id, after any identity."""
    tracks = Summary(run.start, run.events).tracks
    file.write("WEBVTT\n")
    for number, track in sorted(tracks.items(), key=lambda item: item[1].first_time):
        start = max(round(track.first_time * 1000), 0)
        end = max(round(track.end_time * 1000), start + 1)
        text = f"{track.identity}, " * bool(track.identity) + f"{track.label} {number}"
        text = html.escape(" ".join(text.split()), quote=False)
        file.write(f"\n{number}\n{_stamp(start)} --> {_stamp(end)}\n{text}\n")


def _stamp(milliseconds: int) -> str:
    seconds = milliseconds // 1000
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{milliseconds % 1000:03}"
