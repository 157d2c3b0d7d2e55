"""The network shape and the training loop that the filter bank and the verifier share."""

import math
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn
from tqdm import tqdm

from streamdet.engine.contrast import GREY
from streamdet_train.nets.muon import Muon
from streamdet_train.recipe import LayerShape

INPUT_SCALE = 1 / 20
"""A network's input is (byte - GREY) times this."""
_SAVE_SECONDS = 60


def stack(layers: list[LayerShape], head_side: int, head_padding: int, outputs: int) -> nn.Sequential:
    """Convolutions, each normalised and rectified, and a linear head."""
    modules: list[nn.Module] = []
    channels = 1
    for side, stride, padding, width in layers:
        modules += [nn.Conv2d(channels, width, side, stride, padding, bias=False), nn.BatchNorm2d(width), nn.ReLU(True)]
        channels = width
    head = nn.Conv2d(channels, outputs, head_side, padding=head_padding)
    nn.init.normal_(head.weight, std=0.01)
    return nn.Sequential(*modules, head).to(memory_format=torch.channels_last)  # type: ignore[call-overload]


@torch.no_grad()
def freeze_idle_taps(network: nn.Sequential, shape: tuple[int, int]) -> None:
    """Hold at zero the weights that only ever meet padding: in bfloat16 their gradients can be anything, even NaN."""
    ones = torch.ones(1, 1, *shape)
    for layer in network:
        if isinstance(layer, nn.Conv2d):
            side, stride, padding = layer.kernel_size[0], layer.stride[0], int(layer.padding[0])
            idle = nn.functional.unfold(ones, side, padding=padding, stride=stride).sum(2).reshape(side, side) == 0
            if idle.any():
                layer.weight.masked_fill_(idle, 0)
                layer.weight.register_hook(partial(torch.masked_fill, mask=idle, value=0))
            ones = nn.functional.max_pool2d(ones, side, stride, padding)


def as_input(images: np.ndarray) -> torch.Tensor:
    """Bytes (n, height, width) as a network takes them."""
    return ((torch.from_numpy(images)[..., None].float() - GREY) * INPUT_SCALE).permute(0, 3, 1, 2)


def forward(network: nn.Module, images: np.ndarray) -> torch.Tensor:
    """Run the network, in bfloat16 where the processor has it."""
    with torch.autocast("cpu", enabled=torch.cpu._is_avx512_bf16_supported()):
        return network(as_input(images)).float()


def train(
    network: nn.Module,
    loss_of_batch: Callable[[np.random.Generator], torch.Tensor],
    *,
    steps: int,
    rate: float,
    seed: int,
    checkpoint: Path,
    cool_down: bool = True,
    memory: dict[str, np.ndarray] | None = None,
) -> None:
    """Take `steps` steps, going on from `checkpoint` if it exists.

    `memory` holds arrays that `loss_of_batch` updates; they are saved and restored in place with the weights.
    """
    *kernels, head = (p for p in network.parameters() if p.ndim > 1)
    optimisers = [
        Muon(kernels),
        torch.optim.AdamW([head, *(p for p in network.parameters() if p.ndim == 1)], weight_decay=0, fused=True),
    ]
    remembered = {name: torch.from_numpy(array) for name, array in (memory or {}).items()}
    done = 0
    if checkpoint.exists():
        state = torch.load(checkpoint)
        network.load_state_dict(state["network"])
        for optimiser, own in zip(optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(own)
        for name, tensor in remembered.items():
            tensor.copy_(state["memory"][name])
        done = state["step"]

    network.train()
    saved, recent = time.monotonic(), None
    progress = tqdm(range(done, steps), checkpoint.stem, steps, initial=done, mininterval=10)
    for step in progress:
        left = min((1 - step / steps) / 0.8, 1) if cool_down else 1
        loss = loss_of_batch(np.random.default_rng([seed, step]))
        network.zero_grad()
        loss.backward()
        for optimiser, share in zip(optimisers, (1, 0.3), strict=True):
            optimiser.param_groups[0]["lr"] = share * rate * min((step + 1) / 200, left)
            optimiser.step()
        if not math.isfinite(loss.item()):
            raise FloatingPointError(f"the loss is {loss.item()} at step {step}")
        recent = loss.item() if recent is None else recent + (loss.item() - recent) / 300
        progress.set_postfix(loss=f"{recent:.4f}", refresh=False)
        if step + 1 == steps or time.monotonic() > saved + _SAVE_SECONDS:
            state = {"network": network.state_dict(), "optimisers": [each.state_dict() for each in optimisers]}
            torch.save(state | {"memory": remembered, "step": step + 1}, checkpoint.with_suffix(".partial"))
            checkpoint.with_suffix(".partial").replace(checkpoint)
            saved = time.monotonic()
    network.eval()
