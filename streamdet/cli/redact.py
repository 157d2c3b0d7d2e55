"""`streamdet redact`."""

from contextlib import ExitStack, closing
from typing import Any

import click

from streamdet.cli import common

_REQUEST = ("saved", "matte", "style", "shape", "padding", "keep", "only", "also", "during", "boxes")


@click.command("redact")
@click.argument("source", required=False)
@click.option(
    "-o", "--output", metavar="PATH", help="Write the result: MP4, MKV, MOV, WebM, an image, or a folder for photos."
)
@click.option("--matte", metavar="VIDEO", help="Write the covers in white on black, for an editor.")
@click.option("--style", type=click.Choice(["blur", "mosaic", "solid"]), help="The default is blur.")
@click.option("--shape", type=click.Choice(["ellipse", "box"]), help="The default is an ellipse for a face.")
@click.option("--padding", type=float, metavar="SHARE", help="On each side, of the face's size. The default is 0.2.")
@click.option("--events", metavar="FILE", help="Save what was found, to review and then apply with --from.")
@click.option("--from", "saved", metavar="EVENTS", help="Apply what --events saved for this video, with no search.")
@click.option("--keep", metavar="ID|PHOTO,...", multiple=True, help="Leave these tracks or people visible.")
@click.option("--only", metavar="ID|PHOTO,...", multiple=True, help="Cover these tracks or people, and no others.")
@click.option("--also", metavar="ID,...", multiple=True, help="Cover these tracks, though they scored too little.")
@click.option(
    "--box",
    "boxes",
    metavar="X,Y,W,H[@START-END]",
    multiple=True,
    help="Cover this box too. X,Y,W,H:X,Y,W,H@START-END moves it steadily. May be repeated.",
)
@click.option(
    "--during",
    metavar="START-END,...",
    multiple=True,
    help="Cover only in these time spans. The whole video is still written.",
)
@common.model_options
@common.span_options
@common.stream_options
@click.option("--quality", type=int, metavar="1-100", help="Of the video. The default is 70.")
@common.switch("mute", "Leave the sound out of the video.")
@common.config_option
@common.overwrite_option
@common.quiet_option
def command(**flags: Any) -> None:
    """Cover faces, or whatever the models find.

    Every frame is searched in full, every way up and down to 20 pixels. A track that scores well is covered from
    end to end, and through its gaps. No detector finds every face: watch the result before you publish it.
    """
    from streamdet.events import Start
    from streamdet.redaction.job import Job
    from streamdet.redaction.request import Request

    request = Request(**{name: flags.pop(name) for name in _REQUEST})
    settings = common.settings_from(flags)
    given = [name for name, value in flags.items() if value not in (None, ())]
    job = Job(settings, request, flags=given, config=flags["config"])
    with common.stop_on_signal() as stop, ExitStack() as stack:
        bar = stack.enter_context(ExitStack())
        for event in stack.enter_context(closing(job.events(stop))):
            if isinstance(event, Start):
                bar.close()
                photos = event.photos or event.still
                last = min(filter(None, (event.duration, settings.end)), default=0)
                seconds = max(last - (settings.start or 0), 0)
                progress = bar.enter_context(
                    common.Progress(quiet=settings.quiet, seconds=seconds, start=settings.start)
                )
            progress.see(event)
        bar.close()
        if not (settings.output or request.matte):
            progress.summarise()
        elif not settings.quiet:
            written, visible = _count(job.summary.frames, "photo" if photos else "frame"), len(job.summary.visible)
            covered = _count(len(job.summary.covered), "track")
            common.say(f"{written} written, {covered} covered" + f", {visible} left visible" * bool(visible))


def _count(number: int, name: str) -> str:
    return f"{number} {name}{'s' * (number != 1)}"
