"""Our face models beside the peers: time on the clips, accuracy on the test sets, and where our time goes."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np
from matplotlib.figure import Figure

from streamdet.engine.model import load_model
from streamdet.engine.pyramid import Pyramid
from streamdet.engine.search import Search
from streamdet.engine.simd import SIMD
from streamdet.errors import StreamdetError
from streamdet.yuv import to_yuv
from streamdet_train.bench.peers import Peer, face_peers
from streamdet_train.bench.timing import milliseconds, ours, scored, table
from streamdet_train.data.jsonl import read_set
from streamdet_train.evaluate import LEAST_SIZES

_FRAMES, _LEAST = 30, 32


def compare(
    data: Path,
    *,
    yunet: Path | None,
    yunet_opencv: Path | None,
    only: Sequence[str],
    speed_only: bool,
    plot: Path | None,
) -> Iterator[str]:
    """The tables, as each is finished."""
    detectors = {"face": ours("face"), "face-svm": ours("face-svm"), **face_peers(yunet, yunet_opencv)}
    detectors = {name: peer for name, peer in detectors.items() if not only or any(part in name for part in only)}
    clips = {path.stem: _frames(path) for path in sorted((data / "clips").glob("*.mp4"))}
    if not clips:
        raise StreamdetError(f"{data / 'clips'}: no .mp4 clips")

    wider, cmu = (read_set(data / "test" / name) for name in ("wider_dev", "cmu_mit"))
    clips["`wider_dev` photos"] = [
        cv2.resize(picture.rgb(), (1024, 768)) for picture in wider[:: len(wider) // _FRAMES]
    ]
    jobs = {name: partial(_detect, peer) for name, peer in detectors.items()}
    times = {clip: milliseconds(jobs, frames) for clip, frames in clips.items()}
    rows = [[clip, *(f"{ms:.3g}" if ms < 100 else round(ms) for ms in row.values())] for clip, row in times.items()]
    header = [f"ms a frame ({SIMD.name})", *detectors]
    if {"face", "YuNet, onnxruntime"} <= detectors.keys():
        header.append("YuNet ÷ face")
        for row, ms in zip(rows, times.values(), strict=True):
            row.append(f"{ms['YuNet, onnxruntime'] / ms['face']:.2f}")
    yield table(header, rows)
    yield _stages(clips)
    if speed_only:
        return

    scores = {}
    for name, peer in detectors.items():
        faces = scored(peer, cmu, LEAST_SIZES["cmu_mit"])
        precisions = [scored(each, wider, LEAST_SIZES["wider_dev"]).average_precision() for each in (peer, _grey(peer))]
        scores[name] = [round(100 * figure, 1) for figure in (*precisions, faces.recall_at(10), faces.recall_at(112))]
    header = ["Detector", "`wider_dev` AP", "in grey", "`cmu_mit` recall at 10 false alarms", "at 112"]
    yield table(header, ([name, *figures] for name, figures in scores.items()))
    if plot:
        typical = {name: float(np.exp(np.mean([np.log(row[name]) for row in times.values()]))) for name in detectors}
        _plot(typical, {name: figures[0] for name, figures in scores.items()}, plot)


def _detect(peer: Peer, rgb: np.ndarray) -> np.ndarray:
    return peer(rgb, _LEAST, False)


def _grey(peer: Peer) -> Peer:
    return lambda rgb, least, whole: peer(np.dstack([cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)] * 3), least, whole)


def _frames(path: Path) -> list[np.ndarray]:
    with av.open(path) as container:
        step = max(container.streams.video[0].frames // _FRAMES, 1)
        frames = (frame for n, frame in enumerate(container.decode(video=0)) if n % step == 0)
        return [np.array(frame.to_ndarray(format="rgb24")) for frame in frames][:_FRAMES]


def _stages(clips: dict[str, list[np.ndarray]]) -> str:
    """Each stage's time is what it adds to those before it."""
    search = Search(load_model("face"), min_size=_LEAST)
    features = search.model.features

    def levels(rgb: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        pyramid = Pyramid(to_yuv(rgb))
        return [(image, pyramid.chroma(scale / features.reduction)) for scale, image in search.levels(pyramid)]

    jobs = {
        "from RGB, and pyramid": levels,
        "early layers": lambda rgb: [features.compute(luma, 1, chroma) for luma, chroma in levels(rgb)],
        "gate, later layers and tree": lambda rgb: search.candidates(Pyramid(to_yuv(rgb))),
        "verifiers": lambda rgb: search.find(Pyramid(to_yuv(rgb)), 0.5),
    }
    parts = {clip: np.diff([0, *milliseconds(jobs, frames).values()]) for clip, frames in clips.items()}  # type: ignore[arg-type]
    return table(["`face`, ms a frame", *jobs], ([clip, *(f"{ms:.2f}" for ms in own)] for clip, own in parts.items()))


def _plot(times: dict[str, float], precision: dict[str, float], path: Path) -> None:
    figure = Figure(figsize=(6.5, 4), layout="constrained")
    axes = figure.subplots()
    for number, name in enumerate(times):
        axes.scatter(times[name], precision[name], color="tab:red" if name.startswith("face") else "tab:blue")
        offset = (6, -12 if number % 2 else 5)
        axes.annotate(name, (times[name], precision[name]), xytext=offset, textcoords="offset points")
    axes.set(xscale="log", xlabel="ms a frame on one core (geometric mean of the clips)", ylabel="wider_dev AP")
    axes.margins(0.15)
    axes.grid(alpha=0.3)
    figure.savefig(path, dpi=100)
