"""A model in memory, and its file: one .npz of arrays with a JSON header. Nothing is pickled."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from streamdet.catalogue import Header, open_model, part_of
from streamdet.engine.checks import require
from streamdet.engine.features import KINDS, Features
from streamdet.engine.gate import Gate
from streamdet.engine.head import LinearHead
from streamdet.engine.network import Network
from streamdet.engine.nodes import Classifiers
from streamdet.engine.scratch import aligned
from streamdet.engine.tree import Tree
from streamdet.engine.verifier import Verifier
from streamdet.rows import LANDMARKS


@dataclass(frozen=True)
class Model:
    """Its parts are checked against each other as it is made, so a Model is safe to run."""

    header: Header
    features: Features
    tree: Tree
    verifiers: tuple[Verifier, ...] = ()  # one for each of the header's stages
    gate: Gate | None = None  # with one, the tree reads its cells in place of the features'

    def __post_init__(self) -> None:
        header = self.header
        require(8 <= header.least_height <= 512 and 0 <= header.threshold <= 1, "a default is out of range")
        require(header.min_size >= header.least_height / 2 and 0 < header.overlap < 1, "a default is out of range")
        require(len(header.stages) == len(self.verifiers), "a verifier is missing")
        require(0 <= header.landmarks <= len(LANDMARKS), "the number of landmarks is out of range")
        self.tree.check((self.gate or self.features).channels)
        if self.gate:
            self.gate.check(self.features)
            require(self.tree.margin(self.features.cell) == 0, "a gated tree reads beyond its block")
        for verifier, stage in zip(self.verifiers, header.stages, strict=True):
            verifier.check(stage)

    def save(self, path: Path) -> None:
        """Write the model. The file appears whole or not at all."""
        parts: dict[str, dict[str, np.ndarray]] = {
            "features": self.features.arrays(),
            "tree": {"nodes": self.tree.nodes, "poses": self.tree.poses},
            "classifiers": self.tree.classifiers._asdict(),
            "placing": self.tree.box_regression._asdict() if self.tree.box_regression else {},
        }
        if self.gate:
            parts |= {"root": self.gate.root._asdict(), "gated": self.gate.network._asdict()}
        for number, verifier in enumerate(self.verifiers):
            parts |= {f"verifier{number}": verifier.network._asdict(), f"readout{number}": verifier.head._asdict()}
        arrays = {f"{part}.{name}": array for part, members in parts.items() for name, array in members.items()}
        arrays["header"] = np.frombuffer(msgspec.json.encode(self.header), np.uint8)
        partial = path.with_name(path.name + ".partial")
        with partial.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, **arrays)
        partial.replace(path)


def load_model(model: str | Path) -> Model:
    """Read a shipped model by name, or a model file. Raises StreamdetError."""
    with open_model(model, Header) as (header, arrays):

        def part(name: str) -> dict[str, Any]:
            return {key: aligned(array) for key, array in part_of(arrays, name).items()}

        box_regression = part("placing")
        tree = Tree(
            window=header.window,
            classifiers=Classifiers(**part("classifiers")),
            merge=header.merge,
            box_regression=LinearHead(**box_regression) if box_regression else None,
            **part("tree"),
        )
        verifiers = tuple(
            Verifier(Network(**part(f"verifier{n}")), LinearHead(**part(f"readout{n}")))
            for n in range(len(header.stages))
        )
        root = part("root")
        gate = Gate(LinearHead(**root), Network(**part("gated"))) if root else None
        return Model(header, KINDS[header.features].from_arrays(part("features")), tree, verifiers, gate)
