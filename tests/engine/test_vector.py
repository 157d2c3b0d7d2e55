"""All that rests on the vector operations equals plain NumPy. test_forms.py runs this file in every other form."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdet.engine.checks import DamagedModelError
from streamdet.engine.features.filters import Filters
from streamdet.engine.network import Network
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


@pytest.mark.parametrize("sign", [1, -1])
def test_chains_of_products_are_exact_up_to_the_limit_and_refused_beyond_it(sign):
    def bank(total):
        second = np.full((4, 16, 4), 32 * sign)
        second[0, :, ::2] += (total - 256) * sign
        weights = np.r_[np.zeros(16 * 16), second.ravel()].astype(np.int8)
        biases = np.repeat([127, 50 - sign * 2 * 127 * total], 16).astype(np.int32)
        return Filters(Network(np.array([(4, 4, 0, 16), (1, 1, 0, 16)]), weights, biases, np.zeros(32, np.int32)))

    assert (bank(258).compute(np.zeros((8, 8), np.uint8), 0) == 50).all()
    with pytest.raises(DamagedModelError, match="too large"):
        bank(259)


@given(SEEDS, st.integers(1, 90), st.integers(1, 150), st.sampled_from([16, 32, 48, 80, 96]), st.integers(0, 2))
def test_the_filter_bank_at_any_size(seed, height, width, channels, margin):
    rng = np.random.default_rng(seed)
    network = twins.random_network([(4, 2, 1, 16), (3, 2, 1, channels), (3, 2, 1, 32), (1, 1, 0, 16)], rng)
    image = rng.integers(0, 256, (height, width), np.uint8)
    contrast = np.pad(twins.local_contrast(image), [(0, -height % 8), (0, -width % 8)], constant_values=64)
    expected = np.pad(twins.network(network, contrast), [(margin, margin), (margin, margin), (0, 0)])
    assert np.array_equal(Filters(network).compute(image, margin), expected)
