"""The person model, with and without its verifiers, beside OpenCV's HOG people detector."""

import tempfile
from functools import partial
from pathlib import Path

import click

from streamdet_train.cli import ANY_PATH


@click.command("people")
@click.option("--data", type=ANY_PATH, required=True, help="The folder that holds test/.")
def command(data: Path) -> None:
    """Score and time the person model on inria_test."""
    import msgspec

    from streamdet.engine.model import Model, load_model
    from streamdet_train.bench.peers import hog_people
    from streamdet_train.bench.timing import milliseconds, ours, scored, table
    from streamdet_train.data.jsonl import read_set
    from streamdet_train.evaluate import LEAST_SIZES

    pictures, least, model = read_set(data / "test" / "inria_test"), LEAST_SIZES["inria_test"], load_model("person")
    with tempfile.TemporaryDirectory() as folder:
        header = msgspec.structs.replace(model.header, stages=(), least_score=-1e9, calibration=(1.0, 0.0))
        Model(header, model.features, model.tree).save(Path(folder, "tree.npz"))
        detectors = {"person": ours("person"), "person, its tree alone": ours(f"{folder}/tree.npz")}
        if hog := hog_people():
            detectors["OpenCV HOG"] = hog
        jobs = {name: partial(lambda peer, rgb: peer(rgb, least, False), peer) for name, peer in detectors.items()}
        frames = [picture.rgb() for picture in pictures[:: len(pictures) // 20]]
        times = milliseconds(
            {name: lambda _, job=job: list(map(job, frames)) for name, job in jobs.items()}, frames[:1]
        )  # type: ignore[misc]
        curves = {name: scored(peer, pictures, least) for name, peer in detectors.items()}
    rows = [
        (name, f"{100 * c.average_precision():.1f}", f"{c.miss_rate():.1%}", f"{times[name] / len(frames):.1f}")
        for name, c in curves.items()
    ]
    click.echo(table(["`inria_test`", "AP", "log-average miss rate", "ms a picture"], rows))
