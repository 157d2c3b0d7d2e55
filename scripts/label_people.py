"""Have DETR label the people in sets, for the two person recipes. It needs torch, transformers and timm.

python scripts/label_people.py DATA/NAME... [--keep NAME] [--pedestrians] [--count N] [--side PIXELS]

The result is DATA/NAME_people. Sure finds become people. Faint ones become regions to ignore, as do the set's own
people that DETR missed, and the space below any face that has no body, so that the rest can serve as background.
With --pedestrians it is DATA/NAME_pedestrians, in which only those who look upright and whole are people.
"""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import click
import cv2
import msgspec
import numpy as np
from tqdm import tqdm

from streamdet_train.data.jsonl import read_set
from streamdet_train.data.pictures import Picture
from streamdet_train.scoring import overlaps

_SHAPES = np.array([(768, 448), (704, 512), (576, 576), (512, 704), (448, 768)])  # widths and heights that DETR sees
_SIDE = 576  # of the square one
_FAINT, _SURE, _SURE_PEDESTRIAN = 0.35, 0.88, 0.95
_LARGEST_FACE = 0.16  # of the height of a person seen whole
_PERSON = 1  # COCO's class
_BATCH = 4


def find_people(pictures: list[Picture], model_name: str, side: int) -> Iterator[tuple[int, np.ndarray]]:
    """Each picture's number and its people, as rows of x, y, width, height and score."""
    import torch
    from transformers import DetrForObjectDetection
    from transformers.models.detr.modeling_detr import DetrFrozenBatchNorm2d

    from streamdet_train.nets.loop import low_precision

    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = DetrForObjectDetection.from_pretrained(model_name).eval()
    for module in model.modules():  # folding the batch norms into the convolutions nearly doubles a CPU's speed
        for (_, layer), (name, norm) in pairwise(list(module.named_children())):
            if isinstance(norm, DetrFrozenBatchNorm2d):
                statistics = (norm.running_mean, norm.running_var, 1e-5, norm.weight, norm.bias)
                layer.weight, layer.bias = torch.nn.utils.fuse_conv_bn_weights(layer.weight, None, *statistics)
                setattr(module, name, torch.nn.Identity())
    model.to(device, memory_format=torch.channels_last)
    shapes = np.rint(_SHAPES * side / _SIDE / 32).astype(int) * 32
    sizes = np.array([picture.size() for picture in pictures])
    nearest = np.abs(np.log(sizes[:, :1] / sizes[:, 1:] * _SHAPES[:, 1] / _SHAPES[:, 0])).argmin(1)
    with ThreadPoolExecutor() as pool, torch.inference_mode(), low_precision():
        for shape in np.unique(nearest):
            numbers = np.flatnonzero(nearest == shape)
            images = pool.map(lambda n: cv2.resize(pictures[n].rgb(), shapes[nearest[n]]), numbers)
            for batch in np.array_split(numbers, -(-len(numbers) // _BATCH)):
                pixels = torch.from_numpy(np.stack([next(images) for _ in batch])).to(device)
                found = model(pixel_values=((pixels / 255 - 0.45) / 0.226).permute(0, 3, 1, 2))
                scores = found.logits.float().softmax(-1)[..., _PERSON, None].cpu().numpy()
                boxes = found.pred_boxes.float().cpu().numpy() * np.tile(sizes[batch], 2)[:, None]
                rows = np.concatenate([boxes[..., :2] - boxes[..., 2:] / 2, boxes[..., 2:], scores], -1)
                yield from zip(batch, (own[own[:, 4] > _FAINT] for own in rows), strict=True)


def people_in(picture: Picture, rows: np.ndarray, keep: bool) -> tuple[np.ndarray, np.ndarray]:
    """The people and the regions to ignore, from DETR's `rows`. With `keep`, the picture's own boxes are people."""
    given = picture.boxes()
    if keep:
        rows = np.r_[np.c_[given, np.ones(len(given))], rows[overlaps(rows, given).max(1, initial=0) < 0.5]]
    sure, centres = rows[rows[:, 4] >= _SURE], given[:, None, :2] + given[:, None, 2:] / 2
    embodied = ((centres > sure[:, :2]) & (centres < sure[:, :2] + sure[:, 2:4])).all(2).any(1)
    left, top, width, height = given[~embodied].T
    faint = rows[(rows[:, 4] < _SURE) & (overlaps(rows, sure).max(1, initial=0) < 0.6), :4]
    return sure[:, :4], np.r_[faint, given[~embodied], np.c_[left - width, top, 3 * width, 5 * height]]


def pedestrians_in(picture: Picture, rows: np.ndarray, keep: bool) -> tuple[np.ndarray, np.ndarray]:
    """As `people_in`, but whoever is not upright and whole is ignored. Without `keep`, its own boxes are faces."""
    given = picture.boxes()
    faces, people = (given[:0], given) if keep else (given, given[:0])
    whole, new = look_whole(rows, faces, picture.size()[1]), overlaps(rows, people).max(1, initial=0) < 0.5
    return np.r_[people, rows[new & whole, :4]], rows[new & ~whole, :4]


def may_show_whole_people(picture: Picture) -> bool:
    """Whether a picture with labelled faces has none, or one small enough for a body to fit below it."""
    boxes, height = picture.boxes(), picture.size()[1]
    return not len(boxes) or any(y + size / _LARGEST_FACE < height for _, y, _, size in boxes)


def look_whole(rows: np.ndarray, faces: np.ndarray, picture_height: int) -> np.ndarray:
    """Which rows are sure and upright, stand clear of the bottom edge and of people in front, and suit their face."""
    left, top, width, height, score = rows.T
    right, bottom = left + width, top + height
    whole = (
        (score > _SURE_PEDESTRIAN)
        & (width > 0.2 * height)
        & (width < 0.55 * height)
        & (bottom < 0.985 * picture_height)
    )
    shared = np.minimum.outer(right, right) - np.maximum.outer(left, left)
    in_front = (bottom > (bottom + 0.1 * height)[:, None]) & (top < bottom[:, None])
    whole &= ~(in_front & (shared > 0.4 * width[:, None])).any(1)
    for x, y, across, down in faces:
        own = (left < x + across / 2) & (x + across / 2 < right) & (np.abs(y - top) < down)
        whole &= ~(own & (down > _LARGEST_FACE * height))
    return whole


@click.command()
@click.argument("sets", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--keep", multiple=True, help="A set whose own people are right, and are kept.")
@click.option("--pedestrians", is_flag=True, help="Label only those who are upright and whole.")
@click.option("--count", type=click.IntRange(1), default=10**9, help="Label only so many of each set, evenly spread.")
@click.option(
    "--side", type=click.IntRange(64), default=_SIDE, help="Of a square picture as DETR sees it. Less is quicker."
)
@click.option("--model", default="facebook/detr-resnet-50")
def main(sets: tuple[Path, ...], keep: tuple[str, ...], pedestrians: bool, count: int, side: int, model: str) -> None:
    """Label the SETS, which are folders."""
    read = {folder: read_set(folder, "person" if folder.name in keep else "face") for folder in sets}
    listed = [
        (folder, picture)
        for folder, pictures in read.items()
        for picture in pictures[:: max(len(pictures) // count, 1)][:count]
        if not pedestrians or folder.name in keep or may_show_whole_people(picture)
    ]
    found = dict(tqdm(find_people([picture for _, picture in listed], model, side), total=len(listed), mininterval=10))
    suffix, label = ("pedestrians", pedestrians_in) if pedestrians else ("people", people_in)
    for folder in sets:
        out, lines = folder.with_name(f"{folder.name}_{suffix}"), []
        for number, (owner, picture) in enumerate(listed):
            if owner == folder:
                people, ignore = (each.round(1).tolist() for each in label(picture, found[number], folder.name in keep))
                image = os.path.relpath(str(picture.path), out)
                lines.append({"image": image, "people": [{"box": box} for box in people], "ignore": ignore})
        out.mkdir(exist_ok=True)
        (out / "labels.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(lines))


if __name__ == "__main__":
    main()
