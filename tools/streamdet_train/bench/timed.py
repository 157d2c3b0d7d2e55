"""What the benchmarks of whole commands share: timing a process, and making long videos from short ones."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import av
import click

STREAMDET = (sys.executable, "-m", "streamdet")


class Timing(NamedTuple):
    """Seconds that a command took, and of the processor in all its processes."""

    wall: float
    cpu: float


def timed(*command: object) -> Timing:
    """Run a command, with its standard output thrown away."""
    began, before = time.perf_counter(), os.times()
    result = subprocess.run([*map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if result.returncode:
        raise click.ClickException(f"{' '.join(map(str, command))} failed: {result.stderr[-500:]}")
    return Timing(time.perf_counter() - began, sum(os.times()[2:4]) - sum(before[2:4]))


def ffmpeg() -> tuple[str, ...]:
    """The start of an FFmpeg command line."""
    if not shutil.which("ffmpeg"):
        raise click.ClickException("this benchmark needs the program ffmpeg")
    return "ffmpeg", "-v", "error", "-nostdin", "-y"


class Video(NamedTuple):
    """A file and what its header says."""

    path: Path
    frames: int
    seconds: float
    height: int

    @classmethod
    def at(cls, path: Path) -> "Video":
        with av.open(str(path)) as container:
            stream = container.streams.video[0]
            return cls(path, stream.frames, (container.duration or 0) / 1e6, stream.codec_context.height)

    def looped(self, seconds: float, folder: Path) -> "Video":
        """Its pictures over and over for `seconds`, not encoded anew."""
        path = folder / f"{self.path.stem}-{seconds:g}s.mp4"
        if not path.exists():
            timed(*ffmpeg(), "-stream_loop", -1, "-i", self.path, "-t", seconds, "-map", "0:v:0", "-c", "copy", path)
        return Video.at(path)


def proportional_megabytes(pid: int) -> float:
    """The PSS of a process and its children. Linux only."""
    import psutil

    try:
        parent = psutil.Process(pid)
        return sum(each.memory_full_info().pss for each in (parent, *parent.children())) / 1e6
    except psutil.Error:  # it has just ended
        return 0.0


Table = tuple[Sequence[str], Iterable[Sequence[object]]]
"""A header and rows."""


class Bench(NamedTuple):
    """What each part of the video benchmark is given."""

    clips: list[Video]  # smallest picture first
    yunet: str
    seconds: float
    folder: Path  # for temporary files

    @classmethod
    def of(cls, clips: Iterable[Path], yunet: str, seconds: float, folder: Path) -> "Bench":
        return cls(sorted(map(Video.at, clips), key=lambda clip: (clip.height, clip.path)), yunet, seconds, folder)

    @property
    def large(self) -> list[Video]:
        """The clips of 720p and up, or else the largest."""
        return [clip for clip in self.clips if clip.height >= 720] or self.clips[-1:]
