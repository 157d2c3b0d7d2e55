"""The command reference, made from the commands themselves.

python -m streamdet_train.reference docs/commands.md
"""

import inspect
import sys
from collections.abc import Iterator
from pathlib import Path

import click

import streamdet.cli
import streamdet_train.cli

_PREFACE = """# Commands

This page is generated from the code: `python -m streamdet_train.reference docs/commands.md`.

Results go to standard output, and progress, warnings and errors to standard error. `streamdet` exits with 0 when all
went well or the reader of its output left, 1 on bad input or a source that ended too soon, 2 on a wrong command line,
130 after Ctrl-C and 143 after SIGTERM. A flag such as `--full-scan` that the [config file](settings.md) has turned on
is turned off by `--no-full-scan`.
"""


def reference() -> str:
    """The whole page, as Markdown."""
    programs = {"streamdet": streamdet.cli.main, "streamdet-train": streamdet_train.cli.command}
    sections = (part for name, group in programs.items() for part in _sections(click.Context(group, info_name=name)))
    return "\n".join((_PREFACE, *sections))


def _sections(context: click.Context) -> Iterator[str]:
    command = context.command
    usage = " ".join((context.command_path, *command.collect_usage_pieces(context)))
    text = inspect.cleandoc(command.help or "").partition("\f")[0].replace("\b\n", "")
    yield f"{'###' if context.parent else '##'} {context.command_path}\n\n```\n{usage}\n```\n\n{text}\n"
    options = (option for option in command.params if isinstance(option, click.Option))
    records = [record for option in options if (record := option.get_help_record(context))]
    if records:
        rows = [("Option", "Meaning"), ("---", "---"), *((f"`{names}`", meaning) for names, meaning in records)]
        yield "".join("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |\n" for row in rows)
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            if (child := command.get_command(context, name)) and not child.hidden:
                yield from _sections(click.Context(child, context, name))


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(reference(), encoding="utf-8")
