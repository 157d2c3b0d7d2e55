"""From labelled pictures and a recipe to a model: features, tree, verifiers, calibration."""

from dataclasses import dataclass, replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

import msgspec
import numpy as np

from streamdet.catalogue import Header, Stage, part_of
from streamdet.engine.features import Features
from streamdet.engine.features.backbone import Backbone
from streamdet.engine.features.gradients import Gradients
from streamdet.engine.gate import WINDOW, Gate
from streamdet.engine.head import LinearHead
from streamdet.engine.model import Model
from streamdet.engine.network import Network
from streamdet.engine.tree import Tree
from streamdet.engine.verifier import Verifier
from streamdet.errors import StreamdetError
from streamdet_train.calibration import calibrate, candidate_score, with_header
from streamdet_train.data.corpus import build_corpus
from streamdet_train.data.pictures import Picture
from streamdet_train.data.sampler import Sampler
from streamdet_train.data.split import ignoring_small, split
from streamdet_train.mining import mine_candidates
from streamdet_train.recipe import BackboneRecipe, Recipe, VerifierRecipe
from streamdet_train.stages import Arrays, stage, stage_name
from streamdet_train.tree.design import Design
from streamdet_train.tree.heads import tree_of_heads
from streamdet_train.tree.nodes import linear_head
from streamdet_train.tree.windows import Ungated


