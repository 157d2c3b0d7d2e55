"""`streamdet-train bench redaction`: faces left uncovered and time taken, beside deface.

Both tools paint solid black, and are judged by their output's pixels alone. A face that YuNet is sure of in the source
is uncovered if more than a tenth of its box is still lit. Pixels that were dark to begin with are not counted.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    import numpy as np

_SURE, _LEAST_HEIGHT, _MOST_LIT = 0.8, 40, 0.1
_DARK, _LIT = 28, 40  # luma: below the first is paint, and above the second is picture
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("redaction")
@click.argument("clips", nargs=-1, required=True, type=_FILE)
@click.option("--yunet", required=True, type=_FILE, help="YuNet's ONNX file.")
@click.option("--deface", type=_FILE, help="The deface program, best installed with onnx and onnxruntime.")
@click.option("--seconds", type=float, help="Use only the start of each clip. It needs ffmpeg.")
def command(clips: tuple[Path, ...], yunet: Path, deface: Path | None, seconds: float | None) -> None:
    """Redact CLIPS with each tool's default search."""
    tools = {"streamdet": [sys.executable, "-m", "streamdet", "redact", "--style", "solid", "--mute", "--quiet"]}
    if deface:
        tools["deface"] = [str(deface), "--replacewith", "solid"]
    click.echo("| Clip | Tool | Faces | Uncovered | Picture covered | Seconds | CPU seconds |\n" + "|---" * 7 + "|")
    rows: dict[str, list[tuple[float, ...]]] = {name: [] for name in tools}
    for clip in clips:
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, clip.name) if seconds else clip
            if seconds:
                trim = ["-t", str(seconds), "-an", "-c", "copy"]
                subprocess.run(["ffmpeg", "-v", "error", "-i", clip.absolute(), *trim, source], check=True)
            faces = sure_faces(source, yunet)
            for name, program in tools.items():
                output = Path(folder, f"by-{name}.mp4")
                times = _timed([*program, str(source.absolute()), "-o", str(output)])
                rows[name].append((sum(map(len, faces)), *judge(source, output, faces), *times))
                _print(clip.stem, name, rows[name][-1:])
    for name in tools:
        _print("all", name, rows[name])


def sure_faces(source: Path, yunet: Path) -> list[np.ndarray]:
    """For each frame, the boxes that YuNet is sure of at full size."""
    from streamdet.source import open_source
    from streamdet_train.bench.yunet import YuNet

    peer = YuNet(yunet)
    with open_source(source) as video:
        found = [peer.detect(frame.rgb(), threshold=_SURE) for frame in video.frames()]
    return [rows[rows[:, 3] >= _LEAST_HEIGHT, :4] for rows in found]


def judge(source: Path, output: Path, faces: list[np.ndarray]) -> tuple[int, float]:
    """How many of the faces are uncovered, and what share of the picture is covered."""
    import cv2

    from streamdet.source import open_source

    uncovered = painted = lit = 0
    with open_source(source) as original, open_source(output) as redacted:
        # Not strict: deface repeats or drops a last frame of some clips.
        for before, after, boxes in zip(original.frames(), redacted.frames(), faces, strict=False):
            was_lit = before.luma() > _LIT
            still_lit = was_lit & (cv2.resize(after.luma(), (before.width, before.height)) > _DARK)
            for x, y, width, height in boxes.round().astype(int):
                area = slice(max(y, 0), y + height), slice(max(x, 0), x + width)
                uncovered += int(still_lit[area].sum() > _MOST_LIT * was_lit[area].sum())
            lit += int(was_lit[::4, ::4].sum())
            painted += int(was_lit[::4, ::4].sum() - still_lit[::4, ::4].sum())
    return uncovered, painted / max(lit, 1)


def _timed(program: list[str]) -> tuple[float, float]:
    began, before = time.perf_counter(), os.times()
    result = subprocess.run(program, capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise click.ClickException(f"{program[0]} failed: {result.stderr[-500:]}")
    return time.perf_counter() - began, sum(os.times()[2:4]) - sum(before[2:4])


def _print(clip: str, tool: str, rows: list[tuple[float, ...]]) -> None:
    faces, uncovered, covered, seconds, cpu = map(sum, zip(*rows, strict=True))
    figures = f"{faces} | {uncovered} ({uncovered / max(faces, 1):.2%}) | {covered / len(rows):.0%}"
    click.echo(f"| {clip} | {tool} | {figures} | {seconds:.1f} | {cpu:.1f} |")
