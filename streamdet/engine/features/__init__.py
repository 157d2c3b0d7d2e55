"""Feature maps: a pyramid level as a grid of cells, each a few bytes. See Note [Seven bits]."""

from typing import ClassVar, Protocol, Self

import numpy as np

from streamdet.engine.features.backbone import Backbone
from streamdet.engine.features.gradients import Gradients
from streamdet.engine.features.haar import Haar


class Features(Protocol):
    """One kind of feature. Training and detection both call `compute`."""

    kind: ClassVar[str]
    reduction: ClassVar[int]  # `compute` takes the level searched, made this many times smaller
    cell: int  # a cell's side in pixels of the level searched; it divides BLOCK
    channels: int
    colour: bool  # whether it reads chroma
    reach: int  # no pixel of the level further than this from a cell changes it

    def compute(self, image: np.ndarray, margin: int, chroma: np.ndarray | None = None) -> np.ndarray:
        """uint8 (rows, columns, channels): cells for whole blocks, and `margin` more on every side.

        `image` is the luma, and `chroma` is as Pyramid.chroma gives it, or None for a grey picture.
        The result is `scratch` memory, good until the next call.
        """
        ...

    def arrays(self) -> dict[str, np.ndarray]:
        """What a model file must hold to make these features again."""
        ...

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        """The reverse of `arrays`. Raises DamagedModelError."""
        ...


KINDS: dict[str, type[Features]] = {kind.kind: kind for kind in (Backbone, Gradients, Haar)}
