import cv2
import numpy as np
import pytest

from streamdet.identity.align import SIZE, TEMPLATE, align


@pytest.mark.parametrize("seed", range(12))
def test_landmarks_fall_on_the_template(seed):
    random = np.random.default_rng(seed)
    step = 2 ** random.uniform(-0.5, 2) * np.exp(1j * random.uniform(-3, 3))
    points = (TEMPLATE @ [1, 1j] - (56 + 72j)) * step + complex(*random.uniform(180, 220, 2))
    grid = np.arange(400) + 0.5 + 1j * (np.arange(400)[:, None] + 0.5)
    image = (255 * np.exp(-(abs((grid[..., None] - points) / (3 * step)) ** 2)).sum(2)).astype(np.uint8)
    known = 5 if seed % 2 else 2
    crop = align(image, np.c_[points.real, points.imag][:known])
    for x, y in TEMPLATE:
        moments = cv2.moments(crop[int(y) - 8 : int(y) + 9, int(x) - 8 : int(x) + 9])
        found = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + [int(x) - 7.5, int(y) - 7.5]
        assert found == pytest.approx([x, y], abs=0.15)


def test_fine_detail_is_averaged_when_a_face_is_shrunk():
    noise = np.random.default_rng(0).integers(0, 256, (1000, 1000, 3), np.uint8)
    assert align(noise, TEMPLATE * 8 + 50).std() < 12


@pytest.mark.parametrize("points", [TEMPLATE * 0, TEMPLATE * 9 - 5000, TEMPLATE * 9 + 5000, TEMPLATE * 9000])
def test_any_landmarks_give_a_crop(points):
    assert (align(np.full((30, 40, 3), 7, np.uint8), points) == np.full((SIZE, SIZE, 3), 7)).all()
