"""Have DETR label the people in sets, for the `person` recipe. It needs torch, transformers and timm.

python scripts/label_people.py DATA/NAME... [--keep NAME] [--model FOLDER]

The result is DATA/NAME_people. Sure finds become people. Faint ones become regions to ignore, as do the set's own
people that DETR missed, and the space below any face that has no body, so that the rest can serve as background.
"""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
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
_FAINT, _SURE = 0.35, 0.88
_PERSON = 1  # COCO's class
_BATCH = 32


def find_people(pictures: list[Picture], model_name: str) -> Iterator[tuple[int, np.ndarray]]:
    """Each picture's number and its people, as rows of x, y, width, height and score."""
    import torch
    from transformers import DetrForObjectDetection

    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = DetrForObjectDetection.from_pretrained(model_name).eval().to(device, memory_format=torch.channels_last)
    sizes = np.array([picture.size() for picture in pictures])
    nearest = np.abs(np.log(sizes[:, :1] / sizes[:, 1:] * _SHAPES[:, 1] / _SHAPES[:, 0])).argmin(1)
    with ThreadPoolExecutor() as pool, torch.inference_mode(), torch.autocast(device, enabled=device == "cuda"):
        for shape in np.unique(nearest):
            numbers = np.flatnonzero(nearest == shape)
            images = pool.map(lambda n: cv2.resize(pictures[n].rgb(), _SHAPES[nearest[n]]), numbers)
            for batch in np.array_split(numbers, -(-len(numbers) // _BATCH)):
                pixels = torch.from_numpy(np.stack([next(images) for _ in batch])).to(device)
                found = model(pixel_values=((pixels / 255 - 0.45) / 0.226).permute(0, 3, 1, 2))
                scores = found.logits.float().softmax(-1)[..., _PERSON, None].cpu().numpy()
                boxes = found.pred_boxes.float().cpu().numpy() * np.tile(sizes[batch], 2)[:, None]
                rows = np.concatenate([boxes[..., :2] - boxes[..., 2:] / 2, boxes[..., 2:], scores], -1)
                yield from zip(batch, (own[own[:, 4] > _FAINT] for own in rows), strict=True)


def labels(rows: np.ndarray, given: np.ndarray, keep: bool) -> dict[str, list]:
    """From DETR's `rows` and a set's own boxes, which are people if they are kept, and otherwise faces or people."""
    if keep:
        rows = np.r_[np.c_[given, np.ones(len(given))], rows[overlaps(rows, given).max(1, initial=0) < 0.5]]
    sure, centres = rows[rows[:, 4] >= _SURE], given[:, None, :2] + given[:, None, 2:] / 2
    embodied = ((centres > sure[:, :2]) & (centres < sure[:, :2] + sure[:, 2:4])).all(2).any(1)
    left, top, width, height = given[~embodied].T
    faint = rows[(rows[:, 4] < _SURE) & (overlaps(rows, sure).max(1, initial=0) < 0.6), :4]
    ignore = np.r_[faint, given[~embodied], np.c_[left - width, top, 3 * width, 5 * height]]
    return {"people": [{"box": box} for box in sure[:, :4].round(1).tolist()], "ignore": ignore.round(1).tolist()}


@click.command()
@click.argument("sets", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--keep", multiple=True, help="A set whose own people are right, and are kept.")
@click.option("--model", default="facebook/detr-resnet-50")
def main(sets: tuple[Path, ...], keep: tuple[str, ...], model: str) -> None:
    """Label the SETS, which are folders."""
    listed = [(folder, picture) for folder in sets for picture in read_set(folder) if picture.path.is_file()]
    found = dict(tqdm(find_people([picture for _, picture in listed], model), total=len(listed), mininterval=10))
    for folder in sets:
        out = folder.with_name(f"{folder.name}_people")
        lines = [
            {"image": os.path.relpath(str(picture.path), out)} | labels(found[n], picture.boxes(), folder.name in keep)
            for n, (owner, picture) in enumerate(listed)
            if owner == folder
        ]
        out.mkdir(exist_ok=True)
        (out / "labels.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(lines))


if __name__ == "__main__":
    main()
