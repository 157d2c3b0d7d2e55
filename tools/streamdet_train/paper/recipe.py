"""The recipe of a model with `method: paper`. configs/face-paper.yaml explains each key."""

from typing import Annotated, Literal

import msgspec

from streamdet_train.recipe import Count, Share, Size
from streamdet_train.tree.poses import Range

_Some = msgspec.Meta(min_length=1)


class FreeRecipe(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    """The f-network."""

    poses: Count
    background: Count
    pool: Count
    widths: Annotated[list[Size], _Some]
    penalty: Size
    batch: Annotated[int, msgspec.Meta(ge=20, le=10_000)]
    rounds: Count


class GradedRecipe(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    """The g-network."""

    loss: Share
    false_alarms: Size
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
    f_network: FreeRecipe
    g_network: GradedRecipe
    blocks_per_false_alarm: Size
