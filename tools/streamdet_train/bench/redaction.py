"""`streamdet-train bench redaction`: faces left showing, stray cover and time taken, beside deface.

Both tools paint solid black, and are judged by the pixels that they write, against the clips' labels. The rules are
in docs/redaction.md.
"""

from __future__ import annotations

import gzip
import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import click
import cv2
import numpy as np

from streamdet.redaction.paint import paint
from streamdet.redaction.saved import Saved
from streamdet.redaction.selection import Selection
from streamdet.source import open_source
from streamdet.video import Canvas
from streamdet_train.bench.timed import STREAMDET, Timing, ffmpeg, timed

_MIN_HEIGHT, _MAX_SHOWN, _NEAR = 24, 0.1, 6  # pixels; a share of a face's middle; frames
_BLACK, _LIT = 24, 48  # of the brightest channel
_TURNS = {90: "transpose=clock", 180: "hflip,vflip", 270: "transpose=cclock"}

Labels = list[dict[str, list[list[int]]]]


@dataclass
class Score:
    """Of one clip."""

    faces: int = 0
    showing: list[tuple[int, list[int]]] = field(default_factory=list)  # frame and box
    stray: list[float] = field(default_factory=list)  # for each frame


@click.command("redaction")
@click.argument("clips", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--deface", type=click.Path(exists=True), help="The deface program, best installed with onnxruntime.")
@click.option("--seconds", type=float, help="Use only the start of each clip.")
@click.option("--turn", type=click.Choice(list(map(str, _TURNS))), help="Turn each clip first, with no rotation tag.")
@click.option("--planned", is_flag=True, help="Score the planned covers, and encode nothing.")
@click.option(
    "--cache",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep videos and events here. deface's results, and the events of --planned, are used again.",
)
def command(
    clips: Sequence[Path],
    deface: str | None,
    seconds: float | None,
    turn: str | None,
    planned: bool,
    cache: Path | None,
) -> None:
    """Redact CLIPS with each tool's defaults. Their labels are in labels/ beside them."""
    columns = ["Clip", "Tool", "Faces", "Showing", "Stray cover", "In the worst frame", "Seconds", "CPU seconds"]
    click.echo(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    results: dict[str, list[tuple[Score, Timing]]] = {}
    with tempfile.TemporaryDirectory() as temporary:
        folder, degrees = cache or Path(temporary), int(turn or 0)
        folder.mkdir(parents=True, exist_ok=True)
        for clip in clips:
            source, labels = _prepared(clip, folder, seconds, degrees), read_labels(clip)
            tools = {"streamdet": _planned if planned else _written}
            for name, tool in (tools | ({"deface": partial(_deface, deface)} if deface else {})).items():
                pictures, timing = tool(source, folder / f"{source.stem}-{name}")
                pairs = zip(_pictures(source), pictures, strict=False)  # deface may repeat or drop a last frame
                upright = ([np.rot90(_brightest(each), degrees // 90) for each in pair] for pair in pairs)
                results.setdefault(name, []).append((score(upright, labels), timing))
                _print(clip.stem, name, results[name][-1:])
    for name, rows in results.items():
        _print("all", name, rows)


def read_labels(clip: Path) -> Labels:
    """For each frame, the boxes of its `faces`, and the doubtful ones in `maybe`."""
    path = clip.parent / "labels" / f"{clip.stem}.jsonl.gz"
    if not path.exists():
        raise click.ClickException(f"{clip} has no labels: there is no {path}")
    with gzip.open(path, "rt") as lines:
        return list(map(json.loads, lines))


def score(pairs: Iterable[Sequence[np.ndarray]], labels: Labels) -> Score:
    """Judge each frame by its brightest channel, in the source and in the output."""
    result = Score()
    for number, (before, after) in enumerate(pairs):
        if after.shape != before.shape:  # deface scales to a multiple of 16
            after = cv2.resize(after, before.shape[::-1])
        for box in (box for box in labels[number]["faces"] if box[3] >= _MIN_HEIGHT):
            middle = after[_part(box, 0.2, 0.25, 0.8, 0.8)]
            result.faces += 1
            if middle.size and (middle > _BLACK).mean() > _MAX_SHOWN:
                result.showing.append((number, box))
        lit = before > _LIT
        painted = lit & ((after <= _BLACK) | (after < before // 2))
        for near in labels[max(number - _NEAR, 0) : number + _NEAR + 1]:
            for box in near["faces"] + near["maybe"]:
                painted[_part(box, -0.5, -0.5, 1.5, 1.5)] = False
        result.stray.append(np.count_nonzero(painted) / max(int(np.count_nonzero(lit)), lit.size / 10))
    return result


def _part(box: list[int], left: float, top: float, right: float, bottom: float) -> tuple[slice, slice]:
    x, y, width, height = box
    edges = [
        max(round(edge), 0) for edge in (y + top * height, y + bottom * height, x + left * width, x + right * width)
    ]
    return slice(*edges[:2]), slice(*edges[2:])


def _brightest(rgb: np.ndarray) -> np.ndarray:
    red, green, blue = cv2.split(rgb)
    return cv2.max(cv2.max(red, green), blue)


def _prepared(clip: Path, folder: Path, seconds: float | None, degrees: int) -> Path:
    if not seconds and not degrees:
        return clip.absolute()
    path = folder.absolute() / f"{clip.stem}-{seconds or 0:g}s-{degrees}.mp4"
    if not path.exists():
        filters = ",".join([*([f"trim=duration={seconds}"] if seconds else []), _TURNS.get(degrees, "null")])
        encoding = ["-fps_mode", "passthrough", "-preset", "veryfast", "-crf", 14, "-an"]
        timed(*ffmpeg(), "-i", clip.absolute(), "-vf", filters, *encoding, path)
    return path


def _pictures(path: Path) -> Iterator[np.ndarray]:
    with open_source(path) as source:
        yield from (frame.rgb() for frame in source.frames())


def _written(source: Path, stem: Path) -> tuple[Iterator[np.ndarray], Timing]:
    options = ["--style", "solid", "--mute", "--overwrite", "--events", f"{stem}.jsonl", "-o", f"{stem}.mp4"]
    return _pictures(Path(f"{stem}.mp4")), timed(*STREAMDET, "redact", source, *options)


def _planned(source: Path, stem: Path) -> tuple[Iterator[np.ndarray], Timing]:
    events = Path(f"{stem}.jsonl")
    timing = Timing(0, 0) if events.exists() else timed(*STREAMDET, "redact", source, "--events", events)

    def pictures(saved: Saved) -> Iterator[np.ndarray]:
        selection = Selection(saved.judge)
        with open_source(source) as video:
            for frame, (_, time, covers) in zip(video.frames(), saved.covers(), strict=True):
                canvas = Canvas.of(frame)
                paint(canvas, selection.choose(covers, time, time), "solid")
                yield canvas.rgb()

    return pictures(Saved(events)), timing


def _deface(program: str, source: Path, stem: Path) -> tuple[Iterator[np.ndarray], Timing]:
    output, note = Path(f"{stem}.mp4"), Path(f"{stem}.json")
    if not note.exists():
        note.write_text(json.dumps(timed(program, "--replacewith", "solid", source, "-o", output)))
    return _pictures(output), Timing(*json.loads(note.read_text()))


def _print(clip: str, tool: str, rows: list[tuple[Score, Timing]]) -> None:
    scores, timings = zip(*rows, strict=True)
    faces, showing = sum(each.faces for each in scores), sum(len(each.showing) for each in scores)
    stray = np.concatenate([each.stray for each in scores])
    wall, cpu = np.sum(timings, axis=0)
    figures = f"{faces} | {showing} ({showing / max(faces, 1):.2%}) | {stray.mean():.2%} | {stray.max():.1%}"
    click.echo(f"| {clip} | {tool} | {figures} | {wall:.1f} | {cpu:.1f} |")
