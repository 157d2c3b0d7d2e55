import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from streamdet.engine.features import KINDS
from streamdet.engine.features.haar import Haar


def low_band(image):
    """One step of the Haar transform, scaled so that a flat picture keeps its value."""
    return (image[::2, ::2] + image[::2, 1::2] + image[1::2, ::2] + image[1::2, 1::2]) / 4


@given(height=st.integers(1, 70), width=st.integers(1, 70), margin=st.integers(0, 8))
def test_cells_are_the_low_band_in_seven_bits(height, width, margin):
    image = np.random.default_rng(height * width).integers(0, 256, (height, width), dtype=np.uint8)
    whole = np.pad(image, [(0, -height % 16), (0, -width % 16)], mode="edge").astype(float)
    expected = np.pad(low_band(low_band(whole)), margin, mode="edge")
    assert np.array_equal(Haar().compute(image, margin)[..., 0], np.rint(expected) // 2)


def test_a_model_file_can_name_them():
    assert isinstance(KINDS["haar"].from_arrays(Haar().arrays()), Haar)
