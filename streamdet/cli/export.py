"""`streamdet export`."""

from typing import Any

import click

_FORMATS = ["csv", "tracks", "people", "mot", "coco", "cvat", "webvtt", "crops", "frames"]


@click.command("export")
@click.argument("events", nargs=-1, required=True)
@click.option("-o", "--output", metavar="FILE|FOLDER", help="The default is standard output. Pictures need a folder.")
@click.option(
    "--format",
    type=click.Choice(_FORMATS, case_sensitive=False),
    help="The default follows the output's extension: .csv, .txt, .json, .xml or .vtt.",
)
@click.option("--label", "labels", metavar="LABEL", multiple=True, help="Only objects with this label. Repeatable.")
@click.option("--align", is_flag=True, help="Align crops to 112×112 by their landmarks, as recognition models expect.")
@click.option("--source", metavar="VIDEO", help="The video to cut pictures from, if it has moved.")
@click.option("--overwrite", is_flag=True, help="Replace outputs that exist.")
def command(events: tuple[str, ...], **options: Any) -> None:
    """Convert saved events for other tools, or save the best picture of each track.

    EVENTS are files that detect, redact, batch or group wrote, folders of them, or - for standard input.
    The format csv has a row for each detection, tracks for each track, and people for each person and source.
    """
    from streamdet.export.formats import export

    export(events, **options)
