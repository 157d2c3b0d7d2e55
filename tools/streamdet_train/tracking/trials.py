"""Detections for the trackers to work on: of labelled videos, and of composed sequences."""

from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np

from streamdet.engine.pyramid import Pyramid
from streamdet.engine.search import Search
from streamdet.source import open_source
from streamdet.tracks import observe, weak_threshold
from streamdet_train.data.jsonl import read_set
from streamdet_train.tracking.compose import SCENES, Composed, Figure, Scene, compose
from streamdet_train.tracking.contest import LABEL, Trial
from streamdet_train.tracking.scores import read_mot
from streamdet_train.tracking.simulate import THRESHOLD, SimulatedDetector


def video_trial(video: Path, search: Search) -> Trial:
    """Every frame searched in full. The labels are in the .txt file beside the video."""
    frames = []
    with open_source(str(video)) as source:
        for frame in source.frames():
            luma = frame.luma()
            frames.append((frame.time, observe(luma, {LABEL: _find(search, luma)})))
        truth = read_mot(video.with_suffix(".txt"), len(frames))
        return Trial(frames, truth, search.model.header.threshold, source.info.fps)


def composed_trials(training: Path, search: Search, seeds: Sequence[int]) -> dict[str, list[Trial]]:
    """Each scene once for each seed, from the portraits and backgrounds in `training`, searched by a face model."""
    portraits = [p for p in read_set(training / "portraits") if p.things[0].box and p.things[0].box[3] >= 40]
    backgrounds = read_set(training / "backgrounds")
    trials: dict[str, list[Trial]] = {name: [] for name in SCENES}
    for seed in seeds:
        random = np.random.default_rng(seed)
        for name, scene in SCENES.items():
            chosen = [portraits[i] for i in random.choice(len(portraits), scene.count, replace=False)]
            figures = [Figure(picture.grey(), box) for picture in chosen if (box := picture.things[0].box)]
            ground, threshold = backgrounds[random.integers(len(backgrounds))].grey(), search.model.header.threshold
            trials[name].append(
                composed_trial(scene, figures, ground, seed, lambda f: _find(search, f.luma), threshold)
            )
    return trials


def simulated_trials(seed: int = 0) -> list[Trial]:
    """Each scene from scikit-image's and matplotlib's sample pictures, with simulated detections. No model is used."""
    from matplotlib.cbook import get_sample_data
    from skimage import data

    hopper = cv2.imread(str(get_sample_data("grace_hopper.jpg", asfileobj=False)), cv2.IMREAD_GRAYSCALE)
    assert hopper is not None
    figures = [
        Figure(cv2.cvtColor(data.astronaut(), cv2.COLOR_RGB2GRAY), (178, 64, 92, 112)),
        Figure(hopper, (172, 112, 186, 222)),
        Figure(data.camera(), (195, 105, 70, 85)),
    ]
    figures += [Figure(grey[:, ::-1].copy(), (grey.shape[1] - x - w, y, w, h)) for grey, (x, y, w, h) in figures]
    ground = cv2.cvtColor(data.coffee(), cv2.COLOR_RGB2GRAY)
    return [
        composed_trial(scene, figures, ground, number, SimulatedDetector(number), THRESHOLD)
        for number, scene in enumerate(SCENES.values(), seed * len(SCENES))
    ]


def composed_trial(
    scene: Scene,
    figures: Sequence[Figure],
    background: np.ndarray,
    seed: int,
    detect: Callable[[Composed], np.ndarray],
    threshold: float,
) -> Trial:
    """One composed sequence, after `detect`."""
    frames, truth = [], []
    for frame in compose(scene, figures, background, seed):
        frames.append((frame.time, observe(frame.luma, {LABEL: detect(frame)})))
        truth.append(np.column_stack([frame.ids, frame.boxes]))
    return Trial(frames, truth, threshold, scene.fps)


def _find(search: Search, luma: np.ndarray) -> np.ndarray:
    return search.find(Pyramid(luma), weak_threshold(search.model.header.threshold))