@dataclass(frozen=True)
class Fit:
    """One training run. `sets` holds the pictures of each of the recipe's sets, and `work` what is finished.

    `start` is the model that the recipe starts from.
    """

    recipe: Recipe
    sets: list[list[Picture]]
    work: Path
    start: Model | None = None

    def model(self) -> Model:
        """Do whatever is left of the training."""
        recipe = self.recipe
        if (recipe.verifiers or isinstance(recipe.features, BackboneRecipe)) and not find_spec("torch"):
            raise StreamdetError(f"the recipe {recipe.name} learns networks, which needs torch: install it first")
        if not any(picture.things for picture in self.validation):
            raise StreamdetError("no object is held out: give a set both `hold_out` and `validate: true`")
        model = self.proposer
        if recipe.tree.candidates:
            model = with_header(model, least_score=candidate_score(model, self.validation, recipe.tree.candidates))
        return calibrate(self._with_verifiers(model, len(recipe.verifiers)), self.validation, recipe.false_alarms)

    @cached_property
    def validation(self) -> list[Picture]:
        """The held-out pictures that set the calibration."""
        held = [
            p for part, (_, held) in zip(self.recipe.sets, self._splits, strict=True) if part.validate for p in held
        ]
        return [ignoring_small(picture, self.recipe.min_size) for picture in held]

    @cached_property
    def sampler(self) -> Sampler:
        """The training pictures."""
        corpus = build_corpus([training for training, _ in self._splits], self.work / self._corpus_name)
        objects, background = np.array(self._shares, float).T
        return Sampler(corpus, objects, background, self.recipe.least_label, self.recipe.augmentation)

    @cached_property
    def proposer(self) -> Model:
        """The model without its verifiers."""
        recipe, (features, gate) = self.recipe, self._features()
        tree, levels = self._tree(features, gate)
        header = Header(
            name=recipe.name,
            label=recipe.label,
            landmarks=min(self.sampler.landmarks, 2) if recipe.tree.choices else 0,
            colour=features.colour,
            min_size=recipe.min_size,
            threshold=0.5,
            least_height=recipe.least_height,
            features=features.kind,
            window=tree.window,
            merge=tree.merge,
            gate_score=recipe.tree.gate_score,
            support=recipe.tree.support,
            overlap=0.5 if recipe.verifiers else recipe.overlap,
            slack=recipe.slack,
            oversize_cost=recipe.oversize_cost,
            training={"recipe": msgspec.to_builtins(recipe), "levels": levels},
        )
        return Model(header, features, tree, gate=gate)

    def candidates(self, number: int) -> Arrays:
        """What the recipe's verifier `number` learns from."""
        part, teachers = self.recipe.verifiers[number], self._teachers(number)
        settings = (part.mining_passes, part.near_miss, self.recipe.seed)

        def mine() -> Arrays:
            return mine_candidates(self._with_verifiers(self.proposer, len(teachers)), self.sampler, *settings)

        return stage(self.work, stage_name("candidates", self._features_name, settings, *teachers), mine)

    def verifier(self, number: int) -> Verifier:
        """The recipe's verifier `number`. It suits any tree on the same features."""
        recipe, part, name = self.recipe, self.recipe.verifiers[number], self._verifier_name(number)

        def learn() -> Arrays:
            from streamdet_train.nets.verifier import VerifierTraining

            training = VerifierTraining(
                self.sampler, part, self.candidates(number), recipe.features.colour, recipe.seed
            )
            if self.start and (parents := [*self.start.verifiers[:1], *map(self.verifier, range(number))]):
                training.start_from(parents[-1].network)
            return training.run(self.work / f"{name}.pt")

        arrays = stage(self.work, name, learn)
        return Verifier(Network(**part_of(arrays, "network")), LinearHead(**part_of(arrays, "head")))

    def _with_verifiers(self, model: Model, count: int) -> Model:
        if not (parts := self.recipe.verifiers[:count]):
            return model
        stages = msgspec.convert(parts, tuple[Stage, ...], from_attributes=True)
        landmarks = self.sampler.landmarks if parts[-1].landmark_weight else 0
        header = msgspec.structs.replace(model.header, stages=stages, overlap=self.recipe.overlap, landmarks=landmarks)
        return replace(model, header=header, verifiers=tuple(map(self.verifier, range(count))))

    def _verifier_name(self, number: int) -> str:
        parents = [self._verifier_name(number - 1)] if self.start and number else []
        return stage_name("verifier", self._features_name, self._trained(number), *self._teachers(number), *parents)

    def _trained(self, number: int) -> VerifierRecipe:
        """A verifier's recipe, less what only the search reads."""
        searching = dict.fromkeys(("least_score", "carry", "vouch", "sure", "blend", "recheck"), 0)
        return msgspec.structs.replace(self.recipe.verifiers[number], **searching)

    def _teachers(self, number: int) -> list[str]:
        """The verifiers that candidates pass before this one learns from them. One that is used again learns once."""
        first = next(n for n in range(number + 1) if self._trained(n) == self._trained(number))
        return [self._verifier_name(n) for n in range(first if self.recipe.verifiers[number].proposed else 0)]

    def _features(self) -> tuple[Features, Gate | None]:
        recipe = self.recipe.features
        if not isinstance(recipe, BackboneRecipe):
            return Gradients(**msgspec.structs.asdict(recipe), soft=True), None
        arrays, gate = self._backbone, None
        if recipe.gated_layers:
            root = linear_head(
                arrays["gate.weights"].reshape(WINDOW, -1), arrays["gate.biases"].repeat(WINDOW) / WINDOW
            )
            gate = Gate(root, Network(**part_of(arrays, "late")))
        return Backbone.from_arrays(part_of(arrays, "early")), gate

    @cached_property
    def _backbone(self) -> Arrays:
        def learn() -> Arrays:
            from streamdet_train.nets.backbone import BackboneTraining

            assert isinstance(recipe.features, BackboneRecipe)
            training = BackboneTraining(self.sampler, recipe.features, recipe.least_height, recipe.seed)
            if self.start:
                if not isinstance(self.start.features, Backbone):
                    raise StreamdetError(f"`start`: {recipe.start} has no backbone to start from")
                training.start_from(self.start.features.network, self.start.gate.network if self.start.gate else None)
            return training.run(self.work / f"{self._features_name}.pt")

        recipe = self.recipe
        return stage(self.work, self._features_name, learn)

    def _tree(self, features: Features, gate: Gate | None) -> tuple[Tree, list[dict]]:
        recipe = self.recipe
        if not recipe.tree.choices:
            heads = part_of(self._backbone, "heads")
            return tree_of_heads(
                **heads, recipe=recipe.tree, least_height=recipe.least_height, aspect=self.sampler.aspect
            ), []
        trained = msgspec.structs.replace(recipe.tree, candidates=None, support=0.0, gate_score=0.0)
        features = Ungated(features, gate) if gate else features  # type: ignore[assignment]
        design = Design(self.sampler, features, recipe.tree, recipe.least_height, recipe.seed)
        return design.build(self.work, stage_name("tree", self._features_name, trained))

    @cached_property
    def _splits(self) -> list[tuple[list[Picture], list[Picture]]]:
        return [split(pictures, part.hold_out) for pictures, part in zip(self.sets, self.recipe.sets, strict=True)]

    @property
    def _shares(self) -> list[tuple[float, float]]:
        return [(part.objects, part.background) for part in self.recipe.sets]

    @cached_property
    def _corpus_name(self) -> str:
        return stage_name("yuv-corpus", [[p.fingerprint() for p in training] for training, _ in self._splits])

    @cached_property
    def _features_name(self) -> str:
        recipe = self.recipe
        data = (self._corpus_name, self._shares, recipe.least_label, recipe.augmentation, recipe.seed)
        start = [self.start.header] if self.start else []
        return stage_name("features", data, recipe.features, recipe.least_height, *start)
