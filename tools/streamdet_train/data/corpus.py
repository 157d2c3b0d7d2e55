"""Many pictures as flat arrays, so that kernels can sample them and processes can share them."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from streamdet.rows import LANDMARKS
from streamdet.yuv import Yuv
from streamdet_train.data.pictures import Picture
from streamdet_train.parallel import parallel_map

OCTAVES = 4
_LARGE, _AMPLE = 1280, 128  # a longer picture is shrunk, as far as leaves its smallest object this many pixels tall


class Corpus(NamedTuple):
    """Pictures, each at OCTAVES sizes, and their boxes. Picture i owns boxes first_box[i] to first_box[i + 1]."""

    pixels: np.ndarray  # uint8, flat: the luma, Cb and Cr of each size, 4:2:0 of full range
    layout: np.ndarray  # int64 (pictures, OCTAVES, 3): offset into pixels, height, width
    complete: np.ndarray  # bool (pictures,)
    picture_set: np.ndarray  # int64 (pictures,): which of the recipe's sets it came from
    first_box: np.ndarray  # int64 (pictures + 1,)
    box_picture: np.ndarray  # int64 (boxes,)
    boxes: np.ndarray  # float32 (boxes, 4)
    ignored: np.ndarray  # bool (boxes,): a region that is neither object nor background
    doubtful: np.ndarray  # bool (boxes,): see Thing.doubtful
    points: np.ndarray  # float32 (boxes, landmarks, 2), NaN where unknown
    points_by_people: np.ndarray  # bool (boxes,)

    def image(self, picture: int) -> Yuv:
        """One picture at its full size."""
        offset, height, width = self.layout[picture, 0]
        pixels = self.pixels[offset : offset + _bytes(height, width)]
        return Yuv(
            pixels[: height * width].reshape(height, width), *pixels[height * width :].reshape(2, -1, _half(width))
        )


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


def _half(length: np.ndarray) -> np.ndarray:
    return (length + 1) // 2


def _bytes(height: np.ndarray, width: np.ndarray) -> np.ndarray:
    return height * width + 2 * _half(height) * _half(width)


def _halved(image: np.ndarray) -> np.ndarray:
    even = cv2.copyMakeBorder(image, 0, image.shape[0] % 2, 0, image.shape[1] % 2, cv2.BORDER_REPLICATE)
    return cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _write_pixels(pictures: list[Picture], path: Path) -> tuple[np.ndarray, np.ndarray]:
    sizes = np.array(parallel_map(lambda n: pictures[n].size()[::-1], len(pictures), "measuring pictures"))
    smallest = np.array([min(picture.boxes()[:, 3], default=np.inf) for picture in pictures])
    scales = np.maximum(_LARGE / sizes.max(1), _AMPLE / np.maximum(smallest, 1)).clip(max=1)
    layout = np.zeros((len(pictures), OCTAVES, 3), np.int64)
    layout[..., 1:] = -(-np.rint(sizes * scales[:, None]).clip(1)[:, None] // 2 ** np.arange(OCTAVES)[:, None])
    lengths = _bytes(layout[..., 1], layout[..., 2])
    layout[..., 0] = lengths.cumsum().reshape(lengths.shape) - lengths

    def write(number: int) -> None:
        offset, height, width = layout[number, 0]
        rgb = cv2.resize(pictures[number].rgb(), (width, height), interpolation=cv2.INTER_AREA)
        luma, cr, cb = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb))
        planes = [luma, _halved(cb), _halved(cr)]
        with path.open("r+b") as file:
            file.seek(offset)
            for _ in range(OCTAVES):
                file.writelines(plane.data for plane in planes)
                planes = [_halved(plane) for plane in planes]

    with path.open("wb") as file:
        file.truncate(lengths.sum() + 1)  # bilinear sampling may read one byte further
    parallel_map(write, len(pictures), "reading pictures")
    return layout, scales


def _labels(pictures: list[Picture], scales: np.ndarray) -> dict[str, np.ndarray]:
    labels = [
        (number, box, thing)
        for number, picture in enumerate(pictures)
        for box, thing in [(t.box, t) for t in picture.things if t.box] + [(box, None) for box in picture.ignore]
    ]
    owners, things = np.array([label[0] for label in labels], np.int64), [label[2] for label in labels]
    unknown = [(np.nan, np.nan)] * len(LANDMARKS)
    points = np.reshape([thing.landmarks() if thing else unknown for thing in things], (-1, len(LANDMARKS), 2))
    return {
        "first_box": np.searchsorted(owners, np.arange(len(pictures) + 1)),
        "box_picture": owners,
        "boxes": (np.reshape([label[1] for label in labels], (-1, 4)) * scales[owners, None]).astype(np.float32),
        "ignored": np.array([thing is None for thing in things], bool),
        "doubtful": np.array([thing is not None and thing.doubtful for thing in things], bool),
        "points": (points * scales[owners, None, None]).astype(np.float32),
        "points_by_people": np.array([thing is not None and thing.points_by == "people" for thing in things], bool),
    }
