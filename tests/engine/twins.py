"""The engine's kernels again, in plain NumPy, and random parts to run both on."""

import numpy as np
import scipy.ndimage
from numpy.lib.stride_tricks import sliding_window_view

from streamdet.engine.network import Network
from streamdet.engine.nodes import ADDITIVE
from streamdet.engine.tree import AFTER, CLASSIFIER, COLUMN, ROW


def random_network(layers, rng, inputs=1):
    layers = np.array(layers, np.int64)
    sides, channels = layers[:, 0], layers[:, 3]
    taps = sides**2 * np.r_[inputs, channels[:-1]]
    shifts = np.repeat(np.log2(taps) // 2 + 4, channels) + rng.integers(0, 2, channels.sum())
    weights = rng.integers(-32, 33, (taps * channels).sum()).astype(np.int8)
    if sides[0] * inputs % 16:  # such a layer is not chained
        weights[: taps[0] * channels[0]] *= 3
    return Network(layers, weights, rng.integers(-3000, 9000, channels.sum()).astype(np.int32), shifts.astype(np.int32))


def network(net, image, fill=64):
    """`image` is (height, width) or (height, width, bytes), without padding."""
    cells, weight, channel = np.atleast_3d(image).astype(np.int64), 0, 0
    for side, stride, padding, channels in net.layers:
        size = side * side * cells.shape[2] * channels
        filters = net.weights[weight : weight + size].reshape(-1, channels, 4).transpose(0, 2, 1).reshape(-1, channels)
        padded = np.pad(cells, [(padding, padding), (padding, padding), (0, 0)], constant_values=fill)
        windows = sliding_window_view(padded, (side, side, cells.shape[2]))[::stride, ::stride]
        sums = windows.reshape(*windows.shape[:2], -1) @ filters.astype(np.int64) + net.biases[channel:][:channels]
        cells = (sums >> net.shifts[channel:][:channels]).clip(0, 127)
        fill, weight, channel = 0, weight + size, channel + channels
    return cells


def local_contrast(image):
    excess = 25 * image.astype(int) - sliding_window_view(np.pad(image, 2, "edge"), (5, 5)).sum((2, 3), dtype=int)
    return np.floor(64.5 + np.sign(excess) * np.sqrt(np.abs(excess)).clip(0, 63))


def colour(contrast, luma, chroma):
    """For even sides."""
    brightness = luma.reshape(len(luma) // 2, 2, -1, 2).mean((1, 3))
    tints = np.floor((64.5 + (chroma - 128.0) * 170 / (brightness + 24)).clip(0, 127))
    return np.dstack([contrast, *tints.repeat(2, 1).repeat(2, 2), luma // 2])


def standardise(crop):
    top, left = np.array(crop.shape) // 5
    middle = crop[top:-top, left:-left]
    return np.floor((64.5 + (crop - middle.mean()) * 20 / np.sqrt(middle.var() + 9)).clip(0, 127))


def crop(luma, x, y, steps, shape):
    def matrix(centre, step, count, length):
        places = centre + (np.arange(count)[:, None] + [0.25, 0.75] - count / 2) * step - 0.5
        return (1 - np.abs(places.clip(0, length - 1)[..., None] - np.arange(length))).clip(0).mean(1)

    return matrix(y, steps[1], shape[0], luma.shape[0]) @ luma @ matrix(x, steps[0], shape[1], luma.shape[1]).T


def gradients(image, cell, orientations, signed, soft):
    """By angles, where the kernel uses none."""
    values = image.astype(float)
    across = np.pad(values[:, 2:] - values[:, :-2], [(0, 0), (1, 1)])
    edged = np.pad(values, [(1, 1), (0, 0)], "edge")
    down, step = edged[2:] - edged[:-2], np.pi / orientations
    away = np.abs(
        (np.arctan2(down, across)[..., None] - np.arange(2 * orientations) * step + np.pi) % (2 * np.pi) - np.pi
    )
    parts = np.hypot(across, down)[..., None] * np.sin((step - away).clip(0)) / np.sin(step)
    parts = parts if signed else parts[..., :orientations] + parts[..., orientations:]
    parts = np.pad(parts, [(0, -image.shape[0] % 16), (0, -image.shape[1] % 16), (0, 0)])
    sums = parts.reshape(len(parts) // cell, cell, -1, cell, parts.shape[2]).sum((1, 3))
    around = sliding_window_view(np.pad(sums.sum(2), 1, "edge"), (3, 3)).mean((2, 3))
    for axis in (0, 1) if soft else ():
        sums = scipy.ndimage.convolve1d(sums, [1 / 8, 3 / 4, 1 / 8], axis, mode="nearest")
    return np.floor((110 * np.sqrt(sums / (around[..., None] + 4 * cell**2))).clip(0, 127))


def score(classifiers, number, window):
    (kind, first, count), (width, bias, _) = classifiers.table[number], classifiers.numbers[number]
    vectors = classifiers.vectors[first : first + count, : window.size].astype(float)
    gains, constants = classifiers.terms[first : first + count].T
    if kind == ADDITIVE:
        return bias + gains @ ((window.ravel() - constants[:, None]).clip(0, width) * vectors).sum(1)
    return bias + gains @ np.exp(-width * np.square(window.ravel() - vectors).sum(1))


def leaves(tree, cells, top, left, node=0):
    """The (node, score) of each leaf with a complete chain of yeses, in the block whose first cell is given."""
    number, row, column, after = tree.nodes[node, [CLASSIFIER, ROW, COLUMN, AFTER]]
    value = score(tree.classifiers, number, cells[top + row :, left + column :][: tree.window[0], : tree.window[1]])
    if value < tree.classifiers.numbers[number, 2]:
        return []
    found, child = [(node, value)] if after == node + 1 else [], node + 1
    while child < after:
        found, child = found + leaves(tree, cells, top, left, child), tree.nodes[child, AFTER]
    return found
