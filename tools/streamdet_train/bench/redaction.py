"""`streamdet-train bench redaction`: faces left showing, stray cover and time taken, beside deface."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from math import inf
from pathlib import Path

import click
import numpy as np

from streamdet.redaction.paint import paint
from streamdet.redaction.saved import Saved
from streamdet.redaction.selection import Selection
from streamdet.source import open_source
from streamdet.video import Canvas
from streamdet_train.bench.redaction_scores import Labels, Person, Score, brightest, longest_seen, read_labels, score
from streamdet_train.bench.timed import STREAMDET, Timing, ffmpeg, timed
from streamdet_train.bench.timing import table

_TURNS = {90: "transpose=clock", 180: "hflip,vflip", 270: "transpose=cclock"}
_COLUMNS = ("Clip", "Tool", "Frames", "Faces", "Showing", "Stray cover", "In the worst frame", "Seconds", "CPU seconds")

_Run = tuple[Iterator[np.ndarray], Timing, Person]  # the output's pictures, the time taken, and who was kept


@click.command("redaction")
@click.argument("clips", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--deface", type=click.Path(exists=True), help="The deface program, best installed with onnxruntime.")
@click.option("--seconds", type=float, help="Use only the start of each clip.")
@click.option("--megapixels", type=float, help="Use only so much of each clip's start: 80 is 39 frames of 1080p.")
@click.option(
    "--turn",
    multiple=True,
    type=click.Choice(list(map(str, _TURNS))),
    help="Turn each clip first, with no rotation tag. May be repeated.",
)
@click.option("--keep", is_flag=True, help="Keep one id of the face that is in view longest.")
@click.option("--planned", is_flag=True, help="Score the planned covers, and encode nothing.")
@click.option(
    "--cache",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep videos and events here. deface's results are used again, and so are events with --keep or --planned.",
)
def command(
    clips: Sequence[Path],
    deface: str | None,
    seconds: float | None,
    megapixels: float | None,
    turn: Sequence[str],
    keep: bool,
    planned: bool,
    cache: Path | None,
) -> None:
    """Redact CLIPS in solid black, with each tool's default search. Their labels are in labels/ beside them."""
    if keep and (turn or deface):
        raise click.UsageError("--keep cannot go with --turn or --deface.")
    if deface:
        timed(*STREAMDET, "detect", clips[0].absolute(), "--end", 1)  # so that compiling is not timed
    rows: list[tuple[object, ...]] = []
    with tempfile.TemporaryDirectory() as temporary:
        folder = cache or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        for degrees in map(int, turn or ["0"]):
            results: dict[str, list[tuple[Score, Timing]]] = {}
            turned = f", turned {degrees}°" * bool(degrees)
            for clip in clips:
                source, labels = _prepared(clip, folder, seconds, megapixels, degrees), read_labels(clip)
                runs = {"streamdet": _ours(source, folder / f"{source.stem}-streamdet", labels, keep, planned)}
                if deface:
                    runs["deface"] = _deface(deface, source, folder / f"{source.stem}-deface")
                for name, (pictures, timing, kept) in runs.items():
                    pairs = zip(_pictures(source), pictures, strict=False)  # deface may repeat or drop a last frame
                    upright = ([np.rot90(brightest(each), degrees // 90) for each in pair] for pair in pairs)
                    results.setdefault(name, []).append((score(upright, labels, kept), timing))
                rows += _rows(clip.stem + turned, {name: each[-1:] for name, each in results.items()}, keep)
            rows += _rows("all" + turned, results, keep)
    last = ["Kept face clear"] * keep + ["Time ÷ streamdet's"] * bool(deface)
    click.echo(table([*_COLUMNS, *last], rows))


def _prepared(clip: Path, folder: Path, seconds: float | None, megapixels: float | None, degrees: int) -> Path:
    """The clip, or a copy that is cut short or turned."""
    with open_source(clip) as source:
        info = source.info
    whole = info.duration or inf
    seconds = min(seconds or inf, round(1e6 * (megapixels or inf) / (info.width * info.height * info.fps), 1), whole)
    if seconds == whole and not degrees:
        return clip.absolute()
    path = folder.absolute() / f"{clip.stem}-{seconds:g}s-{degrees}.mp4"
    if not path.exists():
        filters = f"trim=duration={seconds},{_TURNS.get(degrees, 'null')}"
        encoding = ["-fps_mode", "passthrough", "-preset", "veryfast", "-crf", 14, "-an"]
        timed(*ffmpeg(), "-i", clip.absolute(), "-vf", filters, *encoding, path)
    return path


def _pictures(path: Path) -> Iterator[np.ndarray]:
    with open_source(path) as source:
        yield from (frame.rgb() for frame in source.frames())


def _ours(source: Path, stem: Path, labels: Labels, keep: bool, planned: bool) -> _Run:
    events, output, redact = Path(f"{stem}.jsonl"), Path(f"{stem}.mp4"), (*STREAMDET, "redact", source)
    writing = "--style", "solid", "--mute", "--overwrite", "-o", output
    if not (keep or planned):
        return _pictures(output), timed(*redact, "--events", events, *writing), {}
    timing = Timing(0, 0) if events.exists() else timed(*redact, "--events", events)
    person, track = longest_seen(labels, events) if keep else ({}, 0)
    if planned:
        return _painted(source, Saved(events), track), timing, person
    return _pictures(output), timed(*redact, "--from", events, *["--keep", track] * bool(track), *writing), person


def _painted(source: Path, saved: Saved, keep: int) -> Iterator[np.ndarray]:
    selection = Selection(saved.judge, keep={keep})
    with open_source(source) as video:
        for frame, (_, time, covers) in zip(video.frames(), saved.covers(), strict=True):
            canvas = Canvas.of(frame)
            paint(canvas, selection.choose(covers, time, time), "solid")
            yield canvas.rgb()


def _deface(program: str, source: Path, stem: Path) -> _Run:
    output, note = Path(f"{stem}.mp4"), Path(f"{stem}.json")
    if not note.exists():
        note.write_text(json.dumps(timed(program, "--replacewith", "solid", source, "-o", output)))
    return _pictures(output), Timing(*json.loads(note.read_text())), {}


def _rows(clip: str, results: dict[str, list[tuple[Score, Timing]]], keep: bool) -> Iterator[tuple[object, ...]]:
    """One for each tool."""
    ours = sum(timing.wall for _, timing in results["streamdet"])
    for tool, each in results.items():
        scores, timings = zip(*each, strict=True)
        faces, showing = sum(one.faces for one in scores), sum(len(one.showing) for one in scores)
        stray, clear = np.concatenate([one.stray for one in scores]), [frame for one in scores for frame in one.clear]
        wall, cpu = np.sum(timings, axis=0)
        figures = [f"{showing} ({showing / max(faces, 1):.2%})", f"{stray.mean():.2%}", f"{stray.max():.1%}"]
        figures += [f"{wall:.1f}", f"{cpu:.1f}"]
        if keep:
            figures.append(f"{sum(clear)} of {len(clear)} ({sum(clear) / max(len(clear), 1):.1%})")
        if len(results) > 1:
            figures.append(f"{wall / ours:.1f}" if ours else "-")
        yield clip, tool, len(stray), faces, *figures
