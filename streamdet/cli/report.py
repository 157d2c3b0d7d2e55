"""`streamdet report`."""

from typing import Any

import click

from streamdet.cli.common import say


@click.command("report")
@click.argument("events")
@click.option("-o", "--output", metavar="PAGE", help="The default is the event file's name, ending in .html.")
@click.option("--source", metavar="VIDEO", help="The video that the events were made from, if it has moved.")
@click.option("--proxy", metavar="VIDEO", help="Write a copy that browsers can play, as MP4 or WebM, and play that.")
@click.option("--no-video", is_flag=True, help="Use the events alone: no thumbnails, and no decoding.")
@click.option("--overwrite", is_flag=True, help="Replace outputs that exist.")
@click.option("--quiet", is_flag=True, help="Print no progress or summary.")
def command(events: str, output: str | None, no_video: bool, quiet: bool, **options: Any) -> None:
    """Write one HTML page that indexes a video: its shots, and each appearance with a picture.

    For the events of redact it is the place to review the covers, and it gives the command that applies your edits.
    EVENTS is a file that detect, redact, batch or group wrote, or - for standard input.
    """
    from streamdet.report import write_report

    page = write_report(events, output, use_video=not no_video, progress=not quiet, **options)
    if not quiet:
        say(f"Wrote {page}")
