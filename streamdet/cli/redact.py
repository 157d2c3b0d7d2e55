"""`streamdet redact`."""

import re
from contextlib import ExitStack, closing
from typing import Any

import click

from streamdet.cli import common


def _ids(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> list[int]:
    words = " ".join(values).replace(",", " ").split()
    if (values and not words) or not all(word.isdecimal() and len(word) < 16 for word in words):
        raise click.BadParameter("give track ids, as in 3,7.")
    return [int(word) for word in words]


def _spans(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> list[tuple[float, float]]:
    from streamdet.source import parse_time

    spans = []
    for text in (text.strip() for value in values for text in value.split(",")):
        ends = [end.strip() for end in re.split("[-–]", text)]
        if len(ends) != 2 or not any(ends):
            raise click.BadParameter(f"{text!r} is not a span: give START-END, as in 10-25.5 or 1:00-1:30.")
        spans.append((parse_time(ends[0] or "0"), parse_time(ends[1]) if ends[1] else float("inf")))
        if spans[-1][1] <= spans[-1][0]:
            raise click.BadParameter(f"the span {text} does not end after it starts.")
    return spans


@click.command("redact")
@click.argument("source", required=False)
@click.option("-o", "--output", metavar="VIDEO", help="Write the covered video: MP4, MKV, MOV, WebM, or an image.")
@click.option("--style", type=click.Choice(["blur", "mosaic", "solid"]), default="blur", help="The default is blur.")
@click.option("--events", metavar="FILE", help="Save what was found, to review, edit and apply with --from.")
@click.option("--from", "saved", metavar="EVENTS", help="Apply what --events saved for this video, with no search.")
@click.option("--keep", metavar="ID,...", multiple=True, callback=_ids, help="Leave these tracks of --from visible.")
@click.option(
    "--during",
    "spans",
    metavar="START-END,...",
    multiple=True,
    callback=_spans,
    help="Cover only in these time spans. The whole video is still written.",
)
@common.model_options
@common.span_options
@click.option("--quality", type=int, metavar="1-100", help="Of the video. The default is 70.")
@common.switch("mute", "Leave the sound out of the video.")
@common.config_option
@common.overwrite_option
@common.quiet_option
def command(style: str, saved: str | None, keep: list[int], spans: list[tuple[float, float]], **flags: Any) -> None:
    """Cover faces, or whatever the models find.

    Every frame is searched in full, down to 20 pixels and at a low threshold. Each track is padded, bridged and
    extended both ways in time. No detector finds every face: watch the result before you publish it.
    """
    from streamdet.redact.job import Covering, redact

    settings = common.settings_from(flags)
    covering = Covering(style=style, saved=saved, keep=keep, spans=spans)
    with common.stop_on_signal() as stop, ExitStack() as stack:
        events = stack.enter_context(closing(redact(settings, covering, config=flags["config"], stop=stop)))
        first = next(events)
        last = min(filter(None, (first.get("duration"), settings.end)), default=0)

        def next_pass() -> common.Progress:
            seconds = max(last - (settings.start or 0), 0)
            return stack.enter_context(common.Progress(quiet=settings.quiet, seconds=seconds, start=settings.start))

        progress = summary = next_pass()
        for event in events:
            if event["type"] == "start":
                progress.__exit__()
                progress = next_pass()
            progress.see(event)
        progress.__exit__()
        summary.summarise()
