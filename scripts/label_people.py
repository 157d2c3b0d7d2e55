"""Have DETR label the people in a set, for the `person` recipe. It needs torch, transformers and timm.

python scripts/label_people.py faces|people DATA/NAME

The first word says what the set's own boxes are of, and the result is DATA/NAME_people. Its own people are kept. Sure
finds that look upright and whole are added, and every other find becomes a region to ignore, so that the rest of the
picture can serve as background.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import cv2
import msgspec
import numpy as np
from tqdm import tqdm

from streamdet_train.data.jsonl import read_set
from streamdet_train.data.pictures import Picture
from streamdet_train.scoring import overlaps

_PIXELS = 200_000  # in a picture as DETR sees it
_FAINT, _SURE = 0.3, 0.95
_PERSON = 1  # COCO's class
_LARGEST_FACE = 0.16  # of the height of a person seen whole


def detr() -> Callable[[Picture], np.ndarray]:
    """A function from a picture to its people, as rows of x, y, width, height and score."""
    import torch
    from transformers import DetrForObjectDetection

    model = DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50").eval()

    @torch.inference_mode()
    def find(picture: Picture) -> np.ndarray:
        image = picture.rgb()
        height, width, _ = image.shape
        scale = (_PIXELS / height / width) ** 0.5
        small = torch.from_numpy(cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
        found = model(pixel_values=((small / 255 - 0.45) / 0.226).permute(2, 0, 1)[None])
        boxes = found.pred_boxes[0].numpy() * [width, height, width, height]
        rows = np.c_[boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, 2:], found.logits[0].softmax(-1)[:, _PERSON].numpy()]
        return rows[rows[:, 4] > _FAINT]

    return find


def may_show_whole_people(picture: Picture) -> bool:
    """Whether a picture with labelled faces has none, or one small enough for a body to fit below it."""
    boxes, height = picture.boxes(), picture.size()[1]
    return not len(boxes) or any(y + size / _LARGEST_FACE < height for _, y, _, size in boxes)


def look_whole(rows: np.ndarray, faces: np.ndarray, picture_height: int) -> np.ndarray:
    """Which rows are sure and upright, stand clear of the bottom edge and of people in front, and suit their face."""
    left, top, width, height, score = rows.T
    right, bottom = left + width, top + height
    whole = (score > _SURE) & (width > 0.2 * height) & (width < 0.55 * height) & (bottom < 0.985 * picture_height)
    shared = np.minimum.outer(right, right) - np.maximum.outer(left, left)
    in_front = (bottom > (bottom + 0.1 * height)[:, None]) & (top < bottom[:, None])
    whole &= ~(in_front & (shared > 0.4 * width[:, None])).any(1)
    for x, y, across, down in faces:
        own = (left < x + across / 2) & (x + across / 2 < right) & (np.abs(y - top) < down)
        whole &= ~(own & (down > _LARGEST_FACE * height))
    return whole


def label(folder: Path, find: Callable[[Picture], np.ndarray], *, of_faces: bool) -> None:
    """Write the set beside `folder`. Its own boxes are `of_faces`, or else of people."""
    out, lines = folder.with_name(f"{folder.stem}_people"), []
    out.mkdir(exist_ok=True)
    for picture in tqdm([p for p in read_set(folder) if not of_faces or may_show_whole_people(p)]):
        rows, given = find(picture), picture.boxes()
        faces, people = (given, given[:0]) if of_faces else (given[:0], given)
        whole, new = look_whole(rows, faces, picture.size()[1]), overlaps(rows, people).max(1, initial=0) < 0.5
        boxes = [{"box": box, "box_by": "people"} for box in people.tolist()]
        boxes += [{"box": box, "box_by": "model"} for box in rows[new & whole, :4].round(1).tolist()]
        ignore = rows[new & ~whole, :4].round(1).tolist()
        lines.append({"image": picture.path.name, "people": boxes, "ignore": ignore})
        (out / picture.path.name).write_bytes(picture.path.read_bytes())
    (out / "labels.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(lines))


if __name__ == "__main__":
    label(Path(sys.argv[2]), detr(), of_faces={"faces": True, "people": False}[sys.argv[1]])
