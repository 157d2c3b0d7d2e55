"""Building a g-network from the root down, choosing each level's node by its cost and measured selectivity.

Each node learns from the background that its ancestors pass, and its threshold conserves objects. As in the paper,
what is minimised is the mean number of dot products that a block of background costs.
"""

import json
import logging
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from streamdet.engine.features import Features
from streamdet.engine.head import LinearHead
from streamdet.engine.nodes import Classifiers
from streamdet.engine.pyramid import BLOCK
from streamdet.engine.tree import Tree
from streamdet.errors import StreamdetError
from streamdet_train.data.sampler import Sampler
from streamdet_train.recipe import NodeChoice, TreeRecipe
from streamdet_train.stages import Arrays, stage
from streamdet_train.tree.examples import Objects, draw_objects, mine_background
from streamdet_train.tree.learners import learn_node
from streamdet_train.tree.nodes import Node, additive_node, linear_head, pack, unpack
from streamdet_train.tree.poses import OCTAVE, Cell, Place, PoseTree
from streamdet_train.tree.windows import Patches

log = logging.getLogger(__name__)

_HELD = 5  # one example in this many sets the threshold and measures the pass rate, and is not learned from
_FEWEST = 5  # examples of each class, held and not, below which a node is not trained and says yes to all
_HARD_SHARE = 0.04  # of the background that reaches the leaves counts as their worst
_EXPECTED_PASS = 0.25  # what is assumed of the levels that are not built yet


class _Examples(NamedTuple):
    objects: np.ndarray
    held_objects: np.ndarray
    background: np.ndarray
    held_background: np.ndarray
    kept: float  # the share of the background that reached the classifier which is here


