"""From the recipe to the model: the f-network, the design of the g-network, and the threshold τ."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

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
from streamdet_train.paper.chain import Chain
from streamdet_train.paper.examples import BOX_HEIGHT, WINDOW, Faces, background_patches, central_pose
from streamdet_train.paper.f_network import choose_width, fit_svm
from streamdet_train.paper.g_network import Trial, graded_node, measure, search_psi
from streamdet_train.paper.recipe import PaperRecipe
from streamdet_train.recipe import load_yaml
from streamdet_train.stages import Arrays, stage, stage_name
from streamdet_train.tree.nodes import Node, pack, unpack
from streamdet_train.tree.poses import Cell, Place, PoseTree
from streamdet_train.tree.windows import Patches

log = logging.getLogger(__name__)

_FEWEST_BLOCKS = 20
_LEAST_LOG_ODDS = -4.5  # what a sum of zero scores: just over 0.01, the threshold that gives a whole curve
_BACKDROPS, _POOL, _HELD_OUT, _FREE, _GRADED = range(5)  # streams of random numbers


def fit(recipe_path: Path, *, data: Path, work: Path) -> Model:
    """Train the recipe's model on the sets in `data`. Finished stages are kept in `work`."""
    return Training(load_yaml(recipe_path, PaperRecipe), data, work).model()


@dataclass(frozen=True)
class FreeLevel:
    """One level of the f-network."""

    nodes: list[Node]  # one for each of its classifiers
    accepted: list[np.ndarray]  # for each, the windows of the training faces that it says yes to
    survivors: np.ndarray  # the blocks of the pool that pass some chain down to here

    @property
    def mean_size(self) -> float:
        """The support vectors of a node."""
        return float(np.mean([len(node.vectors) for node in self.nodes]))


