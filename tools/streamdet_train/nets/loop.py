"""The network shape and the training loop that all our networks share. It uses a GPU if there is one."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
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
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
_SAVE_SECONDS = 60
_EAGER_STEPS = 3  # before a CUDA graph is recorded

Batch = Sequence[np.ndarray]
Step = Callable[..., tuple[torch.Tensor, torch.Tensor]]


def convolutions(layers: list[LayerShape], inputs: int) -> list[nn.Module]:
    """Each layer as a convolution, a batch norm and a ReLU."""
    modules: list[nn.Module] = []
    for side, stride, padding, width in layers:
        modules += [nn.Conv2d(inputs, width, side, stride, padding, bias=False), nn.BatchNorm2d(width), nn.ReLU(True)]
        inputs = width
    return modules


def stack(layers: list[LayerShape], inputs: int, outputs: int, head_side: int = 1) -> nn.Sequential:
    """Those layers on `inputs` bytes a pixel, and a linear head that keeps the map's size."""
    head = nn.Conv2d(layers[-1][3] if layers else inputs, outputs, head_side, padding=head_side // 2)
    nn.init.normal_(head.weight, std=0.01)
    return nn.Sequential(*convolutions(layers, inputs), head).to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]


@torch.no_grad()
def freeze_idle_taps(network: nn.Sequential, shape: tuple[int, int]) -> None:
    """Hold at zero the weights that only ever meet padding: in bfloat16 their gradients can be anything, even NaN."""
    ones = torch.ones(1, 1, *shape, device=DEVICE)
    for layer in network:
        if isinstance(layer, nn.Conv2d):
            side, stride, padding = layer.kernel_size[0], layer.stride[0], int(layer.padding[0])
            idle = nn.functional.unfold(ones, side, padding=padding, stride=stride).sum(2).reshape(side, side) == 0
            if idle.any():
                layer.weight.masked_fill_(idle, 0)
                layer.weight.register_hook(partial(torch.masked_fill, mask=idle, value=0))
            ones = nn.functional.max_pool2d(ones, side, stride, padding)


def as_input(images: np.ndarray | torch.Tensor) -> torch.Tensor:
    """Bytes (n, height, width, inputs) as a network takes them."""
    return ((torch.as_tensor(images, device=DEVICE).float() - GREY) * INPUT_SCALE).permute(0, 3, 1, 2)


def low_precision() -> torch.autocast:
    """The context in which networks run in bfloat16, where the device has it."""
    has_it = DEVICE.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=has_it, cache_enabled=False)


def train(
    network: nn.Module,
    draw: Callable[[np.random.Generator], Batch],
    loss_of: Step,
    *,
    steps: int,
    rate: float,
    seed: int,
    checkpoint: Path,
    note: Callable[[Batch, np.ndarray], None] | None = None,
    memory: dict[str, np.ndarray] | None = None,
) -> None:
    """Take `steps` steps, going on from `checkpoint` if it exists.

    `draw` makes a batch, always of the same shapes, and may run in several threads. `loss_of` takes its arrays as
    tensors, and gives the loss and a tensor for `note`. On a GPU it is recorded once and replayed, so it must not
    branch on values, index by masks, or make tensors from Python's numbers.
    `memory` holds arrays that `note` updates; they are saved and restored in place with the weights.
    """
    kernels = [m.weight for m in network.modules() if isinstance(m, nn.Conv2d) and m.bias is None]
    others = [p for p in network.parameters() if not any(p is kernel for kernel in kernels)]
    on_gpu = DEVICE.type == "cuda"
    optimisers = [Muon(kernels), torch.optim.AdamW(others, weight_decay=0, fused=True, capturable=on_gpu)]
    remembered, done = {name: torch.from_numpy(array) for name, array in (memory or {}).items()}, 0
    if checkpoint.exists():
        state = torch.load(checkpoint, DEVICE)
        network.load_state_dict(state["network"])
        for optimiser, own in zip(optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(own)
        for name, tensor in remembered.items():
            tensor.copy_(state["memory"][name])
        done = state["step"]
    rates = [torch.zeros((), device=DEVICE) for _ in optimisers]
    for optimiser, own_rate in zip(optimisers, rates, strict=True):
        optimiser.param_groups[0]["lr"] = own_rate

    def learn(*tensors: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        network.zero_grad()
        loss, feedback = loss_of(*tensors)
        loss.backward()
        for optimiser in optimisers:
            optimiser.step()
        return loss.detach(), feedback.detach()

    network.train()
    take_step, saved, recent = _Recorded(learn) if on_gpu else learn, time.monotonic(), 0.0
    batches = _ahead(lambda step: draw(np.random.default_rng([seed, step])), range(done, steps), on_gpu)
    progress = tqdm(batches, checkpoint.stem, steps, initial=done, mininterval=10)
    for step, batch in enumerate(progress, done):
        for own_rate, share in zip(rates, (1, 0.3), strict=True):
            own_rate.fill_(share * rate * min((step + 1) / 200, (1 - step / steps) / 0.8, 1))
        loss, feedback = take_step(*map(torch.from_numpy, batch))
        if not math.isfinite(value := loss.item()):
            raise FloatingPointError(f"the loss is {value} at step {step}")
        if note:
            note(batch, feedback.cpu().numpy())
        recent += (value - recent) / min(step - done + 1, 300)
        progress.set_postfix(loss=f"{recent:.4f}", refresh=False)
        if step + 1 == steps or time.monotonic() > saved + _SAVE_SECONDS:
            state = {"network": network.state_dict(), "optimisers": [each.state_dict() for each in optimisers]}
            torch.save(state | {"memory": remembered, "step": step + 1}, checkpoint.with_suffix(".partial"))
            checkpoint.with_suffix(".partial").replace(checkpoint)
            saved = time.monotonic()
    network.eval()


def _ahead(draw: Callable[[int], Batch], steps: range, threaded: bool) -> Iterator[Batch]:
    """Each step's batch. With `threaded`, they are drawn ahead, on as many threads as torch may use."""
    if not threaded:
        yield from map(draw, steps)
        return
    threads = torch.get_num_threads()
    with ThreadPoolExecutor(threads) as pool:
        coming = deque(pool.submit(draw, step) for step in steps[: 2 * threads])
        for step in steps[2 * threads :]:
            coming.append(pool.submit(draw, step))
            yield coming.popleft().result()
        yield from (future.result() for future in coming)


class _Recorded:
    """A step that becomes a CUDA graph. Launching the kernels of so small a network takes longer than running them."""

    def __init__(self, step: Step) -> None:
        torch.backends.cudnn.benchmark = True
        torch.set_float32_matmul_precision("high")
        self._step, self._graph, self._calls = step, torch.cuda.CUDAGraph(), 0
        self._stream, self._inputs = torch.cuda.Stream(), list[torch.Tensor]()

    def __call__(self, *tensors: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        self._inputs = self._inputs or [torch.empty_like(tensor, device=DEVICE) for tensor in tensors]
        for target, tensor in zip(self._inputs, tensors, strict=True):
            target.copy_(tensor)
        self._calls += 1
        if self._calls <= _EAGER_STEPS:
            torch.cuda.synchronize()
            with torch.cuda.stream(self._stream):
                results = self._step(*self._inputs)
            torch.cuda.synchronize()
            return results
        if self._calls == _EAGER_STEPS + 1:
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._results = self._step(*self._inputs)
        self._graph.replay()
        return self._results
