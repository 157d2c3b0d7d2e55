"""Where a face model works and where it does not: landmarks, groups, sizes and hard conditions.

Only pictures that its recipe kept out of training are used.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

import click
import cv2
import numpy as np

from streamdet.engine.model import Model, load_model
from streamdet.engine.pyramid import Pyramid
from streamdet.engine.search import Search
from streamdet.rows import points_of
from streamdet.yuv import to_yuv
from streamdet_train.bench.timing import table
from streamdet_train.bench.yunet import YuNet
from streamdet_train.cli import ANY_PATH, FILE
from streamdet_train.data.jsonl import read_set
from streamdet_train.data.pictures import Picture
from streamdet_train.data.split import split
from streamdet_train.evaluate import search_all
from streamdet_train.scoring import UNMATCHED, match, overlaps

Scene = tuple[np.ndarray, np.ndarray]  # an RGB picture and its face's box
Finder = Callable[[Scene, float | None], bool]

LIGHTS = {  # gains on red, green and blue, and the grain that is added
    "as taken": ((1, 1, 1), 0),
    "dim": ((0.15, 0.15, 0.15), 3),
    "orange": ((1, 0.6, 0.25), 0),
    "blue": ((0.3, 0.45, 1), 0),
    "green": ((0.4, 1, 0.45), 0),
}


@click.command("faces")
@click.option("--data", type=ANY_PATH, required=True, help="The folder that holds test/.")
@click.option("--colour", type=ANY_PATH, required=True, help="The folder that holds the colour_ sets.")
@click.option("--yunet", type=FILE, help="yunet_n_dynamic.onnx, to compare landmarks with.")
@click.option("--model", "name", default="face", show_default=True)
def command(data: Path, colour: Path, yunet: Path | None, name: str) -> None:
    """Print the tables of a face model's card. Recall is at its default threshold."""
    model = load_model(name)
    search = cache(lambda min_size: Search(model, min_size=min_size))

    def held_out(set_name: str) -> list[Picture]:
        part = next(part for part in model.header.training["recipe"]["sets"] if part["name"] == set_name)
        return [picture for picture in split(read_set(colour / set_name), part["hold_out"])[1] if picture.things]

    def finds(scene: Scene, min_size: float | None) -> bool:
        rows = search(min_size).find(Pyramid(to_yuv(scene[0])), model.header.threshold)
        return bool(overlaps(rows, scene[1][None]).max(initial=0) >= 0.3)

    for header, rows in (
        (
            ["Landmarks", "Faces", "Mean error", "Median", "Over 10%"],
            _landmarks(model, held_out("colour_wider"), yunet),
        ),
        (["FairFace group", "Faces", *LIGHTS], _groups(finds, held_out("colour_fairface"))),
        (["`wider_dev`", "Count", "Share"], _kinds(model, read_set(data / "test" / "wider_dev"))),
        (["Portraits", "Faces", "Recall"], _conditions(finds, held_out("colour_portraits"))),
    ):
        click.echo(table(header, rows) + "\n")


def _scene(picture: Picture) -> Scene:
    boxes = picture.boxes()
    return picture.rgb(), boxes[boxes[:, 3].argmax()]


def _share(found: Sequence[bool]) -> str:
    return f"{np.mean(found):.1%}"


def _landmarks(model: Model, pictures: list[Picture], yunet: Path | None) -> Iterator[Sequence[object]]:
    """A face's error is its points' mean distance from people's, over the square root of its box's area.

    Only faces of 32 px and up that every detector finds are counted.
    """
    found = {model.header.name: search_all(model, pictures, threshold=model.header.threshold)}
    if yunet:
        peer = YuNet(yunet)
        found["YuNet"] = [peer.detect(picture.rgb(), scale=0.5) for picture in pictures]
        found["YuNet, at full size"] = [peer.detect(picture.rgb()) for picture in pictures]
    errors = []
    for picture, *each in zip(pictures, *found.values(), strict=True):
        matches = [match(rows, picture).tolist() for rows in each]
        for number, thing in enumerate(picture.things):
            if thing.box and thing.box[3] >= 32 and thing.eyes and all(number in own for own in matches):
                points = np.array([points_of(rows[own.index(number)]) for rows, own in zip(each, matches, strict=True)])
                errors.append(
                    np.linalg.norm(points - thing.landmarks(), axis=2).mean(1) / np.prod(thing.box[2:]) ** 0.5
                )
    for name, own in zip(found, np.transpose(errors), strict=True):
        yield name, len(own), f"{own.mean():.2%}", f"{np.median(own):.2%}", _share(own > 0.1)