@dataclass(frozen=True)
class Training:
    """One run. Each part is made when first asked for."""

    recipe: PaperRecipe
    data: Path
    work: Path

    def model(self) -> Model:
        """The g-network of the best Ψ, with scores that are 0.5 at τ."""
        best, nodes = self.trials[0], self.graded_nodes(self.trials[0].counts)
        rates, cost = measure(self.cutter, nodes, self.held_out_patches)
        model = self.model_of(nodes)
        tau = self._tau(model)
        design = {
            "support_vectors": self.support_vectors,
            "psi": best.psi,
            "vectors": best.counts,
            "predicted_rates": best.predicted,
            "measured_rates": rates,
            "predicted_cost": Chain.from_psi(self.cells, best.psi).cost(best.counts),
            "measured_cost": cost,
            "tau": tau,
        }
        log.info("  %s", design)
        training = {"recipe": msgspec.to_builtins(self.recipe), "design": design}
        return with_header(model, calibration=(-_LEAST_LOG_ODDS / tau, _LEAST_LOG_ODDS), training=training)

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
            window=WINDOW,
            merge="mean",
        )
        pose_of = partial(central_pose, least_distance=self.recipe.eye_distance)
        return Model(header, Haar(), self.poses.assemble(nodes, pose_of, merge=header.merge))

    @cached_property
    def poses(self) -> PoseTree:
        """The hierarchy's cells."""
        return PoseTree(Cell(tilt=self.recipe.tilt), self.recipe.levels, window=WINDOW, cell=Haar.cell)

    @cached_property
    def cutter(self) -> Patches:
        """What cuts and walks patches for this hierarchy."""
        return Patches(Haar(), self.poses)

    @cached_property
    def cells(self) -> list[int]:
        """ν: how many cells each level has."""
        return np.bincount([place.depth for place in self.poses.places])[1:].tolist()

    @cached_property
    def faces(self) -> Faces:
        """The training faces."""
        return Faces(self._portraits, self._scenes, self.recipe.eye_distance, self._rng(_BACKDROPS))

    @cached_property
    def pool(self) -> np.ndarray:
        """Patches of training background."""
        free = self.recipe.f_network
        patches = background_patches(self._scenes, self.cutter, max(free.pool, free.background), self._rng(_POOL))
        if len(patches) < _FEWEST_BLOCKS:
            raise StreamdetError(f"{self.recipe.backgrounds}: only {len(patches)} blocks of background to train on")
        return patches

    @cached_property
    def held_out_patches(self) -> np.ndarray:
        """Patches of background that no node has seen."""
        return background_patches(self._held_out, self.cutter, self.recipe.g_network.blocks, self._rng(_HELD_OUT))

    def fixed_background(self, place: Place) -> np.ndarray:
        """The windows that every node is trained against, as the node at `place` reads them."""
        return self.cutter.windows(self.pool[: self.recipe.f_network.background], place)

    @cached_property
    def free_levels(self) -> list[FreeLevel]:
        """The f-network, from the root down."""
        levels: list[FreeLevel] = []
        for depth in range(1, self.poses.depth + 1):
            arrays = stage(self.work, f"f{depth}-{self._free_name}", partial(self._free_level, levels))
            nodes = unpack(Classifiers(*(arrays[field] for field in Classifiers._fields)))
            levels.append(FreeLevel(nodes, [arrays[f"accepted{n}"] for n in range(len(nodes))], arrays["survivors"]))
        return levels

    @property
    def support_vectors(self) -> list[int]:
        """N: the fewest support vectors that a node of each level has."""
        return [min(len(node.vectors) for node in level.nodes) for level in self.free_levels]

    def graded_level(self, depth: int, count: int) -> list[Node]:
        """One level's classifiers, each reduced to `count` vectors."""
        level, loss, rng = self.free_levels[depth - 1], self.recipe.g_network.loss, self._rng(_GRADED, depth, count)

        def make() -> Arrays:
            pairs = zip(level.nodes, level.accepted, strict=True)
            return pack([graded_node(node, accepted, count, loss, rng) for node, accepted in pairs])._asdict()

        return unpack(Classifiers(**stage(self.work, stage_name(f"g{depth}x{count}", self._free_name, loss), make)))

    def graded_nodes(self, counts: Sequence[int]) -> list[Node]:
        """The classifiers of the g-network with `counts` vectors at its levels."""
        return [node for depth, count in enumerate(counts, 1) for node in self.graded_level(depth, count)]

    @cached_property
    def trials(self) -> list[Trial]:
        """See `search_psi`."""
        limits = self.support_vectors

        def rates_of(counts: Sequence[int]) -> list[float]:
            return measure(self.cutter, self.graded_nodes(counts), self.held_out_patches)[0]

        def make() -> Arrays:
            trials = search_psi(self.cells, limits, self.recipe.g_network, rates_of)
            return {"trials": np.frombuffer(msgspec.json.encode(trials), np.uint8)}

        arrays = stage(self.work, stage_name("psi", self._free_name, self.recipe.g_network), make)
        return msgspec.json.decode(arrays["trials"].tobytes(), type=list[Trial])

    def _free_level(self, above: list[FreeLevel]) -> Arrays:
        depth, recipe, places = len(above) + 1, self.recipe.f_network, self.poses.places
        rng, nodes = self._rng(_FREE, depth), [node for level in above for node in level.nodes]
        alive = above[-1].survivors if above else np.arange(len(self.pool))
        patches = self.pool[alive]
        arrivals = [blocks for blocks, _ in self.cutter.walk(patches, nodes)] if above else []
        width, trained, accepted = 0.0, [], []
        for classifier in tqdm(
            self.poses.classifiers_at(depth), f"f-network, level {depth}", disable=None, leave=False
        ):
            sharing = [n for n, place in enumerate(places) if place.classifier == classifier]
            faces = self.faces.windows(places[sharing[0]], recipe.poses, rng)
            background = self.fixed_background(places[sharing[0]])
            if above:
                passed = np.concatenate([self.cutter.windows(patches, places[n], arrivals[n]) for n in sharing])
                background = np.concatenate([background, rng.permutation(passed)[: recipe.background]])
            width = width or choose_width(faces, background, recipe, rng)
            trained.append(fit_svm(faces, background, width, recipe, rng))
            accepted.append(faces[trained[-1].passes(faces)])
            if not len(accepted[-1]):
                raise StreamdetError(f"an SVM of level {depth} accepts no face: add faces, or raise f_network.penalty")
        walked = zip(places, self.cutter.walk(patches, nodes + trained), strict=True)
        survivors = alive[np.unique(np.concatenate([blocks for place, (blocks, _) in walked if place.depth == depth]))]
        log.info("  %s support vectors; %d blocks pass", [len(node.vectors) for node in trained], len(survivors))
        arrays = {f"accepted{n}": faces for n, faces in enumerate(accepted)}
        return {**pack(trained)._asdict(), **arrays, "survivors": survivors}

    def _tau(self, model: Model) -> float:
        """The sum of the leaves' scores that held-out background exceeds at the recipe's rate."""
        search, sums, blocks = Search(model), [], 0
        for scene in tqdm(self._held_out, "τ", disable=None, leave=False):
            pyramid = Pyramid(scene)
            sums.append(search.candidates(pyramid)[:, SCORE])
            blocks += sum(math.prod(map(blocks_in, image.shape)) for _, image in search.levels(pyramid))
        ranked, allowed = np.sort(np.concatenate(sums))[::-1], int(blocks / self.recipe.blocks_per_false_alarm)
        return max(float(ranked[allowed : allowed + 1].sum()), 0.5) * (1 + 1e-9)  # 0.5 is the paper's

    def _rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self.recipe.seed, *stream])

    @cached_property
    def _portraits(self) -> list[Picture]:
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
    def _scenes(self) -> list[np.ndarray]:
        return [picture.grey() for picture in tqdm(self._backgrounds[0], "reading pictures", disable=None, leave=False)]

    @cached_property
    def _held_out(self) -> list[np.ndarray]:
        return [picture.grey() for picture in self._backgrounds[1]]

    @cached_property
    def _free_name(self) -> str:
        recipe = self.recipe
        pictures = [[picture.fingerprint() for picture in part] for part in (self._portraits, *self._backgrounds)]
        return stage_name(
            "free", pictures, recipe.seed, recipe.eye_distance, recipe.tilt, recipe.levels, recipe.f_network
        )
