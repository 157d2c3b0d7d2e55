"""The person models beside OpenCV's HOG people detector."""

from functools import partial
from pathlib import Path

import click
import numpy as np

from streamdet.source import open_source
from streamdet_train.bench.peers import Peer, hog_people
from streamdet_train.bench.redaction_scores import read_labels
from streamdet_train.bench.timing import milliseconds, ours, scored, table
from streamdet_train.cli import ANY_PATH
from streamdet_train.data.jsonl import read_set
from streamdet_train.evaluate import LEAST_SIZES

_EVERY, _MIN_SIZE, _INSIDE = 0.5, 64, 0.8  # seconds, pixels, and the share of a face's box


@click.command("people")
@click.option("--data", type=ANY_PATH, required=True, help="The folder that holds test/ and clips/.")
def command(data: Path) -> None:
    """Score and time the person models on inria_test, and count the clips' faces that lie in a person's box."""
    pictures, least = read_set(data / "test" / "inria_test"), LEAST_SIZES["inria_test"]
    detectors = {name: ours(name) for name in ("person", "person-svm")}
    faces = {name: f"{_faces_inside(peer, data / 'clips'):.1%}" for name, peer in detectors.items()}
    if hog := hog_people():
        detectors["OpenCV HOG"] = hog
    frames = [picture.rgb() for picture in pictures[:: len(pictures) // 20]]

    def search_all(peer: Peer, _: object) -> object:
        return [peer(frame, least, False) for frame in frames]

    times = milliseconds({name: partial(search_all, peer) for name, peer in detectors.items()}, frames[:1])
    curves = {name: scored(peer, pictures, least) for name, peer in detectors.items()}
    rows = [
        (
            n,
            f"{100 * c.average_precision():.1f}",
            f"{c.miss_rate():.1%}",
            f"{times[n] / len(frames):.1f}",
            faces.get(n, ""),
        )
        for n, c in curves.items()
    ]
    click.echo(table(["Detector", "`inria_test` AP", "Log-average miss rate", "ms a picture", "Faces in a box"], rows))


def _faces_inside(peer: Peer, clips: Path) -> float:
    inside = []
    for clip in sorted(clips.glob("*.mp4")):
        labels = read_labels(clip)
        with open_source(clip, every=_EVERY) as source:
            for frame in source.frames():
                people, faces = (
                    peer(frame.rgb(), _MIN_SIZE, False),
                    np.reshape(labels[frame.index]["faces"], (-1, 1, 4)),
                )
                stops = np.minimum(faces[..., :2] + faces[..., 2:], people[:, :2] + people[:, 2:4])
                shared = (stops - np.maximum(faces[..., :2], people[:, :2])).clip(0).prod(2)
                inside += (shared >= _INSIDE * faces[..., 2:].prod(2)).any(1).tolist()
    return float(np.mean(inside))