def _lit(image: np.ndarray, light: str, rng: np.random.Generator) -> np.ndarray:
    gains, grain = LIGHTS[light]
    return (image * gains + rng.normal(0, grain, (*image.shape[:2], 1))).clip(0, 255).astype(np.uint8)


def _groups(finds: Finder, pictures: list[Picture]) -> Iterator[Sequence[object]]:
    """Each crop is 64 pixels, on a plain ground of 160."""
    rng = np.random.default_rng(0)

    def results(picture: Picture) -> list[bool]:
        image, box = _scene(picture)
        ground = np.pad(cv2.resize(image, (64, 64)), [(48, 48), (48, 48), (0, 0)], constant_values=128)
        return [finds((_lit(ground, light, rng), box * 64 / len(image) + [48, 48, 0, 0]), None) for light in LIGHTS]

    for group in sorted({picture.tags["group"] for picture in pictures}):
        found = [results(picture) for picture in pictures if picture.tags["group"] == group]
        yield group, len(found), *map(_share, zip(*found, strict=True))


def _kinds(model: Model, pictures: list[Picture]) -> Iterator[Sequence[object]]:
    detections = search_all(model, pictures, threshold=model.header.threshold)
    matches = [match(rows, picture) for rows, picture in zip(detections, pictures, strict=True)]
    faces = [(thing, n in m) for p, m in zip(pictures, matches, strict=True) for n, thing in enumerate(p.things)]
    heights, clear, found = np.array([(thing.box and thing.box[3], thing.clear, hit) for thing, hit in faces]).T
    for name, chosen in {
        "recall": heights > 0,
        "at 32 to 48 px": heights < 48,
        "at 48 to 96 px": (heights >= 48) & (heights < 96),
        "at 96 px and up": heights >= 96,
        "of sharp, uncovered faces in an ordinary pose": clear > 0,
        "of the others": clear == 0,
    }.items():
        yield name, chosen.sum(), _share(found[chosen])
    counted = [each >= 0 for own in matches for each in own if each >= UNMATCHED]
    yield "precision", len(counted), _share(counted)


def _conditions(finds: Finder, portraits: list[Picture]) -> Iterator[Sequence[object]]:
    rng = np.random.default_rng(0)

    def tilted(image: np.ndarray, box: np.ndarray) -> Scene:
        turn = cv2.getRotationMatrix2D(tuple(box[:2] + box[2:] / 2), float(rng.choice([-45, 45])), 1)
        return cv2.warpAffine(image, turn, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE), box

    def part(image: np.ndarray, box: np.ndarray, start: tuple[float, float], stop: float) -> Scene:
        left, top = np.maximum(box[:2] + box[2:] * start, 0).astype(int)
        right, bottom = (box[:2] + box[2:] * stop).astype(int)
        return image[top:bottom, left:right], box - [left, top, 0, 0]

    def sized(image: np.ndarray, box: np.ndarray, height: float) -> Scene:
        scale = height / box[3]
        method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        return cv2.resize(image, None, fx=scale, fy=scale, interpolation=method), box * scale

    def toned(image: np.ndarray, gains: tuple[float, float, float]) -> np.ndarray:
        return (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)[..., None] * gains).astype(np.uint8)

    changes: dict[str, tuple[Callable[..., Scene], float | None]] = {
        "as they are": (lambda image, box: (image, box), None),
        "in sepia": (lambda image, box: (toned(image, (1, 0.85, 0.6)), box), None),
        "in night-vision green": (lambda image, box: (toned(image, (0.2, 1, 0.2)), box), None),
        "tilted a further 45°": (tilted, None),
        "a third cut off by the edge": (lambda image, box: part(image, box, (1 / 3, -9), 9), None),
        "cropped to the box, 600 px tall": (lambda image, box: sized(*part(image, box, (0, 0), 1), 600), None),
        "cropped to the middle 70% of it": (lambda image, box: part(image, box, (0.15, 0.15), 0.85), None),
        "16 px tall, with `--min-size 16`": (lambda image, box: sized(image, box, 16), 16),
    }
    scenes = [_scene(picture) for picture in portraits]
    for name, (change, min_size) in changes.items():
        yield name, len(scenes), _share([finds(change(*scene), min_size) for scene in scenes])
