"""Our face models beside the peers: time on the clips, accuracy on the test sets, and where our time goes."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np
from matplotlib.figure import Figure

from streamdet.engine.forms import FORM
from streamdet.engine.model import load_model
from streamdet.engine.network import Network, room_needed, run_network
from streamdet.engine.pyramid import Pyramid
from streamdet.engine.scratch import aligned, scratch
from streamdet.engine.search import Search
from streamdet.errors import StreamdetError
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

    jobs = {name: partial(_detect, peer) for name, peer in detectors.items()}
    times = {clip: milliseconds(jobs, frames) for clip, frames in clips.items()}
    rows = [[clip, *(f"{ms:.3g}" if ms < 100 else round(ms) for ms in row.values())] for clip, row in times.items()]
    header = [f"ms a frame ({FORM.name})", *detectors]
    if {"face", "YuNet, onnxruntime"} <= detectors.keys():
        header.append("YuNet ÷ face")
        for row, ms in zip(rows, times.values(), strict=True):
            row.append(f"{ms['YuNet, onnxruntime'] / ms['face']:.2f}")
    yield table(header, rows)
    yield _stages(clips)
    if speed_only:
        return

    wider, cmu = (read_set(data / "test" / name) for name in ("wider_dev", "cmu_mit"))
    scores = {}
    for name, peer in detectors.items():
        faces = scored(peer, cmu, LEAST_SIZES["cmu_mit"])
        precision = scored(peer, wider, LEAST_SIZES["wider_dev"]).average_precision()
        scores[name] = [round(100 * figure, 1) for figure in (precision, faces.recall_at(10), faces.recall_at(112))]
    header = ["Detector", "`wider_dev` AP", "`cmu_mit` recall at 10 false alarms", "at 112"]
    yield table(header, ([name, *figures] for name, figures in scores.items()))
    if plot:
        typical = {name: float(np.exp(np.mean([np.log(row[name]) for row in times.values()]))) for name in detectors}
        _plot(typical, {name: figures[0] for name, figures in scores.items()}, plot)


def _detect(peer: Peer, rgb: np.ndarray) -> np.ndarray:
    return peer(rgb, _LEAST, False)


def _frames(path: Path) -> list[np.ndarray]:
    with av.open(path) as container:
        step = max(container.streams.video[0].frames // _FRAMES, 1)
        frames = (frame for n, frame in enumerate(container.decode(video=0)) if n % step == 0)
        return [np.array(frame.to_ndarray(format="rgb24")) for frame in frames][:_FRAMES]


def _stages(clips: dict[str, list[np.ndarray]]) -> str:
    """Each stage's time is what it adds to those before it."""
    search = Search(load_model("face"), min_size=_LEAST)
    features, network = search.model.features, Network(**search.model.features.arrays())

    def pyramid(rgb: np.ndarray) -> Pyramid:
        return Pyramid(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY, scratch("luma", *rgb.shape[:2])))

    jobs = {
        "to grey": pyramid,
        "pyramid": lambda rgb: list(search.levels(pyramid(rgb))),
        "filter bank": lambda rgb: [features.compute(image, 1) for _, image in search.levels(pyramid(rgb))],
        "tree and merge": lambda rgb: search.candidates(pyramid(rgb)),
        "verifiers": lambda rgb: search.find(pyramid(rgb), 0.5),
    }
    rows, ceiling = [], _ceiling()
    for clip, frames in clips.items():
        parts = np.diff([0, *milliseconds(jobs, frames).values()])  # type: ignore[arg-type]
        products = sum(_products(network, *image.shape) for _, image in search.levels(pyramid(frames[0])))
        rate = products / parts[2] / 1e6
        rows.append([clip, *(f"{ms:.2f}" for ms in parts), f"{rate:.0f} ({rate / ceiling:.0%} of {ceiling:.0f})"])
    return table(["`face`, ms a frame", *jobs, "bank's billion multiply-adds a second"], rows)


def _products(network: Network, height: int, width: int) -> int:
    shapes, sides = np.array(network.shapes(height, width)), network.layers[:, 0]
    return int((shapes.prod(1) * sides**2 * np.r_[1, shapes[:-1, 2]]).sum())


def _ceiling() -> float:
    """Billions of multiply-adds a second in a stack of wide 3×3 convolutions that stays in the cache."""
    layers = np.array([(4, 2, 1, 48)] + [(3, 1, 1, 48)] * 12)
    weights = aligned(np.ones(48 * (16 + 12 * 9 * 48), np.int8))
    network = Network(layers, weights, np.zeros(13 * 48, np.int32), np.full(13 * 48, 8, np.int32))
    buffers = [scratch(name, room_needed(layers, 1, 128, 128, 0)) for name in ("ping", "pong")]
    took = milliseconds({"": lambda _: run_network(*network, *buffers, 1, 128, 128, 1, 0)}, buffers * 5)[""]
    return _products(network, 128, 128) / took / 1e6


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
