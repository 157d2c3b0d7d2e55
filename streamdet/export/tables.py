"""One row for each detection: CSV for spreadsheets and pandas, and MOTChallenge's text format."""

import csv
from collections.abc import Iterable
from typing import TextIO

from streamdet.events import Event

COLUMNS = (
    *("frame", "time", "track", "label", "x", "y", "width", "height", "score"),
    *("left_eye_x", "left_eye_y", "right_eye_x", "right_eye_y", "tilt", "filled", "zones"),
)
_NO_EYES = ((None, None), (None, None))


def write_csv(events: Iterable[Event], file: TextIO) -> None:
    """With a header. What an object lacks is left empty."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(COLUMNS)
    for event in events:
        for one in event["detections"] if event["type"] == "frame" else ():
            left, right = one.get("eyes") or _NO_EYES
            zones = as_text(";".join(one["zones"])) if one.get("zones") else ""
            known = (event["frame"], event["time"], one["track"], as_text(one["label"]), *one["box"], one["score"])
            writer.writerow((*known, *left, *right, one.get("tilt"), int(one.get("filled", 0)), zones))


def as_text(text: str) -> str:
    """Keep a spreadsheet from running a name as a formula."""
    text = text.replace("\r", " ")
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def write_mot(events: Iterable[Event], file: TextIO) -> None:
    """Frames count from 1. The format has no place for labels."""
    for event in events:
        for one in event["detections"] if event["type"] == "frame" else ():
            x, y, width, height = one["box"]
            file.write(f"{event['frame'] + 1},{one['track']},{x},{y},{width},{height},{one['score']},-1,-1,-1\n")
