"""Dissolves, wipes and dips from one animated portrait to another, and what `redact --keep` would show of them."""

import tempfile
from collections.abc import Iterator, Sequence
from copy import deepcopy
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

import streamdet
from streamdet.redaction.covers import Cover
from streamdet.redaction.paint import opacity_of
from streamdet.redaction.saved import Saved
from streamdet.redaction.selection import Selection
from streamdet_train.tracking.compose import Figure

_FPS, _SIDE, _FACE = 12.5, 128, 48  # the picture's side and the face's height
_HELD = 25  # frames before and after a transition
_KINDS, _LENGTHS, _LIVELINESS = ("dissolve", "dissolve", "wipe", "dip"), (1, 4, 12, 25, 50), (0.15, 0.5, 1.0)
_Y, _X = np.indices((_SIDE, _SIDE), np.float32) - _SIDE / 2
_HEAD = np.exp(-(((_X / 36) ** 2 + (_Y / 45) ** 2) ** 2))
_NOSE = np.exp(-((_X / 21) ** 2) - (_Y / 29) ** 2)


class _Frame(NamedTuple):
    picture: np.ndarray
    x: int  # of the face's centre
    y: int


class Outcome(NamedTuple):
    """Of keeping the first person."""

    newcomer: float  # the greatest share of the second person in a face that showed
    clear: float  # the share of the frames, up to a second before the transition, in which the first person showed


def outcomes(figures: Sequence[Figure], count: int, *, grey: bool, face_only: bool = False) -> Iterator[Outcome]:
    """For `count` transitions, each between two of the figures. With `face_only`, all around the face stays."""
    for seed in range(count):
        random = np.random.default_rng(seed)
        length = random.choice(_LENGTHS)
        shares = np.clip(np.arange(1 - 2 * _HELD, length + _HELD) / length, 0, 1)
        chosen, kind = random.choice(len(figures), 2, replace=False), _KINDS[seed % len(_KINDS)]
        pair, randoms = [figures[each] for each in chosen], (random, random)
        if face_only:
            pair[1], randoms, kind = _with_face(*pair), (random, deepcopy(random)), "dissolve"
        first, second = (list(_shot(each, len(shares), own)) for each, own in zip(pair, randoms, strict=True))
        frames, newcomer = zip(*map(partial(_blend, kind), first, second, shares), strict=True)
        covers = _covers([cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in frames] if grey else frames, first[0])
        shown = [list(map(_shows, shot, covers)) for shot in (first, second)]
        yield Outcome(np.max(np.multiply(shown[1], newcomer)), np.mean(shown[0][: 2 * _HELD - round(_FPS)]).item())


def _with_face(figure: Figure, other: Figure) -> Figure:
    """The figure, with the other's face in place of its own."""
    (x, y, width, height), (u, v, across, down) = figure.box, other.box
    ys, xs = np.indices(figure.picture.shape[:2], np.float32)
    places = np.dstack(((xs - x) / width, (ys - y) / height))
    face = cv2.remap(other.picture, (places * (across, down) + (u, v)).astype(np.float32), None, cv2.INTER_LINEAR)
    share = np.clip(4 - 8 * np.linalg.norm(places - (0.5, 0.55), axis=2, keepdims=True), 0, 1)
    return figure._replace(picture=cv2.convertScaleAbs(share * face + (1 - share) * figure.picture))


def _shot(figure: Figure, frames: int, random: np.random.Generator) -> Iterator[_Frame]:
    """The head turns, nods and tilts, the body sways, and the light changes."""
    x, y, width, height = figure.box
    scale, spread = _FACE / height * np.exp(random.normal(0, 0.07)), 0.6 * _FPS
    picture = cv2.resize(figure.picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    centre = scale * np.array([x + width / 2, y + height / 2])
    noise = gaussian_filter1d(random.normal(size=(frames, 7)), spread, axis=0, mode="wrap")
    noise *= random.choice(_LIVELINESS) * np.array([7, 3.5, 0.16, 4, 2, 0.05, 0.001]) / noise.std(0)
    for turn, nod, tilt, across, down, light, side_light in noise:
        xs = centre[0] + across + _X - turn * _NOSE + tilt * _HEAD * (_Y - 26)
        ys = centre[1] + down + _Y - nod * _NOSE - tilt * _HEAD * _X
        moved = cv2.remap(
            picture, np.dstack((xs, ys)).astype(np.float32), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )
        row, column = divmod(int(np.hypot(xs - centre[0], ys - centre[1]).argmin()), _SIDE)
        yield _Frame(moved * np.exp(light + side_light * _X[..., None]), column, row)


def _blend(kind: str, first: _Frame, second: _Frame, share: float) -> tuple[np.ndarray, float]:
    """The picture, and how much of the second person's face is in it."""
    if kind == "wipe":
        picture = np.where(_X[..., None] < (share - 0.5) * _SIDE, second.picture, first.picture)
        share = min(max((share * _SIDE - second.x) / (0.8 * _FACE) + 0.5, 0), 1)
    elif kind == "dip":
        picture, share = (first if share < 0.5 else second).picture * abs(1 - 2 * share), max(2 * share - 1, 0)
    else:
        picture = first.picture + share * (second.picture - first.picture)
    return cv2.convertScaleAbs(picture), share


def _shows(face: _Frame, covers: Sequence[Cover]) -> bool:
    middle = slice(face.y - 4, face.y + 4), slice(face.x - 4, face.x + 4)
    return not any(opacity_of(cover, *middle).min() > 0.9 for cover in covers)


def _covers(frames: Sequence[np.ndarray], first: _Frame) -> list[list[Cover]]:
    """Those of each frame, if the track on the `first` face is kept."""
    with tempfile.TemporaryDirectory() as folder:
        video, events = Path(folder, "video.mp4"), Path(folder, "events.jsonl")
        with av.open(video, "w") as container:
            stream = container.add_stream("libx264", Fraction(_FPS), {"preset": "ultrafast"}, width=_SIDE, height=_SIDE)
            assert isinstance(stream, av.VideoStream)
            for frame in frames:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray" if frame.ndim == 2 else "rgb24")))
            container.mux(stream.encode())
        streamdet.redact(video, events=events)
        saved = Saved(events)
        planned = list(saved.covers())
    there = (cover for cover in planned[0].covers if not _shows(first, [cover]))
    kept = max((cover.track or 0 for cover in there), key=lambda track: saved.verdicts[track].score, default=0)
    selection = Selection(saved.judge, keep={kept})
    return [selection.choose(covers, time, time) for _, time, covers in planned]
