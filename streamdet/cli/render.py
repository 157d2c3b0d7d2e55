"""`streamdet render`."""

from contextlib import closing
from typing import Any

import click

from streamdet.cli import common


@click.command("render")
@click.argument("events")
@click.option(
    "-o", "--output", metavar="VIDEO", required=True, help="MP4, MKV, MOV, WebM, an image, or a folder for photos."
)
@click.option("--source", metavar="VIDEO", help="The video that the events were made from, if it has moved.")
@click.option("--quality", type=int, default=70, metavar="1-100", help="Of the video. The default is 70.")
@click.option("--mute", is_flag=True, help="Leave the sound out.")
@click.option("--overwrite", is_flag=True, help="Replace outputs that exist.")
@click.option("--quiet", is_flag=True, help="Print no progress or summary.")
def command(events: str, output: str, quiet: bool, **options: Any) -> None:
    """Draw saved events on their video, without detecting again.

    EVENTS is a file that detect, redact or batch wrote, or - for standard input.
    """
    from streamdet.events import Start
    from streamdet.video.render import render

    with common.stop_on_signal() as stop, closing(render(events, output, **options)) as drawn:
        with stop.at_once():
            start = next(drawn)
        assert isinstance(start, Start)
        begin, last = start.start or 0, min(filter(None, (start.duration, start.end)), default=0)
        with common.Progress(quiet=quiet, seconds=max(last - begin, 0), start=begin) as progress:
            for event in drawn:
                progress.see(event)
                if stop.is_set():
                    break
        if not quiet:
            common.say(f"Drew {progress.frames} frame{'s' * (progress.frames != 1)} in {output}")
