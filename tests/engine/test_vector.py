"""All that rests on the vector operations equals plain NumPy. test_forms.py runs this file in every other form."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdet.engine.features.filters import Filters
from streamdet_train.tree.nodes import additive_node, gaussian_node, pack
from tests.engine import twins

SEEDS = st.integers(0, 2**32 - 1)


@given(SEEDS, st.integers(1, 700), st.integers(1, 4))
def test_additive_nodes(seed, size, segments):
    rng = np.random.default_rng(seed)
    node = additive_node(rng.normal(size=(segments, size)), 127 // segments, 0.5)
    windows = rng.integers(0, 128, (3, size), np.uint8)
    assert node.scores(windows) == pytest.approx([twins.score(pack([node]), 0, window) for window in windows])


@given(SEEDS, st.integers(1, 700), st.integers(1, 5))
def test_gaussian_nodes(seed, size, count):
    rng = np.random.default_rng(seed)
    node = gaussian_node(rng.uniform(-127, 127, (count, size)), rng.normal(size=count), 1e-4 / size, -1)
    windows = rng.integers(0, 128, (3, size), np.uint8)
    assert node.scores(windows) == pytest.approx([twins.score(pack([node]), 0, window) for window in windows])


@pytest.mark.parametrize("sign", [1, -1])
def test_the_largest_products_do_not_saturate(sign):
    node = additive_node(np.full((1, 4096), sign * 127.0), 127, 0)
    assert node.scores(np.full((1, 4096), 127, np.uint8))[0] == sign * 127 * 127 * 4096


@given(SEEDS, st.integers(1, 90), st.integers(1, 150), st.sampled_from([16, 32, 48, 80, 96]), st.integers(0, 2))
def test_the_filter_bank_at_any_size(seed, height, width, channels, margin):
    rng = np.random.default_rng(seed)
    network = twins.random_network([(4, 2, 1, 16), (3, 2, 1, channels), (3, 2, 1, 32), (1, 1, 0, 16)], rng)
    image = rng.integers(0, 256, (height, width), np.uint8)
    contrast = np.pad(twins.local_contrast(image), [(0, -height % 8), (0, -width % 8)], constant_values=64)
    expected = np.pad(twins.network(network, contrast), [(margin, margin), (margin, margin), (0, 0)])
    assert np.array_equal(Filters(network).compute(image, margin), expected)
