"""What each reading of the first paper is worth, on one leaf cell and on faces that are not CMU+MIT's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import cv2
import msgspec
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from tqdm import tqdm

from streamdet.engine.features.haar import Haar
from streamdet.engine.pyramid import Pyramid
from streamdet.errors import StreamdetError
from streamdet_train.data.jsonl import read_set
from streamdet_train.data.pictures import Picture, Thing
from streamdet_train.paper.f_network import choose_width, fit_svm
from streamdet_train.paper.faces import SIDE, Faces, in_window, random_poses, warped
from streamdet_train.paper.g_network import reduced_set
from streamdet_train.paper.normaliser import Normaliser
from streamdet_train.paper.recipe import Variation
from streamdet_train.paper.reduced_set import Expansion, reduce
from streamdet_train.paper.training import Training
from streamdet_train.reproduce.page import Page
from streamdet_train.tree.poses import Cell, Place, PoseTree

_CELL = Cell(x=(0, 2), y=(0, 2), octave=(0, 0.5), tilt=(0, 20))
_PORTRAITS, _VARIANTS, _BATCH = 2000, 20, 1500
_FEW = 8  # virtual vectors, as in a node near the root


@dataclass(frozen=True)
class _Reading:
    """The defaults are the paper's text, with nothing added."""

    cell: int = 4
    details: bool = False
    normalised: bool = False
    masked: bool = False
    equalised: bool = False
    variation: Variation = field(default_factory=Variation)


def is_frontal(face: Thing) -> bool:
    """The paper's test conditions: tilted by 20° at most, and not so turned that the nose is level with an eye."""
    left, right = np.array(face.eyes) @ [1, 1j]
    nose = (complex(*face.nose) - left) / (right - left) if face.nose else 0.5
    return bool(abs(np.angle(right - left, deg=True)) <= 20 and 0.15 <= nose.real <= 0.85)


