"""New faces for the teacher to label, and poorer views of them for the student.

All of it runs on the training device, with fixed shapes. Pictures are float RGB from 0 to 255, (n, 3, side, side).
"""

import torch
from torch import Tensor
from torch.nn import functional

from streamdet.identity.align import SIZE
from streamdet.identity.model import WINDOW


def invent(first: Tensor, second: Tensor, blended: float) -> tuple[Tensor, Tensor]:
    """New people, and the share (n, 1) of each that is from `second`, which a `blended` share take some parts from.

    All are slightly reshaped and recoloured, and half are mirrored.
    """
    share = (_uniform(first, 0.2, 0.6) + 0.4 * _field(first, 1, 4)).clamp(0, 1) * _sometimes(first, blended)
    faces = first.lerp(second, share)
    bend = 0.03 * _uniform(faces, 0, 1) * _field(faces, 2, 6)
    x, y = _coordinates(faces, SIZE)
    width = (1 + 0.025 * _normal(faces)) * (1 - 2 * _sometimes(faces, 0.5))
    faces = _sample(faces, x * width + bend[:, :1], y + bend[:, 1:])
    return _toned(faces, 0.12, 0.04).clamp(0, 255), share.mean((2, 3))


def turned(faces: Tensor, maps: Tensor) -> Tensor:
    """The faces turned aside by `maps`, as turning.py makes them, in front of something else."""
    return _ground(faces).lerp(_sample(faces, maps[:, :1], maps[:, 1:2]), maps[:, 2:])


def view(faces: Tensor, side: int) -> Tensor:
    """The student's window, mirrored or not, with the faults of landmarks, light and video."""
    x, y = _coordinates(faces, side)
    error = _uniform(faces, 0.2, 1.3) * (1 + 1.5 * _sometimes(faces, 0.2))
    scale, turn = (WINDOW.side / SIZE * (one + 0.04 * error * _normal(faces)) for one in (1, 0))
    across, down = (
        (2 * edge + WINDOW.side) / SIZE - 1 + 0.03 * error * _normal(faces) for edge in (WINDOW.left, WINDOW.top)
    )
    mirror = 1 - 2 * _sometimes(faces, 0.5)
    views = _sample(faces, mirror * (scale * x - turn * y + across), turn * x + scale * y + down)

    views = views.lerp(_ground(views), _beyond_edges(views) * _sometimes(views, 0.25))
    light = (0.3 * _uniform(views, -0.7, 1).clamp(min=0) * _field(views, 1, 3)).exp()
    views = _toned(views * light * _uniform(views, 0.6, 1.15), 0.15, 0.05)
    grey = 0.299 * views[:, :1] + 0.587 * views[:, 1:2] + 0.114 * views[:, 2:]
    views = grey + (views - grey) * _uniform(views, 0.6, 1.3) * _sometimes(views, 0.88)
    hidden = (4 * _field(views, 1, 4) - 4).clamp(0, 1) * _sometimes(views, 0.1)
    views = views.lerp(views.roll(1, 0).transpose(2, 3), hidden)
    for shrunk, probability in ((5 * side // 8, 0.25), (3 * side // 8, 0.1)):
        blurred = _resized(_resized(views, shrunk), side)
        views = views.lerp(blurred, _sometimes(views, probability) * _uniform(views, 0.6, 1))
    views = views + torch.randn_like(grey) * _uniform(views, -8, 5).clamp(min=0)
    return views.lerp(_compressed(views), _sometimes(views, 0.25)).clamp(0, 255)


def _ground(like: Tensor) -> Tensor:
    """Smooth colours, as of something out of focus."""
    colour = _uniform(like, 0, 60) * _field(like, 3, 2)
    return (_uniform(like, 10, 210) + _uniform(like, 0, 50) * _field(like, 1, 5) + colour).clamp(0, 255)


def _beyond_edges(like: Tensor) -> Tensor:
    """1 outside a tilted box about the features, as at the edge of an inset picture or behind something straight."""
    (x, y), tilt = _coordinates(like, like.shape[3]), 0.2 * _normal(like)
    x, y = x - tilt * y, y + tilt * x
    sides = torch.maximum(x - _uniform(like, 0.5, 1.3), -x - _uniform(like, 0.5, 1.3))
    ends = torch.maximum(y - _uniform(like, 0.85, 1.4), -y - _uniform(like, 0.45, 1.2))
    return (30 * torch.maximum(sides, ends)).clamp(0, 1)


def _compressed(pictures: Tensor) -> Tensor:
    """With the brightness of each 8×8 block rounded in the cosine basis, as a codec does."""
    place = torch.arange(pictures.shape[3], device=pictures.device)
    order, block = (place % 8)[:, None], place // 8
    basis = functional.normalize((order * (place % 8 + 0.5) * (torch.pi / 8)).cos() * (block[:, None] == block))
    spectrum, step = basis @ (pictures.mean(1, True) @ basis.T), _uniform(pictures, 4, 28)
    return pictures + basis.T @ (((spectrum / step).round() * step - spectrum) @ basis)


def _toned(pictures: Tensor, gamma: float, tint: float) -> Tensor:
    """With the logs of gamma and of each channel's gain drawn at these standard deviations."""
    gains = (tint * _normal(pictures, 3)).exp()
    return 255 * gains * (pictures / 255).clamp(min=0) ** (gamma * _normal(pictures)).exp()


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
