"""The `streamdet` command. Each subcommand is a module here that parses and prints; the library does the work."""

import importlib

import click

from streamdet.cli.common import Group

COMMANDS = ("detect", "redact", "render", "report", "export", "batch", "group", "cameras")


class _Commands(Group):
    def list_commands(self, context: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        return importlib.import_module(f"streamdet.cli.{name}").command if name in COMMANDS else None


@click.group("streamdet", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="streamdet")
def main() -> None:
    """Find and track faces in video, on an ordinary CPU."""
