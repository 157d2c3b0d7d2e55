"""From the recipe to the model: both networks, level by level, and then the threshold τ."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from tqdm import tqdm

from streamdet.catalogue import Header
from streamdet.engine.features.haar import Haar
from streamdet.engine.model import Model
from streamdet.engine.nodes import Classifiers
from streamdet.engine.pyramid import Pyramid, blocks_in
from streamdet.engine.search import Search
from streamdet.errors import StreamdetError
from streamdet.rows import SCORE
from streamdet_train.calibration import with_header
from streamdet_train.data.jsonl import read_set
from streamdet_train.data.pictures import Picture
from streamdet_train.data.split import split
from streamdet_train.paper.background import background_patches, path_dependent
from streamdet_train.paper.chain import Chain, round_to_even
from streamdet_train.paper.f_network import choose_width, fit_svm
from streamdet_train.paper.faces import BOX_HEIGHT, SIDE, Faces, central_pose
from streamdet_train.paper.g_network import measure, reduced_set
from streamdet_train.paper.normaliser import Normaliser, expansion_of, kernels_in
from streamdet_train.paper.recipe import PaperRecipe
from streamdet_train.recipe import load_yaml
from streamdet_train.stages import Arrays, stage, stage_name
from streamdet_train.tree.nodes import Node, pack, unpack
from streamdet_train.tree.poses import Cell, PoseTree
from streamdet_train.tree.windows import Patches

log = logging.getLogger(__name__)

_MIN_WINDOWS, _MAX_VECTORS = 20, 1000
_MIN_LOG_ODDS = -4.5  # what a sum of zero scores: just over 0.01, the threshold that gives a whole curve
_VARIANTS, _FIXED, _HELD_OUT, _EXAMPLES, _FREE, _GRADED = range(6)  # streams of random numbers


def fit(recipe_path: Path, *, data: Path, work: Path) -> Model:
    """Train the recipe's model on the sets in `data`. Finished stages are kept in `work`."""
    return Training(load_yaml(recipe_path, PaperRecipe), data, work).model()


class Level(NamedTuple):
    """One level of both networks: a node for each of its classifiers."""

    free: list[Node]
    graded: list[Node]


class Examples(NamedTuple):
    """What one classifier learns from. Both are uint8 windows."""

    normaliser: Normaliser
    faces: np.ndarray
    background: np.ndarray  # path-dependent


