"""From a trained network to its 8-bit form."""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_weights

from streamdet.engine.contrast import GREY
from streamdet.engine.network import MAX_CHAINED, Network, chained_weight
from streamdet.engine.simd import CHAIN
from streamdet_train.nets.loop import INPUT_SCALE

_RANGE = 0.9999  # the quantile of a channel's values that becomes 127


class Activations(NamedTuple):
    """A layer's outputs on sample inputs, and for each channel what a step of its byte stands for."""

    values: torch.Tensor
    unit: np.ndarray


@torch.no_grad()
def quantise(body: nn.Module, values: torch.Tensor, unit: np.ndarray | None = None) -> tuple[Network, Activations]:
    """The layers that `convolutions` made, with each channel's range measured on sample `values`.

    Those are as `as_input` gives them or, with their `unit`, the Activations of earlier layers.
    """
    modules = list(body.eval().children())
    zero, unit = (GREY, np.array([INPUT_SCALE])) if unit is None else (0, unit)  # a value is (byte - zero) × unit
    layers, weights, biases, shifts = [], [], [], []
    for convolution, norm in zip(modules[::3], modules[1::3], strict=True):
        assert isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
        assert norm.running_mean is not None and norm.running_var is not None
        values = norm(convolution(values)).relu()
        fused = fuse_conv_bn_weights(
            convolution.weight, None, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
        )
        kernel, bias = fused[0].double().cpu().numpy() * unit[:, None, None], fused[1].double().cpu().numpy()
        each_channel = values.transpose(0, 1).flatten(1)
        top = each_channel.topk(int(each_channel.shape[1] * (1 - _RANGE)) + 1).values[:, -1].double().cpu().numpy()
        unit = np.maximum(top, 0.05 * top.mean() + 1e-6) / 127
        channels, _, side, _ = kernel.shape
        kernel = kernel.transpose(0, 2, 3, 1).reshape(channels, side, -1, 4).transpose(1, 2, 0, 3)
        # The shift is as large as it can be with every weight in a byte, and every chain in 16 bits once rounded.
        fullness = np.maximum(np.abs(kernel).max((0, 1, 3)) / 127, chained_weight(kernel) / (MAX_CHAINED - CHAIN))
        fullness = np.maximum(fullness, 1e-14)
        shift = np.round(np.log2(unit / fullness) + 0.1).clip(0, 16)
        unit = np.maximum(unit, fullness * 2**shift)  # giving up some of the range buys the weights a bit
        gain = 2**shift / unit
        rounded = np.rint(kernel * gain[:, None]).clip(-127, 127)
        biases.append(np.rint(bias * gain - zero * rounded.sum((0, 1, 3)) + 2**shift / 2).clip(-(2**30), 2**30))
        weights.append(rounded.ravel())
        shifts.append(shift)
        layers.append((side, convolution.stride[0], convolution.padding[0], channels))
        zero = 0
    quantised = Network(
        np.array(layers, np.int64),
        np.concatenate(weights).astype(np.int8),
        np.concatenate(biases).astype(np.int32),
        np.concatenate(shifts).astype(np.int32),
    )
    return quantised, Activations(values, unit)


@torch.no_grad()
def quantise_head(head: nn.Module, unit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A linear head's weights (outputs, window's bytes) and biases, for bytes of this `unit`."""
    assert isinstance(head, nn.Conv2d) and head.bias is not None
    weights = (head.weight.double().cpu().numpy() * unit[:, None, None]).transpose(0, 2, 3, 1)
    return weights.reshape(len(weights), -1), head.bias.double().cpu().numpy()
