"""From a trained network to its 8-bit form."""

import numpy as np
import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_weights

from streamdet.engine.contrast import GREY
from streamdet.engine.forms import CHAIN
from streamdet.engine.network import MOST_CHAINED, Network, chained_weight
from streamdet_train.nets.loop import INPUT_SCALE, as_input


@torch.no_grad()
def quantise(network: nn.Sequential, samples: np.ndarray) -> tuple[Network, np.ndarray, np.ndarray]:
    """The layers before the head, and the head's weights and biases for the bytes that those layers give.

    Each channel's range is measured on `samples`, which are inputs as bytes.
    """
    *body, head = network.eval()
    values = as_input(samples)
    unit, zero = np.array([INPUT_SCALE]), GREY  # an input's true value is (byte - zero) × unit
    layers, weights, biases, shifts = [], [], [], []
    for convolution, norm in zip(body[::3], body[1::3], strict=True):
        assert isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
        assert norm.running_mean is not None and norm.running_var is not None
        values = norm(convolution(values)).relu()
        fused = fuse_conv_bn_weights(
            convolution.weight, None, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
        )
        kernel, bias = fused[0].double().numpy() * unit[:, None, None], fused[1].double().numpy()
        top = np.quantile(values.transpose(0, 1).flatten(1).numpy(), 0.9999, axis=1)
        unit = np.maximum(top, 0.05 * top.mean() + 1e-6) / 127
        channels, _, side, _ = kernel.shape
        kernel = kernel.transpose(0, 2, 3, 1).reshape(channels, side, -1, 4).transpose(1, 2, 0, 3)
        # The shift is as large as it can be with every weight in a byte, and every chain in 16 bits once rounded.
        fullness = np.maximum(np.abs(kernel).max((0, 1, 3)) / 127, chained_weight(kernel) / (MOST_CHAINED - CHAIN))
        shift = np.floor(np.log2(unit / np.maximum(fullness, 1e-14))).clip(0, 16)
        gain = 2**shift / unit
        rounded = np.rint(kernel * gain[:, None]).clip(-127, 127)
        biases.append(np.rint(bias * gain - zero * rounded.sum((0, 1, 3)) + 2**shift / 2).clip(-(2**30), 2**30))
        weights.append(rounded.ravel())
        shifts.append(shift)
        layers.append((side, convolution.stride[0], convolution.padding[0], channels))
        zero = 0
    assert isinstance(head, nn.Conv2d) and head.bias is not None
    head_weights = (
        (head.weight.double().numpy() * unit[:, None, None]).transpose(0, 2, 3, 1).reshape(len(head.bias), -1)
    )
    quantised = Network(
        np.array(layers, np.int64),
        np.concatenate(weights).astype(np.int8),
        np.concatenate(biases).astype(np.int32),
        np.concatenate(shifts).astype(np.int32),
    )
    return quantised, head_weights, head.bias.double().numpy()
