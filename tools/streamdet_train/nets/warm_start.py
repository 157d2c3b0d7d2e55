"""Starting a network from the 8-bit weights of another, which may be shallower or narrower (as in Net2Net)."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from streamdet.engine.contrast import GREY
from streamdet.engine.network import CHANNELS, PADDING, STRIDE, Network
from streamdet.errors import StreamdetError
from streamdet_train.nets.export import Activations
from streamdet_train.nets.loop import INPUT_SCALE

_RMS = 0.12  # of inherited weights. Under a batch norm it only sets how fast they change; trained ones are of this size


@torch.no_grad()
def inherit(body: nn.Module, parent: Network, values: torch.Tensor, unit: np.ndarray | None = None) -> Activations:
    """Make the layers that `convolutions` made compute what `parent` does. The other arguments are as for `quantise`.

    Layers pair up in order, by stride and padding. A new layer starts as the identity, and a new channel is not read.
    """
    modules, inherited = list(body.eval().children()), _layers(parent)
    zero, unit = (GREY, np.full(values.shape[1], INPUT_SCALE)) if unit is None else (0, unit)
    for convolution, norm in zip(modules[::3], modules[1::3], strict=True):
        assert isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
        assert norm.running_mean is not None and norm.running_var is not None
        shape, side = (convolution.stride[0], convolution.padding[0]), convolution.kernel_size[0]
        if inherited and shape == inherited[0][0]:
            _, kernel, bias = inherited.pop(0)
        else:
            kernel = functional.pad(torch.eye(len(unit))[..., None, None], [side // 2] * 4)
            bias = torch.zeros(len(unit))
        (count, inputs), weights = kernel.shape[:2], convolution.weight
        if inputs != len(unit) or count > len(weights):
            raise StreamdetError("`start`: its networks are wider than the recipe's, or differ from them in colour")
        bias = (bias + zero * kernel.sum((1, 2, 3))).to(weights)
        kernel = functional.adaptive_avg_pool2d(kernel, side) * (kernel.shape[2] / side) ** 2
        kernel = (kernel / torch.from_numpy(unit)[:, None, None]).to(weights)
        gain = _RMS / kernel.square().mean((1, 2, 3)).sqrt().clamp(min=1e-9)
        weights[:count] = functional.pad(kernel * gain[:, None, None, None], [0, 0, 0, 0, 0, weights.shape[1] - inputs])
        sums = convolution(values)
        variance, mean = torch.var_mean(sums, (0, 2, 3))
        norm.running_var.copy_(variance)
        norm.running_mean.copy_(mean)
        spread = (variance + norm.eps).sqrt()[:count]
        norm.bias[:count] = ((mean[:count] + gain * bias) / spread).clamp(-8, 8)
        values, unit, zero = norm(sums).relu(), (gain / spread).cpu().numpy(), 0
    if inherited:
        raise StreamdetError("`start`: its networks have layers that the recipe's lack")
    return Activations(values, unit)


def _layers(network: Network) -> list[tuple[tuple[int, int], torch.Tensor, torch.Tensor]]:
    """Each layer's stride and padding, and the kernel and bias that lead from its input's bytes to its output's."""
    layers, inputs, weights = [], network.inputs, network.weights
    ends = np.cumsum(network.layers[:, CHANNELS])[:-1]
    for layer, biases, shifts in zip(
        network.layers.tolist(), np.split(network.biases, ends), np.split(network.shifts, ends), strict=True
    ):
        side, channels, gains = layer[0], layer[CHANNELS], 0.5**shifts
        own, weights = np.split(weights, [side * side * inputs * channels])
        kernel = own.reshape(side, -1, channels, 4).transpose(2, 0, 1, 3).reshape(channels, side, side, inputs)
        kernel = kernel.transpose(0, 3, 1, 2) * gains[:, None, None, None]
        layers.append(
            ((layer[STRIDE], layer[PADDING]), torch.from_numpy(kernel), torch.from_numpy(biases * gains - 0.5))
        )
        inputs = channels
    return layers
