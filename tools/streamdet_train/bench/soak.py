"""`streamdet-train bench soak`: memory and open files over a very long run."""

import subprocess
import tempfile
from pathlib import Path

import click
import psutil

from streamdet_train.bench.timed import STREAMDET, Video, proportional_megabytes
from streamdet_train.bench.timing import table


@click.command("soak")
@click.argument("clip", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--frames", type=click.IntRange(1000), default=100_000, show_default=True)
@click.option("--video", is_flag=True, help="Write the annotated video too.")
def command(clip: Path, frames: int, video: bool) -> None:
    """Run `detect` with two workers on CLIP, an MP4, looped. Print memory and open files after each tenth.

    A clip with cuts is the harder test, since tracks keep ending. It needs Linux and ffmpeg.
    """
    with tempfile.TemporaryDirectory() as folder:
        short = Video.at(clip)
        long = short.looped((frames + 2000) * short.seconds / short.frames, Path(folder))
        detect = [*STREAMDET, "detect", str(long.path), "--workers", "2", *(["-o", f"{folder}/out.mp4"] * video)]
        rows: list[tuple[object, ...]] = []
        seen = tracks = 0
        with psutil.Popen(detect, stdout=subprocess.PIPE) as process:
            for line in process.stdout:
                tracks += line.startswith(b'{"type":"enter"')
                if line.startswith(b'{"type":"frame"') and (seen := seen + 1) % (frames // 10) == 0 and len(rows) < 10:
                    files = sum(each.num_fds() for each in (process, *process.children()))
                    rows.append((seen, tracks, f"{proportional_megabytes(process.pid):.1f}", files))
    if process.returncode:
        raise click.ClickException(f"detect ended with status {process.returncode}")
    click.echo(table(("Frames", "Tracks", "PSS of all processes, MB", "Open files"), rows))