def write(page: Page, training: Training) -> None:
    """The block `readings`."""
    pictures = read_set(training.data / "portraits")
    frontal = [p for p in pictures if p.things and p.things[0].eyes and is_frontal(p.things[0])]
    if not frontal:
        raise StreamdetError(f"{training.data / 'portraits'}: no frontal face has eyes")
    portraits, rows = frontal[:: -(-len(frontal) // _PORTRAITS)], []
    reductions = [(_FEW, 100), (training.counts[-1], 10_000)]  # vectors, and windows to a false alarm

    def add_row(name: str, experiment: _Experiment, svm: Expansion) -> None:
        reduced = [experiment.found(experiment.reduced(svm, count), rarity) for count, rarity in reductions]
        rows.append([name, f"{len(svm.vectors):,}", experiment.found(svm, 10_000), *reduced])

    for name, reading in tqdm(list(_readings(training.recipe.variation)), "readings", disable=None, leave=False):
        experiment = _Experiment(training, reading, portraits)
        add_row(name, experiment, svm := experiment.svm())

    # The rest build on the last. Its own false alarms stand in for those of a node's ancestors.
    more = experiment.windows_of(training.scenes, 6 * len(experiment.background))
    experiment.background = np.r_[experiment.background, more[np.argsort(-svm.scores(more))[: len(more) // 30]]]
    add_row("+ a second round of background", experiment, svm := experiment.svm())
    examples = experiment.faces, experiment.background, training.recipe.g_network.steps, experiment.rng
    refined = [experiment.found(reduced_set(svm, count, *examples), rarity) for count, rarity in reductions]
    rows.append(["+ reduced sets refined on the examples", "", "", *refined])
    header = ["Reading", "Support vectors", "The SVM, at 1 in 10,000"]
    page.table("readings", header + [f"{count} vectors, at 1 in {rarity:,}" for count, rarity in reductions], rows)


def _readings(variation: Variation) -> Iterator[tuple[str, _Reading]]:
    yield "The paper's text: 16×16 means of 4×4 pixels", (reading := _Reading())
    yield "+ normalised for mean and contrast", (reading := replace(reading, normalised=True))
    yield "+ only the coefficients under the face", (reading := replace(reading, masked=True))
    yield "(with histogram equalisation; not kept)", replace(reading, equalised=True)
    relit = Variation(mirror=variation.mirror, light=variation.light)
    yield "+ mirrored and relit faces", (reading := replace(reading, variation=relit))
    yield "+ means of 2×2 pixels", (reading := replace(reading, cell=2))
    yield "+ without the coarsest coefficients", (reading := replace(reading, details=True))
    yield "+ turned, warped and blended faces", replace(reading, variation=variation)


class _Experiment:
    """One reading's examples, as points."""

    def __init__(self, training: Training, reading: _Reading, portraits: Sequence[Picture]) -> None:
        recipe, self.rng = training.recipe, np.random.default_rng(training.recipe.seed)
        self._recipe = msgspec.structs.replace(recipe.f_network, batch=min(recipe.f_network.batch, _BATCH))
        self._features, self._side = Haar(cell=reading.cell, details=reading.details), SIDE // reading.cell
        (place,) = PoseTree(_CELL, [], window=(self._side,) * 2, cell=reading.cell).places
        self._points = partial(_points, reading, Normaliser.of(place, reading.cell, recipe.eye_distance))
        self._held_faces = self._points(self._placed(portraits, place, recipe.eye_distance))
        self._held_background = self.windows_of(training.held_out, 4 * self._recipe.background)
        faces = Faces(training.portraits, training.scenes, _VARIANTS, reading.variation, self.rng)
        self.faces = self._points(faces.windows(place, self._features, recipe.eye_distance, self.rng))
        self.background = self.windows_of(training.scenes, self._recipe.background)
        self._width = choose_width(self.faces, self.background, self._recipe, self.rng)

    def svm(self) -> Expansion:
        """The cell's f node."""
        return fit_svm(self.faces, self.background, self._width, self._recipe, self.rng)

    def reduced(self, svm: Expansion, count: int) -> Expansion:
        """The paper's reduction of it."""
        vectors, gammas = reduce(svm.vectors, svm.gammas, svm.width, count, rng=self.rng, steps=40)
        return svm._replace(vectors=vectors, gammas=gammas)

    def found(self, classifier: Expansion, rarity: int) -> str:
        """The share of the portraits that it finds, with one false alarm in `rarity` windows."""
        threshold = np.quantile(classifier.scores(self._held_background), 1 - 1 / rarity)
        return f"{(classifier.scores(self._held_faces) > threshold).mean():.0%}"

    def windows_of(self, scenes: Sequence[np.ndarray], count: int) -> np.ndarray:
        """About `count` random windows of the scenes' two largest levels, shuffled."""
        found, share = [], count / sum(1.25 * scene.size for scene in scenes)
        for image in (Pyramid(scene).level(scale) for scene in scenes for scale in (1, 0.5)):
            every = sliding_window_view(self._features.compute(image, self._side // 2)[..., 0], (self._side,) * 2)
            rows, columns = self.rng.integers(every.shape[:2], size=(int(share * image.size) + 1, 2)).T
            found.append(self._points(every[rows, columns].reshape(len(rows), -1)))
        return self.rng.permutation(np.concatenate(found))

    def _placed(self, portraits: Sequence[Picture], place: Place, min_distance: float) -> np.ndarray:
        """Each portrait, with its own surroundings, in a random pose of the cell."""
        poses, windows = random_poses(place, len(portraits), self.rng), []
        middles, steps = in_window(poses, place, self._features.cell, min_distance)
        for picture, middle, step in zip(portraits, 2 * middles, 2 * steps, strict=True):
            left, right = np.array(picture.things[0].eyes) @ [1, 1j]
            factor = step / (right - left)
            doubled = warped(picture.grey(), factor, middle - factor * (left + right) / 2, (2 * SIDE, 2 * SIDE))
            windows.append(self._features.compute(cv2.resize(doubled, (SIDE, SIDE)), 0).flatten())
        return np.array(windows)


def _points(reading: _Reading, normaliser: Normaliser, windows: np.ndarray) -> np.ndarray:
    if not reading.normalised:
        return windows / np.float32(256)
    if reading.equalised:
        windows = np.array([cv2.equalizeHist(window).ravel() for window in windows.compress(normaliser.mask, 1)])
    whole = reading.equalised or not reading.masked
    return (Normaliser(np.ones(windows.shape[1], bool)) if whole else normaliser).points(windows)
