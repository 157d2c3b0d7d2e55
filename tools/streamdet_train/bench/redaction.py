"""`streamdet-train bench redaction`: faces left showing, stray cover and time taken, beside deface."""

import json
import tempfile
from collections.abc import Iterator, Sequence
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

_TURNS = {90: "transpose=clock", 180: "hflip,vflip", 270: "transpose=cclock"}
_COLUMNS = ("Clip", "Tool", "Faces", "Showing", "Stray cover", "In the worst frame", "Seconds", "CPU seconds")

_Run = tuple[Iterator[np.ndarray], Timing, Person]  # the output's pictures, the time taken, and who was kept


@click.command("redaction")
@click.argument("clips", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--deface", type=click.Path(exists=True), help="The deface program, best installed with onnxruntime.")
@click.option("--seconds", type=float, help="Use only the start of each clip.")
@click.option("--turn", type=click.Choice(list(map(str, _TURNS))), help="Turn each clip first, with no rotation tag.")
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
    turn: str | None,
    keep: bool,
    planned: bool,
    cache: Path | None,
) -> None:
    """Redact CLIPS in solid black, with each tool's default search. Their labels are in labels/ beside them."""
    if keep and (turn or deface):
        raise click.UsageError("--keep cannot go with --turn or --deface.")
    columns = [*_COLUMNS, *["Kept face clear"] * keep]
    click.echo(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    results: dict[str, list[tuple[Score, Timing]]] = {}
    with tempfile.TemporaryDirectory() as temporary:
        folder, degrees = cache or Path(temporary), int(turn or 0)
        folder.mkdir(parents=True, exist_ok=True)
        for clip in clips:
            source, labels = _prepared(clip, folder, seconds, degrees), read_labels(clip)
            runs = {"streamdet": _ours(source, folder / f"{source.stem}-streamdet", labels, keep, planned)}
            if deface:
                runs["deface"] = _deface(deface, source, folder / f"{source.stem}-deface")
            for name, (pictures, timing, kept) in runs.items():
                pairs = zip(_pictures(source), pictures, strict=False)  # deface may repeat or drop a last frame
                upright = ([np.rot90(brightest(each), degrees // 90) for each in pair] for pair in pairs)
                results.setdefault(name, []).append((score(upright, labels, kept), timing))
                _print(clip.stem, name, results[name][-1:], keep)
    for name, rows in results.items():
        _print("all", name, rows, keep)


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


def _print(clip: str, tool: str, rows: list[tuple[Score, Timing]], keep: bool) -> None:
    scores, timings = zip(*rows, strict=True)
    faces, showing = sum(each.faces for each in scores), sum(len(each.showing) for each in scores)
    stray = np.concatenate([each.stray for each in scores])
    wall, cpu = np.sum(timings, axis=0)
    figures = f"{faces} | {showing} ({showing / max(faces, 1):.2%}) | {stray.mean():.2%} | {stray.max():.1%}"
    clear = [frame for each in scores for frame in each.clear]
    kept = f" {sum(clear)} of {len(clear)} ({sum(clear) / max(len(clear), 1):.1%}) |" * keep
    click.echo(f"| {clip} | {tool} | {figures} | {wall:.1f} | {cpu:.1f} |{kept}")
