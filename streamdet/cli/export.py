"""`streamdet export`."""

import click


@click.command("export")
@click.argument("events")
@click.option("-o", "--output", metavar="FILE|FOLDER", help="The default is standard output. Crops need a folder.")
@click.option(
    "--format",
    type=click.Choice(["csv", "mot", "coco", "cvat", "webvtt", "crops"], case_sensitive=False),
    help="The default follows the output's extension: .csv, .txt, .json, .xml or .vtt.",
)
@click.option("--label", "labels", metavar="LABEL", multiple=True, help="Only objects with this label. Repeatable.")
@click.option("--source", metavar="VIDEO", help="The video to cut crops from, if it has moved.")
@click.option("--overwrite", is_flag=True, help="Replace outputs that exist.")
def command(
    events: str, output: str | None, format: str | None, labels: tuple[str, ...], source: str | None, overwrite: bool
) -> None:
    """Convert saved events for other tools, or save the best picture of each track.

    EVENTS is a file that detect, redact or batch wrote, or - for standard input.
    """
    from streamdet.export.formats import export

    export(events, output, format, labels=labels, source=source, overwrite=overwrite)
