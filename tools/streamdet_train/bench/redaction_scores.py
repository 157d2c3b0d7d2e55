"""Scoring a redaction that was painted solid black against a clip's labels. The rules are in docs/redaction.md."""

import gzip
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import click
import cv2
import numpy as np

from streamdet.events import Cut, FrameEvent, read_run
from streamdet_train.scoring import overlaps

_MIN_HEIGHT, _MAX_SHOWN, _NEAR = 24, 0.1, 6  # pixels; a share of a face's middle; frames
_BLACK, _LIT = 24, 48  # of the brightest channel
_SAME = 0.3  # IoU

Box = list[int]
Labels = list[dict[str, list[Box]]]
Person = dict[int, Box]  # by frame


@dataclass
class Score:
    """Of one clip."""

    faces: int = 0
    showing: list[tuple[int, Box]] = field(default_factory=list)  # frame and box
    stray: list[float] = field(default_factory=list)  # for each frame
    clear: list[bool] = field(default_factory=list)  # for each frame in which nobody overlaps the kept face


def read_labels(clip: Path) -> Labels:
    """For each frame, the boxes of its `faces`, and the doubtful ones in `maybe`."""
    path = clip.parent / "labels" / f"{clip.stem}.jsonl.gz"
    if not path.exists():
        raise click.ClickException(f"{clip} has no labels: there is no {path}")
    with gzip.open(path, "rt") as lines:
        return list(map(json.loads, lines))


def score(pairs: Iterable[Sequence[np.ndarray]], labels: Labels, kept: Person | None = None) -> Score:
    """Judge each frame by its brightest channel, in the source and in the output."""
    result = Score()
    for number, (before, after) in enumerate(pairs):
        if after.shape != before.shape:  # deface scales to a multiple of 16
            after = cv2.resize(after, before.shape[::-1])
        own = (kept or {}).get(number)
        others = [box for box in labels[number]["faces"] if box != own]
        for box in (box for box in others if box[3] >= _MIN_HEIGHT):
            middle = after[_part(box, 0.2, 0.25, 0.8, 0.8)]
            result.faces += 1
            if middle.size and (middle > _BLACK).mean() > _MAX_SHOWN:
                result.showing.append((number, box))
        lit = before > _LIT
        painted = lit & ((after <= _BLACK) | (after < before // 2))
        if own in labels[number]["faces"] and not (others and overlaps(np.array([own]), np.array(others)).any()):
            result.clear.append(not painted[_part(own, 0, 0, 1, 1)].any())
        for near in labels[max(number - _NEAR, 0) : number + _NEAR + 1]:
            for box in near["faces"] + near["maybe"]:
                painted[_part(box, -0.5, -0.5, 1.5, 1.5)] = False
        result.stray.append(np.count_nonzero(painted) / max(int(np.count_nonzero(lit)), lit.size / 10))
    return result


def _part(box: Box, left: float, top: float, right: float, bottom: float) -> tuple[slice, slice]:
    x, y, width, height = box
    edges = [
        max(round(edge), 0) for edge in (y + top * height, y + bottom * height, x + left * width, x + right * width)
    ]
    return slice(*edges[:2]), slice(*edges[2:])


def brightest(rgb: np.ndarray) -> np.ndarray:
    """Each pixel's brightest channel."""
    red, green, blue = cv2.split(rgb)
    return cv2.max(cv2.max(red, green), blue)


def longest_seen(labels: Labels, events: Path) -> tuple[Person, int]:
    """The face that is labelled in most frames running, within one shot, and the track that is most often on it."""
    seen = list(read_run(events)[1])
    frames, cuts = (
        [each for each in seen if isinstance(each, FrameEvent)],
        {e.frame for e in seen if isinstance(e, Cut)},
    )
    people: list[Person] = []
    present: list[Person] = []
    for number, line in enumerate(labels[: len(frames)]):
        earlier, present = [] if number in cuts else present, []
        faces = np.reshape(line["faces"], (-1, 4))  # a doubtful box on one of these is not another person
        for box in line["faces"] + [box for box in line["maybe"] if (overlaps(np.array([box]), faces) < _SAME).all()]:
            fits = [overlaps(np.array([box]), np.array([person[number - 1]])).item() for person in earlier]
            if fits and max(fits) > _SAME:
                present.append(earlier.pop(int(np.argmax(fits))))
            else:
                present.append({})
                people.append(present[-1])
            present[-1][number] = box

    def counted(person: Person) -> list[int]:
        return [number for number, box in person.items() if box in labels[number]["faces"] and box[3] >= _MIN_HEIGHT]

    person = max(people, key=lambda person: len(counted(person)), default={})
    tracks = Counter(
        one.track
        for number in counted(person)
        for one in frames[number].detections
        if overlaps(np.array([one.box]), np.array([person[number]])).item() > _SAME
    )
    return (person, tracks.most_common(1)[0][0]) if tracks else ({}, 0)
