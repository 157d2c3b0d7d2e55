"""Detections for the trackers to work on: of labelled videos, and of composed sequences."""

from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np

from streamdet.engine.pyramid import Pyramid
from streamdet.engine.search import Search
from streamdet.source import open_source
from streamdet.tracks import observe, weak_threshold
from streamdet.yuv import Yuv, to_yuv
from streamdet_train.data.jsonl import read_set
from streamdet_train.data.split import split
from streamdet_train.tracking.compose import SCENES, Composed, Figure, Scene, compose
from streamdet_train.tracking.contest import LABEL, Trial
from streamdet_train.tracking.scores import read_mot
from streamdet_train.tracking.simulate import THRESHOLD, SimulatedDetector


def video_trial(video: Path, search: Search) -> Trial:
    """Every frame searched in full. The labels are in the .txt file beside the video."""
    frames, header = [], search.model.header
    with open_source(str(video)) as source:
        for frame in source.frames():
            picture = frame.yuv()
            frames.append((frame.time, observe(picture, {header.label: _find(search, picture)})))
        truth = read_mot(video.with_suffix(".txt"), len(frames))
        return Trial(frames, truth, header.threshold, source.info.fps, header.label)


def held_out_portraits(training: Path) -> list[Figure]:
    """Those with one face, of the portraits that `face` holds out."""
    pictures = (each for each in split(read_set(training / "colour_portraits"), 0.03)[1] if len(each.boxes()) == 1)
    return [Figure(each.rgb(), tuple(each.boxes()[0])) for each in pictures if each.boxes()[0, 3] >= 40]


def composed_trials(training: Path, search: Search, seeds: Sequence[int]) -> list[Trial]:
    """Each scene once for each seed, searched by a face model. The pictures are those that `face` holds out."""
    portraits = held_out_portraits(training)
    backgrounds = [each for each in split(read_set(training / "colour_things"), 0.08)[1] if not each.things]
    trials, threshold = [], search.model.header.threshold
    for seed in seeds:
        random = np.random.default_rng(seed)
        for scene in SCENES.values():
            figures = [portraits[i] for i in random.choice(len(portraits), scene.count, replace=False)]
            ground = backgrounds[random.integers(len(backgrounds))].rgb()
            trials.append(
                composed_trial(scene, figures, ground, seed, lambda f: _find(search, to_yuv(f.rgb)), threshold)
            )
    return trials


def simulated_trials(seed: int = 0) -> list[Trial]:
    """Each scene from scikit-image's and matplotlib's sample pictures, with simulated detections. No model is used."""
    from matplotlib.cbook import get_sample_data
    from skimage import data

    hopper = cv2.imread(str(get_sample_data("grace_hopper.jpg", asfileobj=False)), cv2.IMREAD_COLOR_RGB)
    assert hopper is not None
    figures = [
        Figure(data.astronaut(), (178, 64, 92, 112)),
        Figure(hopper, (172, 112, 186, 222)),
        Figure(cv2.cvtColor(data.camera(), cv2.COLOR_GRAY2RGB), (195, 105, 70, 85)),
    ]
    figures += [Figure(rgb[:, ::-1].copy(), (rgb.shape[1] - x - w, y, w, h)) for rgb, (x, y, w, h) in figures]
    ground = data.coffee()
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
        frames.append((frame.time, observe(frame.rgb, {LABEL: detect(frame)})))
        truth.append(np.column_stack([frame.ids, frame.boxes]))
    return Trial(frames, truth, threshold, scene.fps)


def _find(search: Search, picture: Yuv) -> np.ndarray:
    return search.find(Pyramid(picture), weak_threshold(search.model.header.threshold))
