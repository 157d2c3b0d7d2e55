"""A training recipe: the YAML in configs/ from which one command rebuilds a model."""

from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
import yaml

from streamdet.errors import StreamdetError
from streamdet_train.data.sampler import NEAR_MISS
from streamdet_train.data.views import Augmentation
from streamdet_train.tree.poses import Range, Split

T = TypeVar("T")
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Count = Annotated[int, msgspec.Meta(gt=0)]
Size = Annotated[float, msgspec.Meta(gt=0)]

LayerShape = tuple[int, int, int, int]
"""Kernel side, stride, padding and output channels."""
Layers = Annotated[list[LayerShape], msgspec.Meta(min_length=1)]


class _Part(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    pass


class SetRecipe(_Part, frozen=True):
    """One labelled folder or zip under --data."""

    name: str
    objects: Share = 0  # its share of the positive examples
    background: Share = 0  # its share of the background
    hold_out: Share | str = 0  # kept out of training: a share of its pictures, or all from one `source`
    validate: bool = False  # what is held out sets the calibration and the default threshold


class BackboneRecipe(_Part, frozen=True, tag="filters", tag_field="kind"):
    """A CNN backbone."""

    layers: Layers
    steps: Count
    gated_layers: list[LayerShape] = []  # computed only around the blocks that the gate passes
    batch: Count = 64
    tile: Annotated[float, msgspec.Meta(ge=3)] = 5  # a training example's side, in least heights
    colour: bool = False


class GradientsRecipe(_Part, frozen=True, tag="gradients", tag_field="kind"):
    """Oriented gradients."""

    cell: Literal[2, 4, 8, 16] = 4
    orientations: Annotated[int, msgspec.Meta(ge=3, le=18)] = 6
    signed: bool = True
    colour: bool = False


class NodeChoice(_Part, frozen=True):
    """A kind of node, and its segments or virtual vectors. Additive of size 1 is linear."""

    kind: Literal["additive", "gaussian"]
    size: Count


class TreeRecipe(_Part, frozen=True):
    """The pose tree, and what its design may choose from. With no choices, its nodes are the backbone's own heads."""

    window: tuple[Count, Count] = (1, 1)  # rows and columns of feature cells
    levels: list[list[Split]] = []  # the splits that lead to each level below the root
    choices: list[NodeChoice] = []
    gate_score: float = -3.0  # see Header
    candidate_cost: Size = 300  # what a leaf's yes to background costs, in dot products
    loss: Share = 0.005  # the share of its objects that a node may lose
    objects: Count = 40_000  # examples drawn
    background: Count = 40_000  # blocks mined for each level
    bootstrap: Annotated[int, msgspec.Meta(ge=0)] = 0  # times that the leaves learn again from their false alarms
    penalty: Size = 1.0  # the SVMs' C, for windows of unit variance in all
    octave: Range = (0, 1)  # above least_height; past 1, neighbouring pyramid levels overlap
    tilt: Range = (-180, 180)
    view: Range = (-1, 1)
    candidates: Size | None = None  # kept for the verifiers, in a megapixel searched
    support: float = 0.0


class VerifierRecipe(_Part, frozen=True):
    """One verifier network."""

    crop: tuple[int, int]
    object_height: Size
    jitter: float  # the expected error of its candidates' centres, in their heights
    layers: Layers
    steps: Count
    batch: Annotated[int, msgspec.Meta(ge=4)] = 128
    landmark_weight: Share = 0.5  # in the loss, beside the box's; with 0 it gives none
    mining_passes: Count = 4  # searches of each training picture for false alarms
    near_miss: Annotated[float, msgspec.Meta(gt=0, lt=0.5)] = NEAR_MISS  # their most IoU with an object
    proposed: Share = 0  # of the objects are shown as the stages before this one box them
    least_score: float = -1e9  # this and the rest are fields of Stage
    carry: float = 0.0
    vouch: float = 0.0
    sure: float = 1e9
    blend: Share = 0.0
    recheck: tuple[float, float] = (0.0, 0.0)
    object_width: Annotated[float, msgspec.Meta(ge=0)] = 0.0


class Recipe(_Part, frozen=True, kw_only=True):
    """All that `fit` needs beside the data. docs/training.md explains each key."""

    name: str
    label: str
    method: Literal["designed"] = "designed"
    seed: int = 1
    start: str = ""  # a model whose weights the networks start from: a shipped one's name, or a file under --data
    min_size: Count
    least_height: Size
    least_label: Size  # labelled objects under this many pixels are not used as examples
    overlap: Share = 0.3
    oversize_cost: float = 0.0  # this and the next are fields of Header
    slack: Share = 0.0
    false_alarms: Size | None = None  # for each held-out picture without objects, at the default threshold
    sets: list[SetRecipe]
    augmentation: Augmentation = Augmentation()
    features: BackboneRecipe | GradientsRecipe
    tree: TreeRecipe
    verifiers: list[VerifierRecipe] = []

    def __post_init__(self) -> None:
        gated = isinstance(self.features, BackboneRecipe) and self.features.gated_layers
        if gated and self.tree.window != (1, 1):
            raise ValueError("with `gated_layers`, the tree's window is [1, 1]")
        if not self.tree.choices and not (gated and self.tree.levels in ([], [["position", "scale"]])):
            raise ValueError("a tree without `choices` needs `gated_layers`, and `levels` of [] or [[position, scale]]")


def load_yaml(path: Path, kind: type[T]) -> T:
    """Read a YAML file as a msgspec type. An unknown key or a wrong value is a StreamdetError that names it."""
    try:
        content: Any = yaml.safe_load(path.read_bytes())
        return msgspec.convert(content, kind, strict=False)
    except OSError as error:
        raise StreamdetError(f"{path}: {error.strerror}") from None
    except (yaml.YAMLError, msgspec.ValidationError) as error:
        raise StreamdetError(f"{path}: {' '.join(str(error).split())}") from None
