"""MobileFaceNet (Chen et al., 2018), read from its ncnn files into torch. Only the layers that it uses are known."""

import io
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_weights

from streamdet.errors import StreamdetError


class Teacher(nn.Module):
    """Takes aligned RGB faces from 0 to 255, (n, 3, 112, 112), and gives embeddings of unit length."""

    def __init__(self, param: Path) -> None:
        super().__init__()
        self.layers = nn.ModuleList()
        self._shortcut_starts: set[int] = set()  # a residual block's first layer
        self._shortcut_ends: set[int] = set()  # and its last
        self._weights = io.BytesIO(param.with_suffix(".bin").read_bytes())
        try:
            for line in param.read_text().splitlines()[2:]:
                kind, _, inputs, _, *words = line.split()
                options = {int(key): float(value) for key, value in (w.split("=") for w in words if "=" in w)}
                self._add(kind, int(inputs), options)
            if self._weights.read(1):
                raise ValueError("weights are left over")
        except (ValueError, KeyError) as error:
            raise StreamdetError(f"{param}: not MobileFaceNet in ncnn's format ({error})") from None
        self.requires_grad_(False).to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, faces: torch.Tensor) -> torch.Tensor:
        values = shortcut = (faces - 127.5) / 128  # the file's first two layers
        for number, layer in enumerate(self.layers):
            shortcut = values if number in self._shortcut_starts else shortcut
            values = layer(values)
            values = values + shortcut if number in self._shortcut_ends else values
        return nn.functional.normalize(values.flatten(1).float())

    def _read(self, count: float) -> torch.Tensor:
        return torch.tensor(np.frombuffer(self._weights.read(4 * int(count)), "<f4", int(count)))

    def _add(self, kind: str, inputs: int, options: dict[int, float]) -> None:
        channels = int(options.get(0, 0))
        if kind in ("Convolution", "ConvolutionDepthWise", "InnerProduct"):
            if kind == "InnerProduct":
                options = {1: 1, 5: options[1], 6: options[2]}
            if self._read(1).item():
                raise ValueError("its weights are not float32")
            side, stride, padding, groups = (int(options.get(*pair)) for pair in ((1, 1), (3, 1), (4, 0), (7, 1)))
            kernel = self._read(options[6]).reshape(channels, -1, side, side)
            layer = nn.Conv2d(kernel.shape[1] * groups, channels, side, stride, padding, groups=groups)
            layer.weight = nn.Parameter(kernel)
            layer.bias = nn.Parameter(self._read(channels) if options[5] else torch.zeros(channels))
            self.layers.append(layer)
        elif kind == "BatchNorm":
            slope, mean, variance, offset = (self._read(channels) for _ in range(4))
            last = self.layers[-1]
            assert isinstance(last, nn.Conv2d)
            fused = fuse_conv_bn_weights(last.weight, last.bias, mean, variance, options.get(1, 0), slope, offset)
            last.weight, last.bias = fused
        elif kind == "PReLU":
            self.layers.append(nn.PReLU(channels))
            self.layers[-1].weight = nn.Parameter(self._read(channels))
        elif kind == "Split":
            self._shortcut_starts.add(len(self.layers))
        elif kind == "BinaryOp" and inputs == 2:
            self._shortcut_ends.add(len(self.layers) - 1)
        elif kind not in ("Input", "BinaryOp"):
            raise ValueError(f"it has a {kind} layer")
