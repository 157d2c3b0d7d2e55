"""The recipe of a model with `method: paper`. configs/face-paper.yaml explains each key."""

from typing import Annotated, Literal

import msgspec

from streamdet_train.recipe import Count, Share, Size
from streamdet_train.tree.poses import Range

_Some = msgspec.Meta(min_length=1)


class Variation(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    """How the training faces are varied. Each number is a standard deviation."""

    mirror: bool = False
    light: Share = 0.0
    turn: Share = 0.0
    warp: Share = 0.0
    blend: Share = 0.0


class FreeRecipe(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    """The f-network."""

    faces: Count
    background: Count
    widths: Annotated[list[Size], _Some]
    penalty: Size
    batch: Annotated[int, msgspec.Meta(ge=20, le=10_000)]
    rounds: Count


class GradedRecipe(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    """The g-network."""

    psi: tuple[Size, Size]
    false_alarms: Size
    losses: list[Share]
    steps: Count


class SearchRecipe(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    """The search over Ψ."""

    psi1: tuple[Size, Size]
    psi2: tuple[Size, Size]
    grid: Count
    sizes: Annotated[list[Count], _Some]
    blocks: Count


class PaperRecipe(msgspec.Struct, forbid_unknown_fields=True, frozen=True, kw_only=True):
    """All that `fit` needs beside the data."""

    name: str
    method: Literal["paper"]
    seed: Annotated[int, msgspec.Meta(ge=0)] = 1
    faces: str
    backgrounds: str
    hold_out: Annotated[float, msgspec.Meta(gt=0, lt=1)]
    eye_distance: Annotated[float, msgspec.Meta(ge=4, le=20)]
    tilt: Range
    levels: Annotated[list[list[Literal["position", "scale", "tilt"]]], msgspec.Meta(max_length=8)]
    cell: Literal[2, 4]
    details: bool
    variants: Count
    variation: Variation
    path_dependent: Count
    f_network: FreeRecipe
    g_network: GradedRecipe
    psi_search: SearchRecipe
    blocks_per_false_alarm: Size

    def __post_init__(self) -> None:
        if len(self.g_network.losses) != len(self.levels) + 1:
            raise ValueError(f"g_network.losses needs one share for each of the {len(self.levels) + 1} levels")
