"""Where a face model works and where it does not: eyes, groups, sizes, views and hard conditions.

Only pictures that its recipe kept out of training are used.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

import click
import cv2
import numpy as np

from streamdet.engine.model import Model, load_model
from streamdet.engine.pyramid import Pyramid
from streamdet.engine.search import Search
from streamdet.rows import points_of
from streamdet_train.bench.timing import table
from streamdet_train.cli import ANY_PATH
from streamdet_train.data.jsonl import read_set
from streamdet_train.data.pictures import Picture
from streamdet_train.data.split import split
from streamdet_train.evaluate import search_all
from streamdet_train.scoring import match, overlaps

Scene = tuple[np.ndarray, np.ndarray]  # a grey picture and its face's box


@click.command("faces")
@click.option("--data", type=ANY_PATH, required=True, help="The folder that holds train/ and test/.")
@click.option("--model", "name", default="face", show_default=True)
def command(data: Path, name: str) -> None:
    """Print the tables of a face model's card. Recall is at its default threshold."""
    model = load_model(name)

    def held_out(set_name: str) -> list[Picture]:
        part = next(part for part in model.header.training["recipe"]["sets"] if part["name"] == set_name)
        return split(read_set(data / "train" / set_name), part["hold_out"])[1]

    portraits = [picture for picture in held_out("portraits") if picture.things[0].box]
    click.echo(f"Both eyes within 0.25 eye distances: {_eyes(model, portraits):.1%} of {len(portraits)} portraits\n")
    for title, rows in {
        "FairFace group": _groups(model, held_out("fairface")),
        "`wider_dev` faces": _kinds(model, read_set(data / "test" / "wider_dev")),
        "Held-out `wider_train` faces, 32 px and up": _views(model, held_out("wider_train")),
        "Portraits": _conditions(model, portraits[::7]),
    }.items():
        click.echo(table([title, "Faces", "Recall"], ((n, len(f), f"{np.mean(f):.1%}") for n, f in rows)) + "\n")


def _best(model: Model, scene: Scene, min_size: float | None = None) -> np.ndarray | None:
    """The detection that matches the scene's face at IoU 0.3."""
    rows = Search(model, min_size=min_size).find(Pyramid(scene[0]), model.header.threshold)
    overlap = overlaps(rows, scene[1][None])[:, 0]
    return rows[overlap.argmax()] if overlap.max(initial=0) >= 0.3 else None


def _scene(picture: Picture) -> Scene:
    return picture.grey(), np.array(picture.things[0].box)


def _eyes(model: Model, portraits: list[Picture]) -> float:
    """A portrait whose face is not found counts as a failure."""
    good = 0
    for picture in portraits:
        row, eyes = _best(model, _scene(picture)), np.array(picture.things[0].eyes)
        if row is not None:
            good += np.linalg.norm(points_of(row)[:2] - eyes, axis=1).max() <= 0.25 * np.hypot(*(eyes[1] - eyes[0]))
    return good / len(portraits)


def _groups(model: Model, pictures: list[Picture]) -> Iterator[tuple[str, list[bool]]]:
    """Each crop is 64 pixels, on a plain ground of 160."""

    def found(picture: Picture) -> bool:
        image, box = _scene(picture)
        ground = np.pad(cv2.resize(image, (64, 64)), 48, constant_values=128)
        return _best(model, (ground, box * 64 / len(image) + [48, 48, 0, 0])) is not None

    for group in sorted({picture.tags["group"] for picture in pictures}):
        yield group, [found(picture) for picture in pictures if picture.tags["group"] == group]


def _found(model: Model, pictures: list[Picture]) -> list[tuple]:
    detections = search_all(model, pictures, threshold=model.header.threshold)
    matches = [match(rows, picture) for rows, picture in zip(detections, pictures, strict=True)]
    return [(thing, n in m) for p, m in zip(pictures, matches, strict=True) for n, thing in enumerate(p.things)]


def _kinds(model: Model, pictures: list[Picture]) -> Iterator[tuple[str, list[bool]]]:
    faces = _found(model, pictures)
    for name, low, high in (("32 to 48 px", 0, 48), ("48 to 96 px", 48, 96), ("96 px and up", 96, np.inf)):
        yield name, [found for thing, found in faces if low <= thing.box[3] < high]
    yield "sharp, uncovered, ordinary pose", [found for thing, found in faces if thing.clear]
    yield "blurred, covered or unusual", [found for thing, found in faces if not thing.clear]


def _views(model: Model, pictures: list[Picture]) -> Iterator[tuple[str, list[bool]]]:
    """The view is read off the model-labelled eyes: the further a head turns, the closer they are."""
    faces = [(thing, found) for thing, found in _found(model, pictures) if thing.box[3] >= 32]
    spans = [(np.hypot(*np.subtract(*t.eyes)) / t.box[3] if t.eyes else -1, found) for t, found in faces]
    for name, low, high in (
        ("frontal", 0.3, 9),
        ("half turned", 0.18, 0.3),
        ("profile", 0, 0.18),
        ("no eyes labelled", -1, 0),
    ):
        yield name, [found for span, found in spans if low <= span < high]


def _conditions(model: Model, portraits: list[Picture]) -> Iterator[tuple[str, list[bool]]]:
    rng = np.random.default_rng(0)

    def tilted(image: np.ndarray, box: np.ndarray) -> Scene:
        turn = cv2.getRotationMatrix2D(tuple(box[:2] + box[2:] / 2), float(rng.choice([-45, 45])), 1)
        return cv2.warpAffine(image, turn, image.shape[::-1], borderMode=cv2.BORDER_REPLICATE), box

    def part(image: np.ndarray, box: np.ndarray, start: tuple[float, float], stop: float) -> Scene:
        left, top = np.maximum(box[:2] + box[2:] * start, 0).astype(int)
        right, bottom = (box[:2] + box[2:] * stop).astype(int)
        return image[top:bottom, left:right], box - [left, top, 0, 0]

    def sized(image: np.ndarray, box: np.ndarray, height: float) -> Scene:
        scale = height / box[3]
        method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        return cv2.resize(image, None, fx=scale, fy=scale, interpolation=method), box * scale

    def dim(image: np.ndarray, box: np.ndarray) -> Scene:
        return (image * 0.15 + 10 + rng.normal(0, 3, image.shape)).clip(0, 255).astype(np.uint8), box

    changes: dict[str, tuple[Callable[..., Scene], float | None]] = {
        "as they are": (lambda image, box: (image, box), None),
        "tilted a further 45°": (tilted, None),
        "at 15% of the light, with grain": (dim, None),
        "a third cut off by the edge": (lambda image, box: part(image, box, (1 / 3, -9), 9), None),
        "cropped to the box, 600 px tall": (lambda image, box: sized(*part(image, box, (0, 0), 1), 600), None),
        "16 px tall, with `--min-size 16`": (lambda image, box: sized(image, box, 16), 16),
    }
    scenes = [_scene(picture) for picture in portraits]
    for name, (change, min_size) in changes.items():
        yield name, [_best(model, change(*scene), min_size) is not None for scene in scenes]
