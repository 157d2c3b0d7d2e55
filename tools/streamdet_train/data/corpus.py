"""Many pictures as flat arrays, so that kernels can sample them and processes can share them."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from tqdm import tqdm

from streamdet_train.data.pictures import Picture

OCTAVES = 4
_LARGE, _AMPLE = 1280, 128  # a longer picture is shrunk, as far as leaves its smallest object this many pixels tall


class Corpus(NamedTuple):
    """Pictures, each at OCTAVES sizes, and their boxes. Picture i owns boxes first_box[i] to first_box[i + 1]."""

    pixels: np.ndarray  # uint8, flat
    layout: np.ndarray  # int64 (pictures, OCTAVES, 3): offset into pixels, height, width
    complete: np.ndarray  # bool (pictures,)
    picture_set: np.ndarray  # int64 (pictures,): which of the recipe's sets it came from
    first_box: np.ndarray  # int64 (pictures + 1,)
    box_picture: np.ndarray  # int64 (boxes,)
    boxes: np.ndarray  # float32 (boxes, 4)
    ignored: np.ndarray  # bool (boxes,): a region that is neither object nor background
    points: np.ndarray  # float32 (boxes, 3, 2): both eyes and the nose, NaN where unknown
    points_by_people: np.ndarray  # bool (boxes,)

    def image(self, picture: int) -> np.ndarray:
        """One picture at its full size."""
        offset, height, width = self.layout[picture, 0]
        return self.pixels[offset : offset + height * width].reshape(height, width)

    def boxes_of(self, picture: int) -> slice:
        """Where one picture's boxes are."""
        return slice(self.first_box[picture], self.first_box[picture + 1])


def build_corpus(sets: list[list[Picture]], folder: Path) -> Corpus:
    """Decode `sets` into `folder`, unless that was done before, and map the result into memory."""
    index, pixels = folder / "index.npz", folder / "pixels.bin"
    if not index.exists():
        folder.mkdir(parents=True, exist_ok=True)
        pictures = [picture for pictures in sets for picture in pictures]
        layout, scales = _write_pixels(pictures, pixels)
        arrays = {
            "layout": layout,
            "complete": np.array([picture.complete for picture in pictures]),
            "picture_set": np.repeat(np.arange(len(sets)), [len(pictures) for pictures in sets]),
            **_labels(pictures, scales),
        }
        np.savez(folder / "partial.npz", allow_pickle=False, **arrays)
        (folder / "partial.npz").replace(index)
    return Corpus(np.asarray(np.memmap(pixels, np.uint8, "c")), **np.load(index))


def _write_pixels(pictures: list[Picture], path: Path) -> tuple[np.ndarray, np.ndarray]:
    layout, scales = np.zeros((len(pictures), OCTAVES, 3), np.int64), np.ones(len(pictures))
    with path.open("wb") as file:
        for number, picture in enumerate(tqdm(pictures, "reading pictures", disable=None)):
            image = picture.grey()
            smallest = min((thing.box[3] for thing in picture.things if thing.box), default=np.inf)
            scales[number] = scale = min(max(_LARGE / max(image.shape), _AMPLE / smallest), 1.0)
            image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            for octave in range(OCTAVES):
                layout[number, octave] = file.tell(), *image.shape
                file.write(image.tobytes())
                even = np.pad(image, [(0, side % 2) for side in image.shape], mode="edge")
                image = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return layout, scales


def _labels(pictures: list[Picture], scales: np.ndarray) -> dict[str, np.ndarray]:
    unknown = (np.nan, np.nan)
    owners, boxes, ignored, points, by_people = [], [], [], [], []
    for number, picture in enumerate(pictures):
        labels = [(thing.box, thing) for thing in picture.things if thing.box]
        for box, thing in labels + [(box, None) for box in picture.ignore]:
            owners.append(number)
            boxes.append(box)
            ignored.append(thing is None)
            points.append([*thing.eyes, thing.nose or unknown] if thing and thing.eyes else [unknown] * 3)
            by_people.append(thing is not None and thing.points_by == "people")
    return {
        "first_box": np.searchsorted(owners, np.arange(len(pictures) + 1)),
        "box_picture": np.array(owners, np.int64),
        "boxes": (np.reshape(boxes, (-1, 4)) * scales[owners, None]).astype(np.float32),
        "ignored": np.array(ignored, bool),
        "points": (np.reshape(points, (-1, 3, 2)) * scales[owners, None, None]).astype(np.float32),
        "points_by_people": np.array(by_people, bool),
    }
