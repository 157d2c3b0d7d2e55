"""From labelled pictures and a recipe to a model: features, tree, verifiers, calibration."""

from dataclasses import dataclass, replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

import msgspec
import numpy as np

from streamdet.catalogue import Header, Stage
from streamdet.engine.features import Features
from streamdet.engine.features.filters import Filters
from streamdet.engine.features.gradients import Gradients
from streamdet.engine.model import Model
from streamdet.engine.network import Network
from streamdet.engine.readout import Readout
from streamdet.engine.verifier import Verifier
from streamdet.errors import StreamdetError
from streamdet_train.calibration import calibrate, candidate_score, with_header
from streamdet_train.data.corpus import build_corpus
from streamdet_train.data.pictures import Picture
from streamdet_train.data.sampler import Sampler
from streamdet_train.data.split import ignoring_small, split
from streamdet_train.mining import mine_false_alarms, random_background
from streamdet_train.recipe import FiltersRecipe, Recipe
from streamdet_train.stages import Arrays, stage, stage_name
from streamdet_train.tree.design import Design


@dataclass(frozen=True)
class Fit:
    """One training run. `sets` holds the pictures of each of the recipe's sets, and `work` what is finished."""

    recipe: Recipe
    sets: list[list[Picture]]
    work: Path

    def model(self) -> Model:
        """Do whatever is left of the training."""
        recipe = self.recipe
        if (recipe.verifiers or isinstance(recipe.features, FiltersRecipe)) and not find_spec("torch"):
            raise StreamdetError(f"the recipe {recipe.name} learns networks, which needs torch: install it first")
        if not any(picture.things for picture in self.validation):
            raise StreamdetError("no object is held out: give a set both `hold_out` and `validate: true`")
        model = self.proposer()
        for number in range(len(recipe.verifiers)):
            model = self.with_verifier(model, number)
        return calibrate(model, self.validation, recipe.false_alarms)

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
        objects, background, least = np.array(self._shares, float).T
        return Sampler(corpus, objects, background, least, self.recipe.least_label, self.recipe.augmentation)

    def proposer(self) -> Model:
        """The model without its verifiers."""
        recipe, features = self.recipe, self.features()
        tree, levels = Design(self.sampler, features, recipe.tree, recipe.least_height, recipe.seed).build(
            self.work, self._tree_name
        )
        header = Header(
            name=recipe.name,
            label=recipe.label,
            has_eyes=bool(np.isfinite(self.sampler.corpus.points).any()),
            min_size=recipe.min_size,
            threshold=0.5,
            least_height=recipe.least_height,
            features=features.kind,
            window=tree.window,
            merge=tree.merge,
            support=recipe.tree.support,
            overlap=0.5 if recipe.verifiers else recipe.overlap,
            oversize_cost=recipe.oversize_cost,
            training={"recipe": msgspec.to_builtins(recipe), "levels": levels},
        )
        model = Model(header, features, tree)
        if recipe.tree.candidates:
            model = with_header(model, least_score=candidate_score(model, self.validation, recipe.tree.candidates))
        return model

    def features(self) -> Features:
        """The features, learned if they are filters."""
        recipe = self.recipe.features
        if not isinstance(recipe, FiltersRecipe):
            return Gradients(cell=recipe.cell, orientations=recipe.orientations, signed=recipe.signed, soft=True)

        def learn() -> Arrays:
            from streamdet_train.nets.bank import learn_bank

            checkpoint = self.work / f"{self._features_name}.pt"
            return learn_bank(self.sampler, recipe, seed=self.recipe.seed, checkpoint=checkpoint)._asdict()

        return Filters.from_arrays(stage(self.work, self._features_name, learn))

    def with_verifier(self, model: Model, number: int) -> Model:
        """`model` and after it the recipe's verifier `number`, trained on its false alarms."""
        recipe, name = self.recipe.verifiers[number], self._verifier_name(number)
        arrays = stage(self.work, name, lambda: self._learn_verifier(model, number))
        readout = Readout(arrays.pop("readout_weights"), arrays.pop("readout_scales"))
        verifier = Verifier(recipe.crop, recipe.object_height, Network(**arrays), readout)
        added = Stage(recipe.crop, recipe.object_height, recipe.least_score, recipe.carry, recipe.vouch)
        last = number + 1 == len(self.recipe.verifiers)
        overlap = self.recipe.overlap if last else model.header.overlap
        header = msgspec.structs.replace(model.header, stages=(*model.header.stages, added), overlap=overlap)
        return replace(model, header=header, verifiers=(*model.verifiers, verifier))

    def _learn_verifier(self, model: Model, number: int) -> Arrays:
        from streamdet_train.nets.verifier import VerifierTraining

        recipe, seed = self.recipe.verifiers[number], self.recipe.seed
        training = VerifierTraining(self.sampler, recipe, seed)
        easy = random_background(self.sampler, 400_000, np.random.default_rng(seed))
        warm_up = stage_name(
            "warm-up", self._data_name, recipe.crop, recipe.object_height, recipe.layers, recipe.warm_up_steps
        )
        training.run(easy, recipe.warm_up_steps, self.work / f"{warm_up}.pt", cool_down=False)

        name, rng = self._verifier_name(number), np.random.default_rng([seed, number])
        hard = stage(self.work, f"mining-{name}", lambda: mine_false_alarms(model, self.sampler, recipe, rng))
        both = {key: np.concatenate([hard[key], easy[key][: len(hard[key]) // 10 + 1000]]) for key in hard}
        training.run(both, recipe.steps, self.work / f"{name}.pt")
        network, readout = training.export()
        return {**network._asdict(), "readout_weights": readout.weights, "readout_scales": readout.scales}

    @cached_property
    def _splits(self) -> list[tuple[list[Picture], list[Picture]]]:
        return [split(pictures, part.hold_out) for pictures, part in zip(self.sets, self.recipe.sets, strict=True)]

    @property
    def _shares(self) -> list[tuple[float, float, float]]:
        return [(part.objects, part.background, part.least_background) for part in self.recipe.sets]

    @cached_property
    def _corpus_name(self) -> str:
        return stage_name("corpus", [[p.fingerprint() for p in training] for training, _ in self._splits])

    @cached_property
    def _data_name(self) -> str:
        recipe = self.recipe
        return stage_name("data", self._corpus_name, self._shares, recipe.least_label, recipe.augmentation, recipe.seed)

    @cached_property
    def _features_name(self) -> str:
        return stage_name("filters", self._data_name, self.recipe.features)

    @cached_property
    def _tree_name(self) -> str:
        trained = msgspec.structs.replace(self.recipe.tree, candidates=None, support=0.0)
        return stage_name("tree", self._features_name, self.recipe.least_height, trained)

    def _verifier_name(self, number: int) -> str:
        # A verifier suits any tree on the same features, so a change to the tree or a cut-off does not retrain it.
        earlier = self._verifier_name(number - 1) if number else self._features_name
        part = self.recipe.verifiers[number]
        trained = (
            part.crop,
            part.object_height,
            part.jitter,
            part.layers,
            part.steps,
            part.warm_up_steps,
            part.mining_passes,
            part.near_miss,
        )
        return stage_name(f"verifier{number + 1}", earlier, trained)
