import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data

from streamdet import Detector, StreamdetError

ASTRONAUT = data.astronaut()
EYES = np.array([[204.0, 101.0], [247.0, 104.0]])  # model-labelled


@pytest.fixture(scope="module")
def detector():
    return Detector()


@pytest.mark.parametrize("model", ["face", "face-svm"])
def test_it_finds_the_face_and_its_eyes(model):
    face = Detector(model).detect(ASTRONAUT)[0]
    assert face.label == "face"
    assert face.box == pytest.approx((178, 62, 92, 115), abs=14)
    assert np.array(face.eyes) == pytest.approx(EYES, abs=8)


@pytest.mark.parametrize("degrees", [-45, -20, 20, 40])
def test_tilt_is_clockwise(detector, degrees):
    turned = cv2.warpAffine(ASTRONAUT, cv2.getRotationMatrix2D((225, 120), -degrees, 1), (512, 512))
    assert detector.detect(turned)[0].tilt == pytest.approx(degrees + 4, rel=0.25, abs=5)


@pytest.mark.parametrize(
    "image",
    [
        (ASTRONAUT * 0.12 + np.random.default_rng(0).uniform(0, 8, (512, 512, 1))).astype(np.uint8),
        ASTRONAUT[:, 205:],
        cv2.resize(ASTRONAUT[62:177, 178:270], None, fx=9, fy=9),
    ],
    ids=["dim and grainy", "cut by the edge", "filling the frame"],
)
def test_hard_pictures(detector, image):
    assert len(detector.detect(image)) == 1


def test_min_size_reaches_16(detector):
    small = cv2.resize(ASTRONAUT, None, fx=0.15, fy=0.15, interpolation=cv2.INTER_AREA)
    assert Detector(min_size=16).detect(small)[0].box[3] == pytest.approx(17, abs=3)
    assert Detector(min_size=64).detect(small) == []


def test_the_layout_in_memory_does_not_matter(detector):
    grey = cv2.cvtColor(ASTRONAUT, cv2.COLOR_RGB2GRAY)
    frozen = np.frombuffer(grey.tobytes(), np.uint8).reshape(grey.shape)
    rgba = np.dstack([ASTRONAUT, grey])
    for image in (frozen, grey[..., None], np.asfortranarray(grey)):
        assert detector.detect(image) == detector.detect(grey) != []
    for image in (np.asfortranarray(ASTRONAUT), rgba, rgba[..., :3]):
        assert detector.detect(image) == detector.detect(ASTRONAUT) != []


def test_threads_can_share_a_detector(detector):
    images = [np.roll(ASTRONAUT, 20 * n, axis=1)[: 300 + 10 * n] for n in range(12)] * 4
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(detector.detect, images)) == [detector.detect(image) for image in images]


@given(st.integers(1, 130), st.integers(1, 130), st.integers(0, 255))
def test_a_blank_picture_of_any_size_has_no_face(detector, height, width, grey):
    assert detector.detect(np.full((height, width), grey, np.uint8)) == []


@pytest.mark.parametrize("image", [ASTRONAUT / 255, ASTRONAUT.T, ASTRONAUT[:0], None, "a.png", ASTRONAUT[None]])
def test_what_is_not_a_picture_is_refused(detector, image):
    with pytest.raises(StreamdetError, match="must be uint8"):
        detector.detect(image)


def test_a_picture_past_the_limit_is_refused(detector):
    with pytest.raises(StreamdetError, match="past the limit"):
        detector.detect(np.broadcast_to(np.uint8(0), (9000, 9000)))


@pytest.mark.parametrize("options", [{"min_size": 15}, {"min_size": float("nan")}, {"threshold": 50}])
def test_a_bad_option_is_named(options):
    with pytest.raises(StreamdetError, match=next(iter(options))):
        Detector(**options)


def test_the_runtime_imports_no_training_library():
    script = "import sys, streamdet, streamdet.cli; streamdet.Detector(); print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not modules & {"streamdet_train", "sklearn", "torch", "matplotlib"}
