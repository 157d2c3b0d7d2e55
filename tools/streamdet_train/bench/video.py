"""`streamdet-train bench video`: whole commands beside their peers."""

import platform
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import av
import click

from streamdet.engine.simd import SIMD
from streamdet.runtime.cores import usable_cores
from streamdet.video.formats import DEFAULT_QUALITY, FORMATS
from streamdet_train.bench import video_library, video_live, video_sizes
from streamdet_train.bench.timed import STREAMDET, Bench, Table, Video, ffmpeg, timed
from streamdet_train.bench.timing import table

_PEER = (sys.executable, "-P", Path(__file__).with_name("peer_loop.py"))
_WITHOUT_B_FRAMES = {
    "x264": ("-c:v", "libx264", "-preset", "veryfast", "-bf", 0),
    "x265": ("-c:v", "libx265", "-preset", "ultrafast", "-x265-params", "bframes=0:log-level=0"),
}


def _beside_decoding(video: Video) -> tuple[float, float]:
    """Frames a second of decoding alone and of `detect`: the better of two runs each, in turns."""
    runs = [(timed(*_PEER, video.path).wall, timed(*STREAMDET, "detect", video.path).wall) for _ in range(2)]
    decoding, ours = (video.frames / min(seconds) for seconds in zip(*runs, strict=True))
    return decoding, ours


def speed(bench: Bench) -> Table:
    """Frames a second of the whole command, start-up included. `detect` searches four or five frames a second and
    follows faces between them, so compare it with YuNet on five frames a second and a tracker, and compare --full-scan
    with YuNet on every frame. Those two that search every frame run on a third of the length. Decoding is PyAV's, with
    threads; it and `detect` take the better of two runs."""

    def rows() -> Iterator[tuple[object, ...]]:
        for clip in bench.large:
            video, third = (clip.looped(bench.seconds / part, bench.folder) for part in (1, 3))
            decoding, ours = _beside_decoding(video)
            sparse = video.frames / timed(*_PEER, video.path, bench.yunet, 5).wall
            full = third.frames / timed(*STREAMDET, "detect", third.path, "--full-scan").wall
            peer = third.frames / timed(*_PEER, third.path, bench.yunet).wall
            rates = (f"{rate:.0f}" for rate in (decoding, ours, sparse, full, peer))
            yield clip.path.stem, *rates, *(f"{ours / other:.2f}" for other in (decoding, sparse, peer))

    rates = ("Decoding", "detect", "YuNet, 5 a second", "--full-scan", "YuNet, every frame")
    return ("Clip", *rates, "detect ÷ decoding", "÷ YuNet, 5 a second", "÷ YuNet, every frame"), rows()


def no_b_frames(bench: Bench) -> Table:
    """Frames a second on the first five seconds of each clip, encoded anew without B-frames, and looped."""

    def rows() -> Iterator[tuple[object, ...]]:
        for clip in bench.large:
            for name, options in _WITHOUT_B_FRAMES.items():
                path = bench.folder / f"{clip.path.stem}-{name}.mp4"
                timed(*ffmpeg(), "-i", clip.path, "-t", min(bench.seconds / 3, 5), "-an", *options, path)
                video = Video.at(path).looped(bench.seconds, bench.folder)
                decoding, ours = timed(*_PEER, video.path).wall, timed(*STREAMDET, "detect", video.path).wall
                rates = (f"{video.frames / each:.0f}" for each in (decoding, ours))
                yield clip.path.stem, name, *rates, f"{decoding / ours:.2f}"

    return ("Clip", "Encoder", "Decoding", "detect", "detect ÷ decoding"), rows()


def output(bench: Bench) -> Table:
    """Frames a second with -o, beside FFmpeg's plain transcode at the same settings, on half the length."""
    settings = [
        part for pair in FORMATS[".mp4"].video_options(DEFAULT_QUALITY).items() for part in (f"-{pair[0]}", pair[1])
    ]

    def rows() -> Iterator[tuple[object, ...]]:
        for clip in bench.large:
            video, out = clip.looped(bench.seconds / 2, bench.folder), bench.folder / "out.mp4"
            plain = timed(*ffmpeg(), "-i", video.path, "-c:v", "libx264", *settings, out).wall
            ours = timed(*STREAMDET, "detect", video.path, "-o", out, "--overwrite").wall
            yield clip.path.stem, f"{video.frames / plain:.0f}", f"{video.frames / ours:.0f}", f"{plain / ours:.0%}"

    return ("Clip", "FFmpeg", "detect -o", "Of FFmpeg"), rows()


PARTS: dict[str, Callable[[Bench], Table]] = {
    "speed": speed,
    "no-b-frames": no_b_frames,
    "output": output,
    "accuracy": video_library.accuracy,
    "serial": video_library.serial,
    "stream": video_library.stream,
    "start": video_sizes.start,
    "live": video_live.live,
    "sizes": video_sizes.sizes,
    "batch": video_sizes.batch,
}


@click.command("video")
@click.argument("clips", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--yunet", required=True, type=click.Path(exists=True, dir_okay=False), help="YuNet's ONNX file.")
@click.option("--seconds", type=click.FloatRange(3), default=120, show_default=True, help="Loop each clip so long.")
@click.option("--only", type=click.Choice(list(PARTS)), multiple=True, help="Print only this table; may be repeated.")
def command(clips: tuple[Path, ...], yunet: str, seconds: float, only: tuple[str, ...]) -> None:
    """Time whole commands on CLIPS, which are MP4 files, beside decoding alone, YuNet loops and FFmpeg.

    Speed is measured on those of 720p and up. Every input's length scales with --seconds. It needs Linux and ffmpeg.
    Accuracy is measured on those that have labels in the folder `labels` beside them.
    """
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench.of(clips, yunet, seconds, Path(folder))
        timed(*STREAMDET, "detect", clips[0], "--end", 0.5)  # compiles, if need be
        click.echo(_machine() + "\n")
        for name in only or PARTS:
            began = time.perf_counter()
            click.echo(" ".join((PARTS[name].__doc__ or "").split()) + "\n\n" + table(*PARTS[name](bench)) + "\n")
            click.echo(f"{name} took {time.perf_counter() - began:.0f} s\n", err=True)


def _machine() -> str:
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text(encoding="utf-8"))
    versions = f"Python {platform.python_version()}, PyAV {av.__version__}"
    return f"{usable_cores()} cores of {named[1] if named else platform.machine()}, with {SIMD.name}; {versions}."
