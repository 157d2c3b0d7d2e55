"""`streamdet cameras`."""

import click

from streamdet.cli.common import say


@click.command("cameras")
def command() -> None:
    """List the cameras. Give one's index or name as the source of another command."""
    from streamdet.source.cameras import list_cameras

    cameras = list_cameras()
    for camera in cameras:
        click.echo(f"{camera.index}\t{camera.name}\t{camera.device}")
    if not cameras:
        say("No camera was found that you have permission to use.")
