"""All that rests on the vector operations equals plain NumPy. test_simd.py runs this file in every other backend."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdet.engine.checks import DamagedModelError
from streamdet.engine.features.backbone import Backbone
from streamdet.engine.gate import Gate
from streamdet.engine.network import Network
from streamdet.engine.scratch import scratch
from streamdet_train.tree.nodes import additive_node, gaussian_node, linear_head, pack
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
        return Backbone(Network(np.array([(4, 4, 0, 16), (1, 1, 0, 16)]), weights, biases, np.zeros(32, np.int32)))

    assert (bank(258).compute(np.zeros((8, 8), np.uint8), 0) == 50).all()
    with pytest.raises(DamagedModelError, match="too large"):
        bank(259)


@given(SEEDS, st.integers(1, 90), st.integers(1, 150), st.sampled_from([16, 32, 48, 80, 96]), st.integers(0, 2))
def test_a_grey_backbone_at_any_size(seed, height, width, channels, margin):
    rng = np.random.default_rng(seed)
    network = twins.random_network([(4, 2, 1, 16), (3, 2, 1, channels), (3, 2, 1, 32), (1, 1, 0, 16)], rng)
    image = rng.integers(0, 256, (height, width), np.uint8)
    contrast = np.pad(twins.local_contrast(image), [(0, -height % 8), (0, -width % 8)], constant_values=64)
    expected = np.pad(twins.network(network, contrast), [(margin, margin), (margin, margin), (0, 0)])
    assert np.array_equal(Backbone(network).compute(image, margin), expected)


@given(SEEDS, st.integers(1, 60), st.integers(1, 90), st.integers(-1, 1))
def test_a_colour_backbone_at_any_size(seed, height, width, excess):
    rng = np.random.default_rng(seed)
    network = twins.random_network([(3, 2, 1, 16), (3, 2, 1, 32), (3, 2, 1, 32)], rng, 4)
    image = rng.integers(0, 256, (height, width), np.uint8)
    chroma = np.full((2, max(height // 2 + excess, 1), max(width // 2 + excess, 1)), 128, np.uint8)
    pixels = np.dstack([twins.local_contrast(image), np.full((height, width, 2), 64), image // 2])
    expected = twins.network(network, np.pad(pixels, [(0, -height % 8), (0, -width % 8), (0, 0)], constant_values=64))
    assert np.array_equal(Backbone(network).compute(image, 0, chroma), expected)
    assert np.array_equal(Backbone(network).compute(image, 0), expected)


@given(SEEDS, st.integers(1, 25), st.integers(1, 25), st.floats(0, 1))
def test_gated_layers_give_what_dense_ones_do_where_the_root_passes(seed, rows, columns, quantile):
    rng = np.random.default_rng(seed)
    network = twins.random_network([(3, 1, 1, 48), (1, 1, 0, 16), (3, 1, 1, 32), (1, 1, 0, 16)], rng, 16)
    root, cells = linear_head(rng.normal(size=(3, 48)), np.zeros(3)), scratch("test", rows + 2, columns + 2, 16)
    cells[:] = np.pad(rng.integers(0, 128, (rows, columns, 16)), [(1, 1), (1, 1), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(cells, (3, 3, 16)).reshape(rows, columns, -1)
    scores = windows @ (root.weights[:, :48] * root.scales[:, :1]).ravel()
    threshold, active = np.quantile(scores, quantile) - 1e-6, rng.random((rows, columns)) < 0.8
    expected = active & (scores >= threshold)
    refined = Gate(root, network).refine(cells, active, threshold)[1:-1, 1:-1]
    assert np.array_equal(active, expected)
    assert np.array_equal(refined[active], twins.network(network, cells[1:-1, 1:-1], 0)[active])
