"""Benchmarks. Each module with a `command` is one `streamdet-train bench` subcommand."""

from pathlib import Path
from typing import Any

import click

from streamdet_train.cli import ANY_PATH, FILE, LazyGroup

_MODULES = {
    name: f"bench.{name}"
    for name in (
        "faces",
        "hierarchy",
        "people",
        "video",
        "soak",
        "cameras",
        "tracking",
        "clips",
        "redaction",
        "identity",
    )
}


@click.group("bench", cls=LazyGroup, modules=_MODULES, invoke_without_command=True)
@click.option("--data", type=ANY_PATH, help="The folder that holds clips/ and test/.")
@click.option("--yunet", type=FILE, help="yunet_n_dynamic.onnx, from the libfacedetection.train project.")
@click.option("--yunet-opencv", type=FILE, help="Its yunet_n_320_320.onnx, since OpenCV 4 cannot read the other.")
@click.option("--only", multiple=True, help="Run only the detectors whose names contain this; may be repeated.")
@click.option("--speed-only", is_flag=True, help="Skip the test sets.")
@click.option("--plot", type=FILE, help="Draw accuracy against speed in this picture file.")
@click.pass_context
def command(context: click.Context, data: Path | None, **options: Any) -> None:
    """Time and score the face models beside YuNet, Haar and dlib HOG, on one core, or run another benchmark."""
    if context.invoked_subcommand is None:
        from streamdet_train.bench.detectors import compare

        if data is None:
            raise click.UsageError("Missing option '--data'.")
        for table in compare(data, **options):
            click.echo(table + "\n")