@dataclass(frozen=True)
class Design:
    """What a tree is trained from."""

    sampler: Sampler
    features: Features
    recipe: TreeRecipe
    least_height: float
    seed: int

    def build(self, work: Path, name: str) -> tuple[Tree, list[dict[str, Any]]]:
        """The tree, and what was measured at each level. Finished levels are kept in `work` under `name`."""
        nodes: list[Node] = []
        report = []
        for depth in range(1, self._poses.depth + 1):
            arrays = stage(work, f"level{depth}-{name}", partial(self._level, depth, nodes))
            report.append(json.loads(str(arrays.pop("report"))))
            nodes += unpack(Classifiers(**arrays))
        arrays = stage(work, f"placing-{name}", lambda: self._box_regression(nodes))
        shapes = arrays.pop("shapes")
        tree = self._poses.assemble(
            nodes, lambda p: self._pose(p, shapes[p.classifier]), box_regression=LinearHead(**arrays)
        )
        return tree, report

    @cached_property
    def _root(self) -> Cell:
        return Cell(octave=self.recipe.octave, tilt=self.recipe.tilt, view=self.recipe.view)

    @cached_property
    def _poses(self) -> PoseTree:
        return PoseTree(self._root, self.recipe.levels, window=self.recipe.window, cell=self.features.cell)

    @cached_property
    def _cutter(self) -> Patches:
        return Patches(self.features, self._poses)

    @cached_property
    def _objects(self) -> Objects:
        return self._draw(self._root, np.random.default_rng([self.seed, 0]))

    def _draw(self, cell: Cell, rng: np.random.Generator) -> Objects:
        return draw_objects(self.sampler, self._cutter, cell, self.least_height, self.recipe.objects, rng)

    def _pose(self, place: Place, shape: np.ndarray | None = None) -> np.ndarray:
        """A place's central pose. `shape` is its usual width and eyes, in heights from the centre."""
        middle = place.cell.middle
        height = self.least_height * 2 ** middle[OCTAVE]
        shape = np.r_[self.sampler.aspect, np.zeros(4)] if shape is None else shape
        return np.r_[middle[:2], shape[0] * height, height, np.tile(middle[:2], 2) + shape[1:] * height]

    def _level(self, depth: int, above: list[Node]) -> Arrays:
        rng, recipe = np.random.default_rng([self.seed, depth]), self.recipe
        so_far = self._poses.assemble(above, self._pose) if above else None
        background, reached = mine_background(
            self.sampler, self._cutter, so_far, self.least_height, recipe.background, rng
        )
        scarce = len(background) < recipe.background // 8
        if scarce and above:  # the levels above leave too little to learn from, so ordinary background is added
            easy, _ = mine_background(self.sampler, self._cutter, None, self.least_height, recipe.background // 4, rng)
            background = np.concatenate([background, easy])
        if len(background) < 10 * _FEWEST:
            raise StreamdetError("too little background: the objects fill the pictures; add some without any")
        arrivals = (
            self._cutter.walk(self._objects.patches, above),
            self._cutter.walk(background, [] if scarce else above),
        )

        # The level's middle classifier tries every choice, and the others follow it.
        classifiers = self._poses.classifiers_at(depth)
        leader = classifiers[len(classifiers) // 2]
        examples = self._examples(leader, background, arrivals, rng)
        trials = [self._trial(choice, examples, rng) for choice in recipe.choices]
        measured = [
            {
                "kind": c.kind,
                "size": c.size,
                "passes": round(passed, 4),
                "cost": round(c.size + passed * self._price(depth), 2),
            }
            for c, (_, passed) in zip(recipe.choices, trials, strict=True)
        ]
        best = int(np.argmin([trial["cost"] for trial in measured]))
        choice = recipe.choices[best]
        nodes = [
            trials[best][0]
            if c == leader
            else self._trial(choice, self._examples(c, background, arrivals, rng), rng)[0]
            for c in classifiers
        ]
        if depth == self._poses.depth and recipe.bootstrap and not scarce:
            nodes = self._bootstrapped(above, nodes, choice, background, arrivals, rng)
        report = {
            "blocks_reaching": round(reached, 5),
            "kind": choice.kind,
            "size": choice.size,
            "tried": measured,
        }
        log.info("  %.2f%% of blocks reach it; its nodes are %s, of size %d", 100 * reached, choice.kind, choice.size)
        return {**pack(nodes)._asdict(), "report": np.array(json.dumps(report))}

    def _bootstrapped(
        self,
        above: list[Node],
        leaves: list[Node],
        choice: NodeChoice,
        background: np.ndarray,
        arrivals: tuple[list, list],
        rng: np.random.Generator,
    ) -> list[Node]:
        """The leaves trained again with their own worst false alarms, which are too rare to be in `background`."""
        classifiers = self._poses.classifiers_at(self._poses.depth)
        examples = [self._examples(c, background, arrivals, rng) for c in classifiers]
        wanted = self.recipe.background // 4
        for _ in range(self.recipe.bootstrap):
            nodes = above + leaves
            least = float(np.quantile(np.maximum(self._best_leaves(background, nodes)[1], -99), 1 - _HARD_SHARE))
            tree = self._poses.assemble(nodes, self._pose)
            hard, _ = mine_background(self.sampler, self._cutter, tree, self.least_height, wanted, rng, least)
            walked = self._cutter.walk(hard, nodes)
            for n, classifier in enumerate(classifiers):
                windows = np.concatenate(
                    [
                        self._cutter.windows(hard, place, passed[scores >= least])
                        for place, (passed, scores) in zip(self._poses.places, walked, strict=True)
                        if place.classifier == classifier
                    ]
                )
                windows = windows[rng.permutation(len(windows))[:wanted]]
                examples[n] = examples[n]._replace(background=np.concatenate([examples[n].background, windows]))
            leaves = [self._trial(choice, own, rng)[0] for own in examples]
        return leaves

    def _best_leaves(self, patches: np.ndarray, nodes: list[Node]) -> tuple[np.ndarray, np.ndarray]:
        """For each patch, the place of its best leaf and that leaf's score; -1 and -∞ where none says yes."""
        winner, best = np.full(len(patches), -1), np.full(len(patches), -np.inf)
        for n, (passed, scores) in enumerate(self._cutter.walk(patches, nodes)):
            if self._poses.places[n].depth == self._poses.depth:
                better = scores > best[passed]
                winner[passed[better]], best[passed[better]] = n, scores[better]
        return winner, best

    def _examples(
        self, classifier: int, background: np.ndarray, arrivals: tuple[list, list], rng: np.random.Generator
    ) -> _Examples:
        """A classifier's windows, from all the places that share it."""
        places = [(n, place) for n, place in enumerate(self._poses.places) if place.classifier == classifier]
        total = sum(len(arrivals[1][n][0]) for n, _ in places)
        kept = min(self.recipe.background / max(total, 1), 1.0)
        objects, pictures, others = [], [], []
        for n, place in places:
            arrived = arrivals[0][n][0]
            arrived = arrived[place.cell.holds(self._objects.poses[arrived])]
            objects.append(self._cutter.windows(self._objects.patches, place, arrived))
            pictures.append(self._objects.pictures[arrived])
            arrived = arrivals[1][n][0]
            others.append(self._cutter.windows(background, place, arrived[rng.random(len(arrived)) < kept]))
        # Whole pictures are held back, since other views of an object that was learned from would flatter the node.
        order = np.unique(np.concatenate(pictures), return_inverse=True)[1]
        held = (order + places[0][1].depth) % _HELD == 0
        right, wrong = np.concatenate(objects), np.concatenate(others)
        cut = len(wrong) // _HELD
        return _Examples(right[~held], right[held], wrong[cut:], wrong[:cut], kept)

    def _trial(self, choice: NodeChoice, examples: _Examples, rng: np.random.Generator) -> tuple[Node, float]:
        """A node whose scores are log-odds, and the share of its background that it passes."""
        objects, held_objects, background, held_background, kept = examples
        if min(map(len, examples[:4])) < _FEWEST:
            prior = np.log((len(objects) + 1) * kept / (len(background) + 1))
            return replace(additive_node(np.zeros((1, objects.shape[1])), 127, prior), threshold=prior - 1), 1.0
        node = learn_node(choice, objects, background, penalty=self.recipe.penalty, rng=rng)
        node = node.conserving(held_objects, self.recipe.loss)
        right, wrong = node.scores(held_objects), node.scores(held_background)
        odds = LogisticRegression().fit(np.r_[right, wrong][:, None], np.arange(len(right) + len(wrong)) < len(right))
        scaled = node.rescaled(max(odds.coef_[0, 0], 1e-3), odds.intercept_[0] + np.log(kept))
        return scaled, float((wrong >= node.threshold).mean())

    def _price(self, depth: int) -> float:
        """The dot products that a yes to background at this level is expected to lead to."""
        if depth == self._poses.depth:
            return self.recipe.candidate_cost
        children = len(self._root.split(self.recipe.levels[depth - 1]))
        return children * (1 + _EXPECTED_PASS * self._price(depth + 1))

    def _box_regression(self, nodes: list[Node]) -> Arrays:
        """For each leaf classifier, the usual shape of its objects and a linear correction of their boxes.

        It learns from objects a little outside the block too, since those also get a yes.
        """
        reach, (low, high) = (-BLOCK / 2, 1.5 * BLOCK), self._root.octave
        objects = self._draw(
            replace(self._root, x=reach, y=reach, octave=(low - 0.3, high + 0.3)), np.random.default_rng(self.seed)
        )
        places, (winner, best) = self._poses.places, self._best_leaves(objects.patches, nodes)
        size = self._cutter.windows(objects.patches[:1], places[0]).shape[1]
        weights, biases = np.zeros((len(nodes), 4, size)), np.zeros((len(nodes), 4))
        shapes = np.tile(np.r_[self.sampler.aspect, np.zeros(4)], (len(nodes), 1))
        for classifier in self._poses.classifiers_at(self._poses.depth):
            won = [(p, np.flatnonzero(winner == n)) for n, p in enumerate(places) if p.classifier == classifier]
            rows = np.concatenate([chosen for _, chosen in won])
            if len(rows) < _FEWEST:
                continue
            truth = objects.shapes[rows]
            eyes = (truth[:, 4:] - np.tile(truth[:, :2], 2)) / truth[:, 3:4]
            shapes[classifier, 1:] = np.nansum(eyes, 0) / np.maximum(np.isfinite(eyes).sum(0), 1)
            central = np.concatenate([np.tile(self._pose(p), (len(chosen), 1)) for p, chosen in won])
            errors = np.c_[(truth[:, :2] - central[:, :2]) / central[:, 3:4], np.log(truth[:, 2:4] / central[:, 2:4])]
            windows = np.concatenate([self._cutter.windows(objects.patches, *pair) for pair in won]).astype(np.float32)
            confidence = 1 / (1 + np.exp(-best[rows] - 2))
            ridge = Ridge(alpha=float(windows.var(0).sum()) * 0.7, solver="lsqr").fit(windows, errors, confidence)
            weights[classifier], biases[classifier] = ridge.coef_, ridge.intercept_
        return {**linear_head(weights.reshape(-1, size), biases.ravel())._asdict(), "shapes": shapes}
