"""Other people's detectors, each as a function from an RGB picture and a least size to rows.

Haar and OpenCV's HOG need OpenCV 4, and the others their own packages or weights. One that is missing is left out.
"""

import logging
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from streamdet_train.bench.yunet import YuNet, scaled

log = logging.getLogger(__name__)

Peer = Callable[[np.ndarray, float, bool], np.ndarray]
"""Takes the picture, the least box height, and whether the whole curve is wanted. Gives box and score in each row."""

_YUNET_LEAST = 16  # a picture is shrunk until the least face is this tall: halved, for a least size of 32
_opencv: Any = cv2  # its type hints are those of whichever version is installed


def face_peers(yunet: Path | None, yunet_opencv: Path | None) -> dict[str, Peer]:
    """The face detectors that can run here."""
    makers: dict[str, tuple[object, Callable[[], Peer]]] = {
        "YuNet, onnxruntime": (yunet and find_spec("onnxruntime"), lambda: _yunet(Path(str(yunet)))),
        "YuNet, OpenCV": (yunet_opencv, lambda: _yunet_in_opencv(Path(str(yunet_opencv)))),
        "Haar": (hasattr(cv2, "CascadeClassifier"), _haar),
        "dlib HOG": (find_spec("dlib"), _dlib),
    }
    for name in (name for name, (present, _) in makers.items() if not present):
        log.warning("Left out, since it is not installed or its weights were not given: %s", name)
    return {name: make() for name, (present, make) in makers.items() if present}


def _yunet(path: Path) -> Peer:
    detector = YuNet(path)
    return lambda rgb, least, whole: detector.detect(rgb, scale=_YUNET_LEAST / least, threshold=0.05 if whole else 0.5)


def _yunet_in_opencv(path: Path) -> Peer:
    detector = cv2.FaceDetectorYN.create(str(path), "", (320, 320))

    def detect(rgb: np.ndarray, least: float, whole: bool) -> np.ndarray:
        scale = _YUNET_LEAST / least
        bgr = cv2.cvtColor(scaled(rgb, scale), cv2.COLOR_RGB2BGR)
        detector.setInputSize(bgr.shape[1::-1])
        detector.setScoreThreshold(0.05 if whole else 0.5)
        faces = detector.detect(bgr)[1]
        return np.empty((0, 5)) if faces is None else np.c_[faces[:, :4] / scale, faces[:, -1]]

    return detect


def _haar() -> Peer:
    cascade = _opencv.CascadeClassifier(_opencv.data.haarcascades + "haarcascade_frontalface_alt2.xml")

    def detect(rgb: np.ndarray, least: float, whole: bool) -> np.ndarray:
        side = max(round(least * 0.9), 20)
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        boxes, neighbours = cascade.detectMultiScale2(grey, 1.1, 1 if whole else 3, minSize=(side, side))
        return _reshaped(boxes, neighbours, 0.8, 1.03)

    return detect


def _dlib() -> Peer:
    import dlib

    detector = dlib.get_frontal_face_detector()

    def detect(rgb: np.ndarray, least: float, whole: bool) -> np.ndarray:
        scale = 72 / least  # its window finds faces from about this height
        grey = cv2.resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), None, fx=scale, fy=scale)
        found, scores, _ = detector.run(grey, 0, -0.8 if whole else 0.0)
        boxes = [(box.left(), box.top(), box.width(), box.height()) for box in found]
        return _reshaped(np.array(boxes) / scale, scores, 0.9, 1.15, rise=0.08)

    return detect


def hog_people() -> Peer | None:
    """OpenCV's HOG people detector, with its boxes trimmed to the body."""
    if not hasattr(cv2, "HOGDescriptor"):
        log.warning("Left out, since it needs OpenCV 4: the HOG people detector")
        return None
    hog = _opencv.HOGDescriptor()
    hog.setSVMDetector(_opencv.HOGDescriptor_getDefaultPeopleDetector())

    def detect(rgb: np.ndarray, least: float, whole: bool) -> np.ndarray:
        scale = 96 / least
        grey = cv2.resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), None, fx=scale, fy=scale)
        boxes, scores = hog.detectMultiScale(
            grey, hitThreshold=-0.5 if whole else 0.0, winStride=(8, 8), padding=(16, 16), scale=1.05
        )
        return _reshaped(np.array(boxes) / scale, scores, 0.58, 0.77)

    return detect


def _reshaped(boxes: Any, scores: Any, width: float, height: float, rise: float = 0.0) -> np.ndarray:
    """Rows from boxes drawn by another convention, rescaled about their centres to the labels'."""
    boxes = np.reshape(boxes, (-1, 4)).astype(float)
    sizes = boxes[:, 2:] * [width, height]
    return np.c_[boxes[:, :2] + boxes[:, 2:] * [0.5, 0.5 - rise] - sizes / 2, sizes, np.ravel(scores)]
