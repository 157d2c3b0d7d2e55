"""What the picture benchmarks share: our models as peers, interleaved timing, and tables."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache

import cv2
import numpy as np

from streamdet.detector import Detector
from streamdet_train.bench.peers import Peer
from streamdet_train.data.pictures import Picture
from streamdet_train.evaluate import WHOLE_CURVE
from streamdet_train.scoring import Curve, curve

_SLOW = 0.05  # seconds a frame, past which a detector gets only a few frames


def ours(model: str) -> Peer:
    """`Detector.detect` of one of our models."""
    detector = cache(lambda least, whole: Detector(model, min_size=least, threshold=WHOLE_CURVE if whole else None))
    return lambda rgb, least, whole: np.reshape(
        [(*d.box, d.score) for d in detector(least, whole).detect(rgb)], (-1, 5)
    )


def milliseconds(jobs: Mapping[str, Callable[[np.ndarray], object]], frames: Sequence[np.ndarray]) -> dict[str, float]:
    """Each job's mean time a frame on one thread: the median of five passes, in which the jobs take turns."""
    cv2.setNumThreads(1)

    def one_pass(job: Callable[[np.ndarray], object], some: Sequence[np.ndarray]) -> float:
        began = time.perf_counter()
        for frame in some:
            job(frame)
        return (time.perf_counter() - began) / len(some)

    passes: dict[str, list[float]] = {name: [] for name in jobs}
    for job in jobs.values():
        job(frames[0])
    slow = {name for name, job in jobs.items() if one_pass(job, frames[:1]) > _SLOW}
    for turn in range(5):
        for name, job in jobs.items():
            passes[name].append(one_pass(job, [frames[turn * len(frames) // 5]] if name in slow else frames))
    return {name: 1000 * float(np.median(times)) for name, times in passes.items()}


def scored(peer: Peer, pictures: Sequence[Picture], least: float) -> Curve:
    """A detector's whole curve on a set, in colour where the set has it."""
    return curve([peer(picture.rgb(), least, True) for picture in pictures], pictures)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Markdown."""
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in [header, ["---"] * len(header), *rows])
