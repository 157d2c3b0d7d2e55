"""`streamdet detect`."""

import sys
from contextlib import closing
from typing import Any

import click

from streamdet.cli import common
from streamdet.events import Start
from streamdet.runtime.process import loading


@click.command("detect")
@click.argument("source", nargs=-1)
@click.option(
    "-o",
    "--output",
    metavar="VIDEO|FOLDER",
    help="Write the annotated video: MP4, MKV, MOV, WebM, or an image. In a folder, a stream is recorded in parts.",
)
@click.option("--events", metavar="FILE", help="Write the events here rather than to standard output.")
@common.switch("appearances", "Leave out the events for each frame: one message for each appearance.")
@click.option("--snapshots", metavar="FOLDER", help="Save the best view of each object, and its whole frame.")
@click.option("--clips", metavar="FOLDER", help="Save a clip of each visit.")
@click.option("--clip-before", metavar="SECONDS", help="How long before the visit a clip begins. The default is 5.")
@click.option("--clip-after", metavar="SECONDS", help="How long after the visit a clip ends. The default is 5.")
@click.option("--keep-days", metavar="DAYS", help="Remove older snapshots, clips and recordings of live sources.")
@click.option("--keep-gb", metavar="GB", help="Remove the oldest of them once they take more space.")
@common.model_options
@common.scan_options
@common.span_options
@click.option("--quality", type=int, metavar="1-100", help="Of the video. The default is 70.")
@common.switch("mute", "Leave the sound out of the video.")
@common.switch("work-map", "Shade the video by how much work the search of each block took.")
@common.switch("preview", "Serve the annotated pictures to a browser.")
@click.option("--preview-host", metavar="ADDRESS", help="Listen here. The default is 127.0.0.1, this machine alone.")
@click.option("--preview-port", type=int, metavar="PORT", help="The default is any free one.")
@click.option("--preview-key", metavar="KEY", help="The secret in the preview's address. The default is a random one.")
@common.stream_options
@click.option("--fps", metavar="FPS", help="The rate of numbered images. The default is 25.")
@common.config_option
@common.overwrite_option
@common.quiet_option
def command(source: tuple[str, ...], **flags: Any) -> None:
    """Find and track faces, and print events as JSON Lines.

    SOURCE is a video, an image, a folder or pattern of images, a URL, a camera's number or name, or - for standard
    input. It can be set in the config file instead, which keeps a password off the command line. Several are
    searched at once, and each event then has `source`.
    """
    with loading():
        from streamdet.pipeline.session import session
        from streamdet.sinks import EventFile

    settings = common.settings_from(flags | {"source": source[0] if len(source) == 1 else source})
    with common.stop_on_signal() as stop:
        stdout = getattr(sys.stdout.buffer, "raw", sys.stdout.buffer)
        printed = EventFile(stdout, brief=settings.appearances, stop=stop, name="standard output")
        sinks = [] if settings.events else [printed]
        with closing(session(settings, sinks=sinks, config=flags["config"], stop=stop)) as events:
            with stop.at_once():
                start = next(events)
            assert isinstance(start, Start)
            last = min(filter(None, (start.duration, settings.end)), default=0)
            seconds = 0 if len(settings.sources) > 1 else max(last - (settings.start or 0), 0)
            bar = bool(settings.events) or not sys.stdout.isatty()  # or it would garble the events
            with common.Progress(quiet=settings.quiet, seconds=seconds, start=settings.start, bar=bar) as progress:
                for event in events:
                    progress.see(event)
        progress.summarise()
