"""The embedding network, and its file: arrays and a JSON header like a detector's, in a folder of its own.

Note [Length]: an embedding's direction says who it is, and its length how much a match with it is worth. The network
gives short vectors for faces that show little. Those that lie where many people's do, as children's and those of groups
that the teacher tells apart less well, are shortened too, so that one threshold gives all a similar false match rate.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

import cv2
import msgspec
import numpy as np

from streamdet.catalogue import FORMAT, MODELS, open_model
from streamdet.destination import atomic
from streamdet.engine.checks import require, require_array
from streamdet.engine.contrast import GREY
from streamdet.engine.head import LinearHead
from streamdet.engine.network import PADDING, Network, room_needed, run_network
from streamdet.engine.scratch import aligned, buffer

SHIPPED = MODELS / "identity" / "face.npz"
INPUTS = 4
"""Bytes a pixel: red, green, blue, and INSIDE, which tells the picture from the padding."""
INSIDE = GREY + 20
_BATCH = 4  # crops that are filtered together, each with its mirror image

_Array = TypeVar("_Array", bound=Any)


class _Window(NamedTuple):
    left: int
    top: int
    side: int


WINDOW = _Window(8, 12, 96)
"""The part of an aligned crop that the network sees."""


class Thresholds(msgspec.Struct, frozen=True):
    """The similarity that pairs of different people reach, which rises about evenly as the share of them falls."""

    at_one_in_10000: float
    per_decade: float

    def at(self, rate: float) -> float:
        """The threshold for this false match rate."""
        return self.at_one_in_10000 - self.per_decade * (4 + math.log10(rate))


class Header(msgspec.Struct, frozen=True, kw_only=True):
    """Everything in an embedding's file but its arrays."""

    format: int = FORMAT
    kind: Literal["embedding"]
    side: int  # of the network's input
    thresholds: Thresholds
    training: dict[str, Any] = {}  # the recipe, and what was measured as it ran


@dataclass(frozen=True)
class Embedding:
    """Its parts are checked against each other as it is made, so it is safe to run."""

    header: Header
    network: Network
    head: LinearHead
    crowds: np.ndarray  # float32 (clusters, size): where many faces lie; see `crowding`

    def __post_init__(self) -> None:
        require(16 <= self.header.side <= 256, "its input is out of range")
        self.network.check()
        shapes = self.network.shapes(self.header.side, self.header.side)
        sound = min(map(min, shapes)) > 0 and shapes[-1][:2] == (1, 1) and self.network.inputs == INPUTS
        require(sound, "its layers do not suit its input")
        self.head.check(len(self.head.scales), shapes[-1][2])
        require_array("crowds", self.crowds, np.float32, None, len(self.head.scales))

    def embed(self, crops: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """float32 (crops, size), for RGB crops as `align` gives them. None is longer than 1: see Note [Length]."""
        if not len(crops):
            return np.empty((0, len(self.head.scales)), np.float32)
        cells = np.concatenate([self._cells(crops[first : first + _BATCH]) for first in range(0, len(crops), _BATCH)])
        sums = cells @ self.head.weights[:, : cells.shape[1]].T.astype(np.float32)
        vectors = sums * self.head.scales[:, 0] + self.head.scales[:, 1]
        excess = np.linalg.norm(vectors, axis=1).clip(min=1) * np.sqrt(crowding(vectors, self.crowds).clip(min=1))
        return (vectors / excess[:, None]).astype(np.float32)

    def save(self, path: Path) -> None:
        """Write the file. It appears whole or not at all."""
        header = np.frombuffer(msgspec.json.encode(self.header), np.uint8)
        arrays = {f"{part}.{k}": v for part in ("network", "head") for k, v in getattr(self, part)._asdict().items()}
        with atomic(path) as partial, partial.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, header=header, crowds=self.crowds, **arrays)

    def _cells(self, crops: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        side, padding = self.header.side, int(self.network.layers[0, PADDING])
        room = 2 * _BATCH * room_needed(self.network.layers, INPUTS, side, side, 0)
        source, spare = buffer("ping", room), buffer("pong", room)
        shape = 2 * len(crops), side + 2 * padding, side + 2 * padding, INPUTS
        padded = source[: math.prod(shape)].reshape(shape)
        padded[:] = GREY
        inside = padded[:, padding : padding + side, padding : padding + side]
        left, top, length = WINDOW
        windows = [cv2.resize(crop[top : top + length, left : left + length], (side, side)) for crop in crops]
        pixels = standardised(np.array(windows, np.float32))
        inside[::2, ..., :3], inside[1::2, ..., :3], inside[..., 3] = pixels, pixels[:, :, ::-1], INSIDE
        cells = run_network(*self.network, source, spare, len(padded), side, side, INPUTS, 0)
        return cells.reshape(len(crops), 2, -1).mean(1, np.float32)


def crowding(vectors: np.ndarray, crowds: np.ndarray) -> np.ndarray:
    """How far each vector's direction goes along the two nearest of `crowds`. Above 1, it is shortened."""
    return np.sort(vectors @ crowds.T)[:, -2:].sum(1) / np.linalg.norm(vectors, axis=1).clip(min=1e-6)


def standardised(pictures: _Array) -> _Array:
    """Each of a float batch with a set mean and spread, from 0 to 127. Training calls this too, with a tensor."""
    centred = pictures - pictures.mean((1, 2, 3))[:, None, None, None]
    spread = ((centred * centred).mean((1, 2, 3)) + 9) ** 0.5  # the 9 keeps flat noise from being blown up
    return (GREY + centred * (22 / spread)[:, None, None, None]).round().clip(0, 127)


def load_embedding(model: str | Path) -> Embedding:
    """Raises StreamdetError."""
    with open_model(model, Header) as (header, arrays):
        network = Network(*(aligned(arrays[f"network.{name}"]) for name in Network._fields))
        return Embedding(
            header, network, LinearHead(*(arrays[f"head.{name}"] for name in LinearHead._fields)), arrays["crowds"]
        )
