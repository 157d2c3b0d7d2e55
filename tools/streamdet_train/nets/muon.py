"""The Muon optimiser (Jordan et al., 2024), in float32.

torch's own works in bfloat16, and on a processor without it that takes longer than all the rest of a training step.
"""

import math

import torch

_MOMENTUM, _DECAY = 0.95, 0.03
_ROUNDS, _POLYNOMIAL = 5, (3.4445, -4.7750, 2.0315)


class Muon(torch.optim.Optimizer):
    """Moves each channels-last kernel along its momentum, made orthogonal and scaled to the size of an Adam step."""

    def __init__(self, kernels: list[torch.Tensor]) -> None:
        super().__init__(kernels, {"lr": 0.0})
        for kernel in kernels:
            self.state[kernel]["momentum"] = kernel.new_zeros(len(kernel), kernel[0].numel())

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        """Take one step."""
        (group,) = self.param_groups
        for kernel in group["params"]:
            matrix, gradient = (each.permute(0, 2, 3, 1).view(len(kernel), -1) for each in (kernel, kernel.grad))
            momentum = self.state[kernel]["momentum"]
            direction = _orthogonal(gradient.lerp(momentum.lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM))
            matrix.mul_(1 - group["lr"] * _DECAY)
            matrix.sub_(direction * (group["lr"] * 0.2 * math.sqrt(max(matrix.shape))))


def _orthogonal(matrix: torch.Tensor) -> torch.Tensor:
    """The matrix with every singular value brought near 1, by the Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix, (linear, cubic, quintic) = matrix / matrix.norm().clamp(min=1e-7), _POLYNOMIAL
    for _ in range(_ROUNDS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix
