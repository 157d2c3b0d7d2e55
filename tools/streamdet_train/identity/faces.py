"""Aligned crops of the faces in labelled pictures."""

from typing import NamedTuple

import numpy as np

from streamdet.identity.align import SIZE, align
from streamdet_train.data.pictures import Picture
from streamdet_train.parallel import parallel_map


class Faces(NamedTuple):
    """Crops, and the picture that each came from."""

    crops: np.ndarray  # uint8 (faces, SIZE, SIZE, 3)
    pictures: list[Picture]

    def people(self) -> np.ndarray:
        """Who each is. A picture named PERSON-NUMBER shows that person, and any other shows someone new."""
        return np.array([picture.path.stem.rsplit("-", 1)[0] for picture in self.pictures])


def cut_faces(pictures: list[Picture], min_height: float) -> Faces:
    """Every face that is tall enough and has five sure landmarks."""
    useful = [(picture, faces) for picture in pictures if (faces := _landmarks(picture, min_height))]

    def cut(number: int) -> list[np.ndarray]:
        picture, faces = useful[number]
        rgb = picture.rgb()
        return [align(rgb, points) for points in faces]

    crops = parallel_map(cut, len(useful), "cutting faces")
    stacked = np.array([crop for each in crops for crop in each], np.uint8).reshape(-1, SIZE, SIZE, 3)
    return Faces(stacked, [picture for picture, faces in useful for _ in faces])


def _landmarks(picture: Picture, min_height: float) -> list[list[tuple[float, float]]]:
    tall = [thing.landmarks() for thing in picture.things if thing.box and thing.box[3] >= min_height]
    return [points for points in tall if np.isfinite(points).all()]
