"""Dividing a set into training pictures and those that are held out."""

import zlib
from dataclasses import replace

from streamdet_train.data.pictures import Picture


def lot(picture: Picture) -> float:
    """A number from 0 to 1, fixed by the file's name. The pictures with the lowest are held out."""
    return zlib.crc32(picture.path.name.encode(errors="replace")) / 2**32


def split(pictures: list[Picture], hold_out: float | str) -> tuple[list[Picture], list[Picture]]:
    """Training and held-out pictures. `hold_out` is a share, chosen by file name, or the name of a source."""

    def held(picture: Picture) -> bool:
        if isinstance(hold_out, str):
            return picture.tags.get("source") == hold_out
        return lot(picture) < hold_out

    return [p for p in pictures if not held(p)], [p for p in pictures if held(p)]


def ignoring_small(picture: Picture, least_height: float) -> Picture:
    """The picture with its objects under `least_height` made regions to ignore."""
    small = [thing.box for thing in picture.things if thing.box and thing.box[3] < least_height]
    things = [thing for thing in picture.things if thing.box not in small]
    return replace(picture, things=things, ignore=picture.ignore + small)
