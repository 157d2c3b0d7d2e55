"""What the commands share: options, errors, signals and progress.

`--help` imports this, so anything slow to import is imported where it is used.
"""

from __future__ import annotations

import errno
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import click

from streamdet import events
from streamdet.errors import StreamdetError
from streamdet.runtime.process import prepare_process

if TYPE_CHECKING:
    from streamdet.settings import Settings

_Command = TypeVar("_Command", bound=Callable[..., Any])


def options(*each: Callable[[Any], Any]) -> Callable[[_Command], _Command]:
    """One decorator for several options, which `--help` lists in this order."""

    def decorate(command: _Command) -> _Command:
        for option in reversed(each):
            command = option(command)
        return command

    return decorate


def switch(name: str, help: str) -> Callable[[_Command], _Command]:
    """A flag that is None unless given, so that the config file can set it, and its `--no-` form can undo that."""
    key = name.replace("-", "_")
    return options(
        click.option(f"--{name}", key, flag_value=True, default=None, help=help),
        click.option(f"--no-{name}", f"no_{key}", is_flag=True, hidden=True),
    )


def _by_label(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> Any:
    pairs = {label: number for label, _, number in (value.rpartition("=") for value in values)}
    if "" in pairs and len(values) > 1:
        raise click.BadParameter("give one number for every model, or LABEL=NUMBER for each, as in face=24")
    return pairs.get("", pairs or None)


target_options = options(
    click.option(
        "--model",
        metavar="NAME|FILE",
        multiple=True,
        help="face (the default), face-svm, face-paper, person, person-svm or a model file. Repeat it to run several.",
    ),
    click.option(
        "--min-size",
        metavar="[LABEL=]PX",
        multiple=True,
        callback=_by_label,
        help="The least box height to search for, for every model or for one label.",
    ),
    click.option(
        "--threshold",
        metavar="[LABEL=]T",
        multiple=True,
        callback=_by_label,
        help="The least score to report, from 0 to 1, for every model or for one label.",
    ),
)
model_options = options(
    target_options,
    click.option("--workers", type=int, metavar="N", help="How many search at once. The default is one a core."),
)
span_options = options(
    click.option("--start", metavar="T", help="Begin here, in seconds or as a timecode such as 1:30."),
    click.option("--end", metavar="T", help="Stop here."),
    click.option("--rotate", type=int, metavar="90|180|270", help="Turn the picture clockwise first."),
)
stream_options = options(
    click.option(
        "--timeout", metavar="SECONDS", help="A live source that is silent so long is lost. The default is 10."
    ),
    click.option(
        "--reconnect", metavar="SECONDS", help="How long to try a lost source again. The default is for ever."
    ),
    click.option("--ca-file", metavar="PEM", help="Trust this certificate, such as a camera's own, for TLS."),
    click.option("--camera-size", metavar="WxH", help="Of a local camera. The default is its best mode."),
    click.option("--camera-rate", metavar="FPS", help="Of a local camera."),
    click.option("--camera-format", metavar="NAME", help="Of a local camera, such as mjpeg or yuyv422."),
)
scan_options = options(
    switch("full-scan", "Search all of every frame, rather than follow objects between searches."),
    click.option("--every", metavar="SECONDS", help="Search one frame in this many seconds."),
)
config_option = click.option("--config", metavar="YAML", help="Read settings from this file. Flags win over it.")
overwrite_option = switch("overwrite", "Replace outputs that exist.")
quiet_option = switch("quiet", "Print no progress or summary.")


def settings_from(flags: dict[str, Any], *, defaults: dict[str, Any] | None = None) -> Settings:
    """Settings from `defaults`, then the `config` flag's file, then the other flags. Each must name a setting."""
    from streamdet.settings import load_settings

    given = {name: value for name, value in flags.items() if value != () and not name.startswith("no_")}
    given |= {name.removeprefix("no_"): False for name, value in flags.items() if value and name.startswith("no_")}
    settings = load_settings(defaults=defaults, **given)
    if settings.quiet:
        logging.getLogger("streamdet").setLevel(logging.WARNING)
    return settings


def say(message: str) -> None:
    """Print a line on standard error, clear of any progress bar."""
    if "tqdm" in sys.modules:
        sys.modules["tqdm"].tqdm.write(message, file=sys.stderr)
    else:
        click.echo(message, err=True)


class _Say(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def _fail(message: str, status: int = 1) -> NoReturn:
    from streamdet.source import hide_passwords

    say("Error: " + hide_passwords(" ".join(message.splitlines())))
    sys.exit(status)


class Group(click.Group):
    """Commands whose log goes to standard error, and whose every foreseen failure is one line there."""

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        """Run as the whole of this process."""
        prepare_process()
        return self.main(*arguments, windows_expand_args=False, **keywords)  # a source may be a pattern

    def invoke(self, context: click.Context) -> Any:
        log = logging.getLogger("streamdet")
        log.handlers, log.propagate = [_Say()], False
        log.setLevel(logging.INFO)
        try:
            result = super().invoke(context)
            sys.stdout.flush()
            return result
        except click.exceptions.NoArgsIsHelpError:
            raise
        except click.UsageError as error:
            _fail(f"{error.format_message()} See `{(error.ctx or context).command_path} --help`.", 2)
        except StreamdetError as error:
            _fail(str(error))
        except KeyboardInterrupt:
            sys.exit(128 + signal.SIGINT)
        except MemoryError:
            _fail("out of memory")
        except OSError as error:
            closed = error.errno == errno.EPIPE or (
                os.name == "nt" and error.errno == errno.EINVAL and not error.filename
            )
            if closed or error.errno == errno.ENOSPC:  # or Python would try again to write what is left
                os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            if closed:  # the reader has what it wanted
                sys.exit(0)
            _fail(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error))
        finally:
            log.handlers, log.propagate = [], True
            log.setLevel(logging.NOTSET)


class Stop(threading.Event):
    """Set when a signal has asked the work to end."""

    interrupts = False

    @contextmanager
    def at_once(self) -> Iterator[None]:
        """Within this, the first signal already interrupts."""
        self.interrupts = True
        try:
            yield
        finally:
            self.interrupts = False


@contextmanager
def stop_on_signal() -> Iterator[Stop]:
    """An event that Ctrl-C, SIGTERM or SIGHUP sets, so that the work can end in good order. A second one interrupts.

    After any, leaving the block exits with the status that a shell expects.
    """
    stop, caught = Stop(), []

    def catch(number: int, frame: object) -> None:
        caught.append((number, time.monotonic()))
        if len(caught) == 1:
            stop.set()
        again = caught[-1][1] - caught[0][1] > 0.5  # a wrapper such as `timeout` or `uv run` delivers one signal twice
        if again or (stop.interrupts and len(caught) == 1):
            raise KeyboardInterrupt

    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        numbers.append(signal.SIGHUP)
    previous = {number: signal.signal(number, catch) for number in numbers}
    try:
        yield stop
    except KeyboardInterrupt:
        if not caught:
            raise
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    if caught:
        sys.exit(128 + caught[0][0])


class Progress:
    """Counts a run's events, and shows a bar on standard error if that is a terminal. A context manager."""

    def __init__(
        self, *, quiet: bool = False, seconds: float | None = None, start: float | None = None, bar: bool = True
    ) -> None:
        """`seconds` is how much video there is to do, where that is known, from `start`."""
        self.frames = self.tracks = self.cuts = 0
        self._faults = {"dropped": 0, "damaged": 0}
        self._quiet, self._began, self._start, self._bar = quiet, time.monotonic(), start or 0.0, None
        if bar and not quiet and sys.stderr.isatty():
            from tqdm import tqdm

            layout = "{percentage:3.0f}% {bar} {remaining} left{postfix}" if seconds else "{elapsed}{postfix}"
            self._bar = tqdm(total=seconds or None, bar_format=layout, leave=False, dynamic_ncols=True)

    def see(self, event: events.Event) -> None:
        """Take note of the next event."""
        if isinstance(event, events.FrameEvent):
            self.frames += 1
            if self._bar is not None:
                self._bar.set_postfix_str(f"{self.frames} frames, {self.tracks} tracks", refresh=False)
                done = max(event.time - self._start, self._bar.n)
                self._bar.update(min(done, self._bar.total or done) - self._bar.n)
        elif isinstance(event, events.End):
            self._faults["dropped"] += event.dropped
            self._faults["damaged"] += event.damaged
        else:
            self.tracks += isinstance(event, events.Enter)
            self.cuts += isinstance(event, events.Cut)

    def summarise(self) -> None:
        """Print the closing line, unless quiet."""
        seconds = max(time.monotonic() - self._began, 1e-6)
        counts = {"frame": self.frames, "track": self.tracks, "cut": self.cuts}
        parts = [f"{count} {name}{'s' * (count != 1)}" for name, count in counts.items()]
        parts += [f"{count} {name}" for name, count in self._faults.items() if count]
        if not self._quiet:
            say(f"{', '.join(parts)} in {seconds:.1f} s ({self.frames / seconds:.0f} frames a second)")

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar is not None:
            self._bar.close()
