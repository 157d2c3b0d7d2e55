"""`streamdet group`."""

import sys
from typing import Any

import click

from streamdet.cli.common import say
from streamdet.runtime.process import loading

_LISTED = 10


@click.command("group")
@click.argument("events", nargs=-1, required=True)
@click.option("-o", "--output", metavar="FILE|FOLDER", required=True, help="A folder, unless there is one event file.")
@click.option("--known", metavar="FOLDER", help="Name people from photos: one file or subfolder a person.")
@click.option("--source", metavar="VIDEO", help="The video that the events were made from, if it has moved.")
@click.option("--overwrite", is_flag=True, help="Replace outputs that exist.")
@click.option("--quiet", is_flag=True, help="Print no progress or summary.")
def command(events: tuple[str, ...], output: str, quiet: bool, **options: Any) -> None:
    """Copy events, adding to each face an `identity` that the same person has in every shot and video.

    EVENTS are files that detect or redact wrote, or folders that batch wrote. Their videos are read again.
    This compares faces, which is biometric processing, and a match is no proof of who someone is.
    """
    with loading():
        from streamdet.group import group
        from streamdet.source import format_time

    found = group(events, output, progress=not quiet, **options)
    if not quiet:
        for person in found.people[:_LISTED]:
            say(f"{format_time(person.screen_time):>10}  {person.identity} ({_tracks(len(person.appearances))})")
        tracks, people = sum(len(person.appearances) for person in found.people), len(found.people)
        say(f"Wrote {output}: {_tracks(tracks)}, {people} {'identity' if people == 1 else 'identities'}")
    for problem in found.problems:
        say(f"Error: {problem}")
    if found.problems:
        sys.exit(1)


def _tracks(count: int) -> str:
    return f"{count} track{'s' * (count != 1)}"
