"""New faces for the teacher to label, and poorer views of them for the student.

All of it runs on the training device, with fixed shapes. Pictures are float RGB from 0 to 255, (n, 3, side, side).
"""

import torch
from torch import Tensor
from torch.nn import functional

from streamdet.identity.align import SIZE
from streamdet.identity.model import WINDOW


def invent(first: Tensor, second: Tensor, blended: float) -> Tensor:
    """New people: a `blended` share take some parts from `second`, and all are slightly reshaped and recoloured."""
    share = (_uniform(first, 0.1, 0.6) + 0.35 * _field(first, 1, 4)).clamp(0, 1) * _sometimes(first, blended)
    faces = first.lerp(second.flip(3), share)
    bend = 0.03 * _uniform(faces, 0, 1) * _field(faces, 2, 6)
    x, y = _coordinates(faces, SIZE)
    faces = _sample(faces, x * (1 + 0.025 * _normal(faces)) + bend[:, :1], y + bend[:, 1:])
    return _toned(faces, 0.12, 0.04).clamp(0, 255)


def view(faces: Tensor, side: int) -> Tensor:
    """The student's window, mirrored or not, with the faults of landmarks, light and video."""
    x, y = _coordinates(faces, side)
    error = _uniform(faces, 0.2, 1.3)
    scale, turn = (WINDOW.side / SIZE * (one + 0.04 * error * _normal(faces)) for one in (1, 0))
    across, down = (
        (2 * edge + WINDOW.side) / SIZE - 1 + 0.03 * error * _normal(faces) for edge in (WINDOW.left, WINDOW.top)
    )
    mirror = 1 - 2 * _sometimes(faces, 0.5)
    views = _sample(faces, mirror * (scale * x - turn * y + across), turn * x + scale * y + down)

    light = (0.3 * _uniform(views, -0.7, 1).clamp(min=0) * _field(views, 1, 3)).exp()
    views = _toned(views * light * _uniform(views, 0.6, 1.15), 0.15, 0.05)
    grey = 0.299 * views[:, :1] + 0.587 * views[:, 1:2] + 0.114 * views[:, 2:]
    views = grey + (views - grey) * _uniform(views, 0.6, 1.3) * _sometimes(views, 0.88)
    hidden = (4 * _field(views, 1, 4) - 4).clamp(0, 1) * _sometimes(views, 0.1)
    views = views.lerp(views.roll(1, 0).transpose(2, 3), hidden)
    for shrunk, probability in ((5 * side // 8, 0.25), (3 * side // 8, 0.1)):
        blurred = _resized(_resized(views, shrunk), side)
        views = views.lerp(blurred, _sometimes(views, probability) * _uniform(views, 0.6, 1))
    return (views + torch.randn_like(grey) * _uniform(views, -8, 5).clamp(min=0)).clamp(0, 255)


def _toned(pictures: Tensor, gamma: float, tint: float) -> Tensor:
    """With the logs of gamma and of each channel's gain drawn at these standard deviations."""
    return 255 * (pictures / 255) ** (gamma * _normal(pictures)).exp() * (tint * _normal(pictures, 3)).exp()


def _coordinates(like: Tensor, side: int) -> tuple[Tensor, Tensor]:
    """x and y of each pixel."""
    line = _centres(like, side)
    return line.expand(side, side), line[:, None].expand(side, side)


def _centres(like: Tensor, side: int) -> Tensor:
    """Of a row's pixels, where the picture spans -1 to 1."""
    return (2 * torch.arange(side, device=like.device) + 1) / side - 1


def _sample(pictures: Tensor, x: Tensor, y: Tensor) -> Tensor:
    grid = torch.stack([x[:, 0], y[:, 0]], 3)
    return functional.grid_sample(pictures, grid, padding_mode="border", align_corners=False)


def _resized(pictures: Tensor, side: int) -> Tensor:
    """Bilinear, by two products, since torch's own GPU kernel takes a batch one picture at a time."""
    distances = _centres(pictures, side)[:, None] - _centres(pictures, pictures.shape[3])
    weights = functional.normalize((1 - distances.abs() * min(side, pictures.shape[3]) / 2).clamp(min=0), 1)
    return weights @ (pictures @ weights.T)


def _field(like: Tensor, channels: int, knots: int) -> Tensor:
    """Smooth noise for each picture, which is standard normal at knots × knots places."""
    return _resized(torch.randn(len(like), channels, knots, knots, device=like.device), like.shape[3])


def _normal(like: Tensor, channels: int = 1) -> Tensor:
    return torch.randn(len(like), channels, 1, 1, device=like.device)


def _uniform(like: Tensor, low: float, high: float) -> Tensor:
    return low + (high - low) * torch.rand(len(like), 1, 1, 1, device=like.device)


def _sometimes(like: Tensor, probability: float) -> Tensor:
    return (_uniform(like, 0, 1) < probability).float()
