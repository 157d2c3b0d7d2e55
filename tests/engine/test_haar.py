import numpy as np
import pytest
import scipy.ndimage
from hypothesis import given
from hypothesis import strategies as st

from streamdet.engine.features import KINDS
from streamdet.engine.features.haar import Haar


def low_band(image):
    """One step of the Haar transform, scaled so that a flat picture keeps its value."""
    return (image[::2, ::2] + image[::2, 1::2] + image[1::2, ::2] + image[1::2, 1::2]) / 4


def picture(height, width):
    """A random one, and the same padded to whole blocks."""
    image = np.random.default_rng(height * width).integers(0, 256, (height, width), dtype=np.uint8)
    return image, np.pad(image, [(0, -height % 16), (0, -width % 16)], mode="edge").astype(float)


@given(height=st.integers(1, 70), width=st.integers(1, 70), margin=st.integers(0, 8))
def test_cells_are_the_low_band_in_seven_bits(height, width, margin):
    image, whole = picture(height, width)
    expected = np.pad(low_band(low_band(whole)), margin, mode="edge")
    assert np.array_equal(Haar(cell=4, details=False).compute(image, margin)[..., 0], np.rint(expected) // 2)


@given(height=st.integers(1, 70), width=st.integers(1, 70), margin=st.integers(0, 8))
def test_details_are_the_roots_of_differences_from_the_surroundings(height, width, margin):
    image, whole = picture(height, width)
    means = np.pad(np.floor(low_band(whole) + 0.5), margin, mode="edge")
    details = (means - np.rint(scipy.ndimage.uniform_filter(means, 7, mode="nearest"))).clip(-128, 127)
    expected = 64 + 5.3 * np.sign(details) * np.sqrt(np.abs(details))
    assert np.abs(Haar(cell=2, details=True).compute(image, margin)[..., 0] - expected).max() <= 0.51


@pytest.mark.parametrize(("arrays", "expected"), [(Haar(cell=2, details=True).arrays(), (2, True)), ({}, (4, False))])
def test_a_model_file_keeps_the_settings_and_format_1_has_the_papers(arrays, expected):
    features = KINDS["haar"].from_arrays(arrays)
    assert (features.cell, features.details) == expected
