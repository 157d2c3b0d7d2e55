"""Crops of pedestrians and of background, from Daimler's files and from INRIA's pictures."""

import zipfile
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from streamdet.errors import StreamdetError
from streamdet_train.data.corpus import build_corpus
from streamdet_train.data.jsonl import read_set
from streamdet_train.data.pictures import Picture
from streamdet_train.data.sampler import Sampler
from streamdet_train.data.views import Augmentation
from streamdet_train.stages import stage_name

_SHAPE, _HEIGHT = (128, 64), 96  # Dalal and Triggs's window, and a person's height in it
_MIRROR_ONLY = Augmentation(tilt_spread=0, stretch=0, cut_share=0, cover_share=0, damage_share=0)


class Crops(NamedTuple):
    """Crops of one picture are neighbours, so that a split into runs keeps them together."""

    images: np.ndarray  # uint8 (n, height, width)
    labels: np.ndarray  # bool (n,): which are pedestrians


def daimler_crops(path: Path, part: str) -> Crops:
    """The PGM files in `part` of the folder `path`, or of `path`.zip, enlarged from 18×36 to 32×64."""
    archive = path.with_suffix(".zip")
    folder = (zipfile.Path(archive, f"{path.name}/") if archive.is_file() and not path.is_dir() else path) / part
    files = [file for file in folder.iterdir() if file.name.endswith(".pgm")] if folder.is_dir() else []
    files.sort(key=lambda file: file.name)
    if {file.name[0] for file in files} != {"P", "N"}:
        raise StreamdetError(f"{folder}: expected crops named P*.pgm and N*.pgm")
    images = [cv2.resize(Picture(file, []).grey(), (32, 64), interpolation=cv2.INTER_CUBIC) for file in files]
    return Crops(np.stack(images), np.array([file.name[0] == "P" for file in files]))


def inria_crops(path: Path, work: Path, people: int, others: int, rng: np.random.Generator) -> Crops:
    """Each labelled person in turn, mirrored at random and a little off centre, then windows clear of them all."""
    pictures = read_set(path)
    if not any(thing.box for picture in pictures for thing in picture.things):
        raise StreamdetError(f"{path}: no person has a box")
    corpus = build_corpus([pictures], work / stage_name("crops", [picture.fingerprint() for picture in pictures]))
    sampler = Sampler(corpus._replace(complete=np.ones(len(pictures), bool)), np.ones(1), np.ones(1), 1, _MIRROR_ONLY)
    chosen = np.sort(np.resize(rng.permutation(np.flatnonzero(~corpus.ignored)), people))
    owners, boxes = sampler.random_boxes(4 * others, _HEIGHT, rng)
    # A window that hangs over the picture's edge would be too easy to tell from a person.
    inside = ((boxes[:, :2] >= 0) & (boxes[:, :2] + boxes[:, 2:] <= corpus.layout[owners, 0, :0:-1])).all(1)
    clear = np.flatnonzero(sampler.is_background(owners, boxes) & inside)[:others]
    clear = clear[np.argsort(owners[clear], kind="stable")]
    owners, boxes = np.r_[corpus.box_picture[chosen], owners[clear]], np.r_[corpus.boxes[chosen], boxes[clear]]
    heights, offsets = _HEIGHT * rng.uniform(0.95, 1.05, len(boxes)), rng.uniform(-2, 2, (len(boxes), 2))
    images = sampler.draw(
        sampler.views(owners, boxes, heights, offsets, rng), _SHAPE, _HEIGHT, rng, repeat_share=1
    ).luma
    return Crops(images, np.arange(len(boxes)) < people)
