import subprocess
import sys

import cv2
import numpy as np
import pytest

import streamdet
from streamdet.catalogue import find_model
from streamdet.identity.model import SHIPPED


def test_pictures_of_one_person_match_and_those_of_two_do_not(portraits):
    embedder, detector = streamdet.Embedder(), streamdet.Detector()
    vectors = np.array([embedder.embed(image, detector.detect(image)[0]) for image in portraits.values()])
    people = np.array([name[0] for name in portraits])
    assert ((vectors @ vectors.T > embedder.threshold()) == (people[:, None] == people)).all()


def test_any_form_of_picture_and_detection_will_do(portraits):
    embedder, rgb = streamdet.Embedder(), portraits["A0"]
    (face,) = streamdet.Detector().detect(rgb)
    expected = embedder.embed(rgb, face)
    assert (embedder.embed(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGRA), face, bgr=True) == expected).all()
    assert embedder.embed(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), face) @ expected > 0.8 * expected @ expected
    assert embedder.embed(rgb, {"box": list(face.box)}) @ expected > 0.8 * expected @ expected
    assert embedder.embed_all(rgb, []).shape == (0, 128)
    with pytest.raises(streamdet.StreamdetError, match="only a face"):
        embedder.embed(rgb, {"label": "person", "box": face.box})


def test_faces_that_show_nothing_match_nobody(portraits):
    embedder, detector = streamdet.Embedder(), streamdet.Detector()
    blurred = [embedder.embed(cv2.blur(rgb, (25, 25)), detector.detect(rgb)[0]) for rgb in portraits.values()][::3]
    assert np.triu(np.inner(blurred, blurred), 1).max() < embedder.threshold()


def test_a_damaged_file_or_another_kind_of_model_is_refused(tmp_path):
    with np.load(SHIPPED) as arrays:
        np.savez(tmp_path / "bad.npz", **dict(arrays) | {"network.weights": arrays["network.weights"][:-4]})
    for load, path in [
        (streamdet.Embedder, tmp_path / "bad.npz"),
        (streamdet.Embedder, find_model("face")),
        (streamdet.Detector, SHIPPED),
    ]:
        with pytest.raises(streamdet.StreamdetError, match="damaged, or not a model"):
            load(path)


def test_nothing_of_it_is_loaded_unasked():
    code = (
        "import sys, streamdet.api, streamdet.redaction.library; assert 'streamdet.identity.model' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
