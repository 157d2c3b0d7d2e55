import cv2
import numpy as np
import pytest

from streamdet.redaction.covers import Cover
from streamdet.redaction.paint import opacity_of, paint
from streamdet.video import Canvas

STYLES = ("blur", "mosaic", "solid")


def filled(width, height, values):
    canvas = Canvas(width, height, 1)
    for plane in canvas.planes:
        plane[:] = values(plane)
    return canvas


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("size", [21, 120, 701])
def test_no_style_leaves_features_at_any_size(style, size):
    side = 2 * size + 1

    def stripes(plane):  # eight across the face: as coarse as eyes and mouth
        return 128 + 100 * np.sin(np.arange(plane.shape[1]) * 32 * np.pi / plane.shape[1])

    canvas = filled(side, side, stripes)
    off_picture = [Cover(-50, 0, 9, 9), Cover(5000, 0, 9, 9, track=2)]
    paint(canvas, [Cover(size / 2, size / 2, 0.71 * size, 0.71 * size, 0, "ellipse", 1), *off_picture], style)
    assert canvas.y[:size, :size].std() < 20
    assert canvas.u[: size // 2, : size // 2].std() < 20
    assert (canvas.y[-1] == filled(side, side, stripes).y[-1]).all()


@pytest.mark.parametrize("seed", range(30))
def test_a_cover_is_opaque_inside_its_outline_and_clear_beyond_its_soft_edge(seed):
    random = np.random.default_rng(seed)
    scale, shape = (1, 1, 15)[seed % 3], ("ellipse", "box")[seed % 2]
    width, height = random.integers(41 * scale, 90 * scale, 2).tolist()
    cover = Cover(
        *scale * random.uniform(0, 40, 2), *scale * random.uniform(8, 40, 2), random.uniform(-90, 90), shape, 1
    )
    canvas = filled(width, height, lambda plane: 200)
    paint(canvas, [cover], "solid")
    y, x = np.mgrid[:height, :width] + 0.5
    turned = (x - cover.x + 1j * (y - cover.y)) * np.exp(-1j * np.radians(cover.tilt))

    def within(margin):
        parts = abs(turned.real) / (cover.half_width + margin), abs(turned.imag) / (cover.half_height + margin)
        return (np.hypot if shape == "ellipse" else np.maximum)(*parts) <= 1

    assert (canvas.y[within(0)] == 16).all()
    assert (canvas.u.repeat(2, 0).repeat(2, 1)[:height, :width][within(0)] == 128).all()
    assert (canvas.y[~within(1.05 * cover.feather)] == 200).all()


def test_the_edge_is_soft_but_an_added_box_is_exact():
    row, columns = slice(50, 51), slice(0, 100)
    assert abs(np.diff(opacity_of(Cover(50, 50, 30, 40, 0, "ellipse", 1), row, columns))).max() < 0.3
    assert opacity_of(Cover.of_box((10.5, 0, 20, 99)), row, columns)[0].tolist() == [0] * 10 + [1] * 21 + [0] * 69


def test_the_blur_of_a_still_picture_does_not_flicker_as_its_cover_drifts():
    noise, middles = cv2.resize(np.random.default_rng(0).integers(16, 235, (20, 20), np.uint8), (200, 200)), []
    for step in range(60):
        canvas = filled(200, 200, lambda plane: noise[: len(plane), : len(plane)])
        paint(canvas, [Cover(90 + step / 4, 100, 40 + step / 4, 60, step / 2, "ellipse", 1)], "blur")
        middles.append(canvas.y[80:120, 80:120].astype(int))
    assert abs(np.diff(middles, axis=0)).max() <= 3
