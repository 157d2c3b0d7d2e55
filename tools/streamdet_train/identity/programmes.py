"""Videos composed from photos of known people, and B-cubed scores of how their tracks are grouped."""

from collections import Counter
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

from streamdet.events import FrameEvent, read_run
from streamdet_train.data.pictures import Picture

_WIDTH, _HEIGHT, _FPS, _SHOT_FRAMES = 640, 288, 12, 9
_PHOTO_HEIGHTS = (60, 220)  # pixels; the photos are cropped to the head


class Photo(NamedTuple):
    """Who is shown, and how."""

    person: str
    path: Path

    @property
    def is_profile(self) -> bool:
        return self.path.parent.name == "profile"


Shot = list[Photo]
"""The people at the left and at the right of the picture, or one at the left."""


def plan_programmes(people: dict[str, list[Path]], count: int, random: np.random.Generator) -> list[list[Shot]]:
    """Each photo is shown once, in any programme."""
    photos = [Photo(person, path) for person, paths in people.items() for path in paths]
    shots: list[Shot] = []
    for photo in (photos[number] for number in random.permutation(len(photos))):
        if shots and len(shots[-1]) == 1 and shots[-1][0].person != photo.person:
            shots[-1].append(photo)
        else:
            shots.append([photo])
    return [shots[number::count] for number in range(count)]


def write_programme(shots: list[Shot], path: Path, random: np.random.Generator) -> None:
    """In each shot the faces drift, turn and grow, while the light changes in strength, colour and direction."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", _FPS, {"crf": "25", "preset": "veryfast"})
        stream.codec_context.width, stream.codec_context.height = _WIDTH, _HEIGHT
        for shot in shots:
            ground = cv2.resize(random.integers(0, 256, (3, 5, 3), np.uint8), (_WIDTH, _HEIGHT))
            figures = [_moving(Picture(photo.path, []).rgb(), side, random) for side, photo in enumerate(shot)]
            lights = random.uniform(0.45, 1.15, (2, 2, 4, 1)) * random.normal(1, 0.07, (2, 1, 1, 3))
            for number, share in enumerate(np.linspace(0, 1, _SHOT_FRAMES)):
                picture = ground.copy()
                for rgb, matrices in figures:
                    cv2.warpAffine(rgb, matrices[number], (_WIDTH, _HEIGHT), picture, borderMode=cv2.BORDER_TRANSPARENT)
                light = cv2.resize(
                    (128 * (lights[0] * (1 - share) + lights[1] * share)).astype(np.uint8), (_WIDTH, _HEIGHT)
                )
                lit = np.asarray(cv2.multiply(picture, light, scale=1 / 128), np.uint8)
                container.mux(stream.encode(av.VideoFrame.from_ndarray(lit)))
        container.mux(stream.encode())


def _moving(rgb: np.ndarray, side: int, random: np.random.Generator) -> tuple[np.ndarray, list[np.ndarray]]:
    scale = np.exp(random.uniform(*np.log(_PHOTO_HEIGHTS))) / len(rgb)
    rgb = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    middle, place = np.array(rgb.shape[1::-1]) / 2, np.array([_WIDTH * (0.25 + side / 2), _HEIGHT / 2])
    first = random.normal(0, [6, 0.02, 20, 10])  # degrees, growth, x, y
    matrices = []
    for tilt, growth, *shift in np.linspace(first, first + random.normal(0, [3, 0.04, 6, 3]), _SHOT_FRAMES):
        matrices.append(cv2.getRotationMatrix2D(middle.tolist(), tilt, 1 + growth))
        matrices[-1][:, 2] += place - middle + shift
    return rgb, matrices


def identities_of(events: Path, shots: list[Shot]) -> dict[Photo, str]:
    """For each photo in which a face was found, the identity that it had for longest."""
    seen: Counter[tuple[Photo, str]] = Counter()
    for event in read_run(events)[1]:
        if isinstance(event, FrameEvent):
            for face in event.detections:
                shot, side = shots[event.frame // _SHOT_FRAMES], int(face.box[0] + face.box[2] / 2 > _WIDTH / 2)
                if side < len(shot) and face.identity:
                    seen[shot[side], face.identity] += round(face.box[3])  # so that a face behind does not win
    return dict(pair for pair, _ in reversed(seen.most_common()))


def b_cubed(truth: Sequence[Hashable], found: Sequence[Hashable]) -> tuple[float, float]:
    """Precision and recall (Bagga and Baldwin, 1998): the mean over items of those of the item's own cluster."""
    both, people, clusters = Counter(zip(truth, found, strict=True)), Counter(truth), Counter(found)
    precision = sum(count**2 / clusters[cluster] for (_, cluster), count in both.items())
    recall = sum(count**2 / people[person] for (person, _), count in both.items())
    return precision / len(truth), recall / len(truth)