@dataclass(frozen=True)
class Training:
    """One run. Each part is made when first asked for."""

    recipe: PaperRecipe
    data: Path
    work: Path

    def model(self) -> Model:
        """The g-network, with scores that are 0.5 at τ."""
        rates, cost = measure(self.cutter, self.graded_nodes, self.held_out_patches)
        model = self.model_of(self.graded_nodes)
        tau = self._tau(model)
        design = {"vectors": self.counts, "measured_rates": rates, "measured_cost": cost, "tau": tau}
        log.info("  %s", design)
        training = {"recipe": msgspec.to_builtins(self.recipe), "design": design}
        return with_header(model, calibration=(-_MIN_LOG_ODDS / tau, _MIN_LOG_ODDS), training=training)

    def model_of(self, nodes: Sequence[Node]) -> Model:
        """The hierarchy with these nodes, one for each classifier. Its candidates' scores are the leaves' sums."""
        least_height = BOX_HEIGHT * self.recipe.eye_distance
        header = Header(
            name=self.recipe.name,
            label="face",
            landmarks=2,
            min_size=max(32, math.ceil(least_height)),
            threshold=0.5,
            least_height=least_height,
            features=Haar.kind,
            window=self.poses.window,
            merge="mean",
        )
        pose_of = partial(central_pose, min_distance=self.recipe.eye_distance)
        return Model(header, self.features, self.poses.assemble(nodes, pose_of, merge=header.merge))

    @cached_property
    def poses(self) -> PoseTree:
        """The hierarchy's cells."""
        cell = self.recipe.cell
        return PoseTree(Cell(tilt=self.recipe.tilt), self.recipe.levels, window=(SIDE // cell,) * 2, cell=cell)

    @cached_property
    def features(self) -> Haar:
        """The coefficients that the nodes read."""
        return Haar(cell=self.recipe.cell, details=self.recipe.details)

    @cached_property
    def cutter(self) -> Patches:
        """What cuts and walks patches for this hierarchy."""
        return Patches(self.features, self.poses)

    @cached_property
    def cells(self) -> list[int]:
        """ν: how many cells each level has."""
        return np.bincount([place.depth for place in self.poses.places])[1:].tolist()

    @cached_property
    def counts(self) -> list[int]:
        """n: the virtual vectors of a g node at each level, by the chain model with the recipe's Ψ."""
        recipe, limits = self.recipe.g_network, [_MAX_VECTORS] * self.poses.depth
        solution = Chain.from_psi(self.cells, recipe.psi).solve_approximately(recipe.false_alarms, limits)
        if solution is None:
            raise StreamdetError(f"no network meets g_network.false_alarms with Ψ = {recipe.psi}: change either")
        return round_to_even(solution)

    @cached_property
    def faces(self) -> Faces:
        """The training faces."""
        return Faces(self.portraits, self.scenes, self.recipe.variants, self.recipe.variation, self._rng(_VARIANTS))

    @cached_property
    def fixed_background(self) -> np.ndarray:
        """The windows that every SVM is trained against."""
        patches = background_patches(self.scenes, self.cutter, self.recipe.f_network.background, self._rng(_FIXED))
        if len(patches) < _MIN_WINDOWS:
            raise StreamdetError(f"{self.recipe.backgrounds}: only {len(patches)} blocks of background to train on")
        return self.cutter.windows(patches, self.poses.places[0])

    @cached_property
    def held_out_patches(self) -> np.ndarray:
        """Patches of background that no node has seen."""
        return background_patches(self.held_out, self.cutter, self.recipe.psi_search.blocks, self._rng(_HELD_OUT))

    @cached_property
    def levels(self) -> list[Level]:
        """From the root down. Each level learns from the background that the g nodes above it let through."""
        levels: list[Level] = []
        for depth in range(1, self.poses.depth + 1):
            arrays = stage(self.work, self.stage_name(f"level{depth}", depth), partial(self._level, levels))
            nodes = unpack(Classifiers(**arrays))
            levels.append(Level(nodes[: len(nodes) // 2], nodes[len(nodes) // 2 :]))
        return levels

    @property
    def free_nodes(self) -> list[Node]:
        """The f-network's classifiers."""
        return [node for level in self.levels for node in level.free]

    @property
    def graded_nodes(self) -> list[Node]:
        """The g-network's."""
        return [node for level in self.levels for node in level.graded]

    def examples(self, above: Sequence[Level]) -> list[Examples]:
        """For each classifier of the level below these."""
        recipe, nodes = self.recipe, [node for level in above for node in level.graded]
        rng, found = self._rng(_EXAMPLES, len(above)), []
        backgrounds = path_dependent(self.scenes, self.cutter, nodes, recipe.path_dependent, rng)
        for classifier, background in enumerate(backgrounds, len(nodes)):
            place = next(place for place in self.poses.places if place.classifier == classifier)
            faces = self.faces.windows(place, self.features, recipe.eye_distance, rng)
            background = background if len(background) >= _MIN_WINDOWS else self.fixed_background
            found.append(Examples(Normaliser.of(place, recipe.cell, recipe.eye_distance), faces, background))
        return found

    def graded_node(self, free: Node, examples: Examples, depth: int, count: int) -> Node:
        """`free` with `count` virtual vectors, and the threshold that loses its level's share of the faces."""
        (normaliser, faces, background), recipe = examples, self.recipe.g_network
        points = normaliser.points(faces), normaliser.points(background)
        reduced = reduced_set(expansion_of(free), count, *points, recipe.steps, self._rng(_GRADED, depth, count))
        return normaliser.node(reduced).conserving(faces, recipe.losses[depth - 1])

    def stage_name(self, name: str, depth: int, *more: object) -> str:
        """A name in the work folder that changes with all that the levels down to `depth` depend on."""
        r, g = self.recipe, self.recipe.g_network
        examples = r.seed, r.eye_distance, r.tilt, r.levels, r.cell, r.details, r.variants, r.variation
        graded = self.counts[:depth], g.losses[:depth], g.steps
        return stage_name(name, self._fingerprint, examples, r.path_dependent, r.f_network, graded, more)

    def _level(self, above: list[Level]) -> Arrays:
        depth, recipe = len(above) + 1, self.recipe.f_network
        rng, width, level = self._rng(_FREE, depth), 0.0, Level([], [])
        for examples in tqdm(self.examples(above), f"level {depth}", disable=None, leave=False):
            faces = examples.normaliser.points(examples.faces)
            background = examples.normaliser.points(np.concatenate([self.fixed_background, examples.background]))
            width = width or choose_width(faces, background, recipe, rng)
            level.free.append(examples.normaliser.node(fit_svm(faces, background, width, recipe, rng)))
            level.graded.append(self.graded_node(level.free[-1], examples, depth, self.counts[depth - 1]))
        log.info("  %s support vectors", [kernels_in(node) for node in level.free])
        return pack(level.free + level.graded)._asdict()

    def _tau(self, model: Model) -> float:
        """The sum of the leaves' scores that held-out background exceeds at the recipe's rate."""
        search, sums, blocks = Search(model), [], 0
        for scene in tqdm(self.held_out, "τ", disable=None, leave=False):
            pyramid = Pyramid(scene)
            sums.append(search.candidates(pyramid)[:, SCORE])
            blocks += sum(math.prod(map(blocks_in, image.shape)) for _, image in search.levels(pyramid))
        ranked, allowed = np.sort(np.concatenate(sums))[::-1], int(blocks / self.recipe.blocks_per_false_alarm)
        return max(float(ranked[allowed : allowed + 1].sum()), 0.5) * (1 + 1e-9)  # 0.5 is the paper's

    def _rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self.recipe.seed, *stream])

    @cached_property
    def portraits(self) -> list[Picture]:
        """The pictures of the training faces."""
        return read_set(self.data / self.recipe.faces)

    @cached_property
    def _backgrounds(self) -> tuple[list[Picture], list[Picture]]:
        name, share = self.recipe.backgrounds, self.recipe.hold_out
        empty = [p for p in read_set(self.data / name) if p.complete and not p.things and not p.ignore]
        training, held_out = split(empty, share)
        if not training or not held_out:
            raise StreamdetError(f"{name}: {len(empty)} pictures without faces are too few to hold out {share:.0%}")
        return training, held_out

    @cached_property
    def scenes(self) -> list[np.ndarray]:
        """The pictures of background to train on."""
        return [picture.grey() for picture in tqdm(self._backgrounds[0], "reading pictures", disable=None, leave=False)]

    @cached_property
    def held_out(self) -> list[np.ndarray]:
        """The pictures of background that no node sees."""
        return [picture.grey() for picture in self._backgrounds[1]]

    @cached_property
    def _fingerprint(self) -> list[list[tuple]]:
        return [[picture.fingerprint() for picture in part] for part in (self.portraits, *self._backgrounds)]
