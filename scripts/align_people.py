"""Write the embedding's sets of aligned faces: align_people.py YUNET FAMILIES CFP OUT

YUNET is yunet_n_dynamic.onnx, which supplies the landmarks. The people who set thresholds get sets of their own.
"""

import json
import sys
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from streamdet.identity.align import TEMPLATE, align
from streamdet_train.data.pictures import Picture
from streamdet_train.identity import people

SEARCHED, MARGIN = 96, 16  # the longer side of a photo as YuNet sees it, and the border around it
QUALITY = 75
PLACES = TEMPLATE.round(1).tolist()
FACE = {"box": [16, 8, 80, 104], "eyes": PLACES[:2], "nose": PLACES[2], "mouth_corners": PLACES[3:]}


def landmarks(yunet: cv2.FaceDetectorYN, rgb: np.ndarray) -> np.ndarray | None:
    """The five points of the largest face in a close-up."""
    scale = SEARCHED / max(rgb.shape)
    small = cv2.resize(rgb[..., ::-1], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    padded = np.zeros((SEARCHED + 2 * MARGIN, SEARCHED + 2 * MARGIN, 3), np.uint8)
    padded[MARGIN:, MARGIN:][: small.shape[0], : small.shape[1]] = small
    faces = yunet.detect(padded)[1]
    return None if faces is None else (faces[faces[:, 3].argmax(), 4:14].reshape(5, 2) - MARGIN) / scale


def write_set(yunet: cv2.FaceDetectorYN, photos: dict[str, list[Path]], folder: Path) -> None:
    """One set in the format of labels.jsonl."""
    (folder / "images").mkdir(parents=True, exist_ok=True)
    with (folder / "labels.jsonl").open("w") as labels:
        for person, paths in photos.items():
            for number, rgb in enumerate(Picture(photo, []).rgb() for photo in paths):
                if (points := landmarks(yunet, rgb)) is not None:
                    name = f"images/{person}-{number}.webp"
                    Image.fromarray(align(rgb, points)).save(folder / name, quality=QUALITY, method=2)
                    line = {"image": name, "complete": False, "faces": [FACE | {"points_by": "model"}]}
                    print(json.dumps(line), file=labels)


if __name__ == "__main__":
    model, families, cfp, out = map(Path, sys.argv[1:])
    detector = cv2.FaceDetectorYN.create(str(model), "", (SEARCHED + 2 * MARGIN,) * 2, 0.6)
    write_set(detector, people.cfp(cfp, "training"), out / "cfp")
    write_set(detector, people.cfp(cfp, "thresholds"), out / "cfp_held_out")
    write_set(detector, people.families(families, "training"), out / "families")
    write_set(detector, people.families(families, "thresholds"), out / "families_held_out")
