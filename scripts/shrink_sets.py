"""Write compact copies of labelled sets: shrink_sets.py OUT SET...

The networks see a face at under 40 px, so a picture is shrunk until its small faces are about that tall, and is
stored as WebP. It keeps its name, which decides whether it is held out.
"""

import io
import json
import sys
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from streamdet_train.data.pictures import Picture
from streamdet_train.data.split import lot

FACE_HEIGHT, MIN_FACE_HEIGHT = 44, 16
MIN_SIDE, MAX_SIDE = 352, 1280  # of the longer side, where the picture had that much
EMPTY_SIDE = 512  # the same for a picture without faces
CLOSE_UP_HEIGHT = 100  # what a lone face keeps, for the embedding's teacher
QUALITY = 66
VALIDATION = {"colour_wider": 0.1}  # these pictures set thresholds, so they are copied as they are
COORDINATES = {"box", "eyes", "nose", "mouth", "mouth_corners", "ignore", "heads"}


def scale_for(line: dict[str, Any], longer_side: int) -> float:
    """How far the picture with these labels may shrink."""
    heights = [face["box"][3] for face in line.get("faces", []) if face["box"][3] >= MIN_FACE_HEIGHT]
    if not heights:
        return min(EMPTY_SIDE / longer_side, 1)
    floor = min(MIN_SIDE / longer_side, CLOSE_UP_HEIGHT / min(heights))
    return min(max(FACE_HEIGHT / float(np.quantile(heights, 0.25)), floor), MAX_SIDE / longer_side, 1)


def scaled(value: Any, scale: float, is_coordinate: bool = False) -> Any:
    """Labels with every coordinate multiplied by `scale`."""
    if isinstance(value, dict):
        return {key: scaled(member, scale, key in COORDINATES) for key, member in value.items()}
    if isinstance(value, list):
        return [scaled(member, scale, is_coordinate) for member in value]
    return round(value * scale, 1) if is_coordinate and value is not None else value


def shrink(source: Path, target: Path) -> None:
    """Copy one set."""
    (target / "images").mkdir(parents=True, exist_ok=True)
    with (source / "labels.jsonl").open() as lines, (target / "labels.jsonl").open("w") as labels:
        for line in map(json.loads, lines):
            path, scale = source / line["image"], 1.0
            data = path.read_bytes()
            if lot(Picture(path, [])) >= VALIDATION.get(source.name, 0):
                image = np.asarray(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR))
                scale = scale_for(line, max(image.shape))
                image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
                data = webp(image)
            (target / line["image"]).write_bytes(data)
            print(json.dumps(scaled(line, scale)), file=labels)


def webp(bgr: np.ndarray) -> bytes:
    """Encoded by Pillow, which unlike OpenCV has a quick setting."""
    file = io.BytesIO()
    Image.fromarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)).save(file, "WEBP", quality=QUALITY, method=2)
    return file.getvalue()


if __name__ == "__main__":
    for folder in map(Path, sys.argv[2:]):
        shrink(folder, Path(sys.argv[1]) / folder.name)
