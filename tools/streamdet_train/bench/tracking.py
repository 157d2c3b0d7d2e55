"""`streamdet-train bench tracking`: our tracker beside ByteTrack, counts at lines, and tracks on empty scenes."""

import json
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import click
import numpy as np

import streamdet
from streamdet.engine.model import load_model
from streamdet.engine.search import Search
from streamdet_train.bench.timing import table
from streamdet_train.data.jsonl import read_set
from streamdet_train.data.split import split
from streamdet_train.tracking.contest import contest, tracks_of
from streamdet_train.tracking.counts import LINES, ZONES, counted, labelled
from streamdet_train.tracking.scores import coverage, read_mot, score
from streamdet_train.tracking.stills import filmed
from streamdet_train.tracking.transitions import outcomes
from streamdet_train.tracking.trials import composed_trials, held_out_portraits, simulated_trials, video_trial

# Each sequence's model, min size and min IoU. The face boxes were drawn by another convention than ours.
_SEQUENCES = {
    "david": ("face", None, 0.3),
    "freeman": ("face", 16, 0.3),
    "pets09": ("person", 48, 0.5),
    "tud_stadtmitte": ("person", None, 0.5),
}
_EMPTY_FPS, _HELD_OUT = 10, 0.05  # every shipped recipe holds out at least this share of its backgrounds
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command("tracking")
@click.option("--sequences", type=_FOLDER, help=f"The folder with {', '.join(_SEQUENCES)}, as .mp4 and .txt.")
@click.option("--training", type=_FOLDER, help="The folder with colour_portraits and colour_things, to compose from.")
@click.option("--transitions", default=0, help="Compose so many changes of person from --training, and keep the first.")
@click.option("--empty", multiple=True, type=click.Path(path_type=Path), help="A set of pictures with nobody in them.")
@click.option("--minutes", default=60.0, show_default=True, help="Of video to make from the --empty sets.")
@click.option(
    "--save-baseline", type=click.Path(path_type=Path), help="Write the simulated scores here, for the tests."
)
def command(
    sequences: Path | None,
    training: Path | None,
    transitions: int,
    empty: Sequence[Path],
    minutes: float,
    save_baseline: Path | None,
) -> None:
    """Score both trackers on the same detections: simulated ones, and those of our models."""
    if transitions and not training:
        raise click.UsageError("--transitions needs --training.")
    scores = {"simulated": contest(simulated_trials())}
    if save_baseline:
        save_baseline.write_text(json.dumps(scores["simulated"], indent=2) + "\n", encoding="utf-8")
    if training:
        scores["composed"] = contest(composed_trials(training, Search(load_model("face")), seeds=range(3)))
    if sequences:
        scores |= _sequences(sequences)
    rows = [(name, tracker, *figures.values()) for name, own in scores.items() for tracker, figures in own.items()]
    click.echo(table(["Sequence", "Tracker", "HOTA", "IDF1", "MOTA", "Id switches"], rows))
    if sequences:
        _counts(sequences / "pets09.mp4")
    if training and transitions:
        _transitions(training, transitions)
    if empty:
        _empty(empty, minutes)


def _sequences(folder: Path) -> dict[str, dict[str, dict[str, float]]]:
    scores, covered = {}, []
    for name, (model, min_size, min_iou) in _SEQUENCES.items():
        video = folder / f"{name}.mp4"
        trial = video_trial(video, Search(load_model(model), min_size=min_size))
        result = tracks_of(streamdet.detect(video, model=model, min_size=min_size))
        scores[name] = {"`streamdet detect`": score([(trial.truth, result)], min_iou)} | contest([trial], min_iou)
        if model == "face":
            covered.append(f"{coverage(trial.truth, result, min_iou):.1f}% of {name}")
    click.echo(f"With `streamdet detect`, one id covers {' and '.join(covered)}.\n")
    return scores


def _counts(video: Path) -> None:
    model, min_size, _ = _SEQUENCES[video.stem]
    events = list(streamdet.detect(video, model=model, min_size=min_size, lines=LINES, zones=ZONES))
    truth = read_mot(video.with_suffix(".txt"), events[-1]["frames"])
    ours, theirs = counted(events), labelled(truth, (events[0]["width"], events[0]["height"]))
    rows = [(*key, theirs[key], ours[key]) for key in sorted(ours | theirs)]
    click.echo("\n" + table([f"Line or zone on {video.stem}", "Direction", "Labels", "streamdet"], rows))


def _transitions(training: Path, count: int) -> None:
    rows, figures = [], held_out_portraits(training)
    for grey, face_only in product((False, True), repeat=2):
        name = ("grey" if grey else "colour") + ", the face alone changes" * face_only
        newcomer, clear = np.transpose(list(outcomes(figures, count, grey=grey, face_only=face_only)))
        rows.append((name, count, np.sum(newcomer == 1), np.sum(newcomer > 0.5), f"{clear.mean():.1%}"))
    columns = ["Video", "Transitions", "The newcomer shows", "Over half of the blend does", "Kept face clear before"]
    click.echo("\n" + table(columns, rows))


def _empty(sets: Sequence[Path], minutes: float) -> None:
    pictures = [each for path in sets for each in split(read_set(path), _HELD_OUT)[1] if not each.things]
    tracks = {"face": 0, "person": 0}
    for seed, picture in enumerate(pictures):
        frames = filmed(picture.rgb(), 60 * minutes / len(pictures), _EMPTY_FPS, seed)
        for event in streamdet.detect(frames, fps=_EMPTY_FPS, model=list(tracks)):
            if event["type"] == "enter":
                tracks[event["label"]] += 1
                click.echo(f"{picture.path.name}: {event['label']} at {event['box']}", err=True)
    row = (len(pictures), f"{minutes:g}", *tracks.values())
    click.echo("\n" + table(["Empty scenes", "Minutes", "Face tracks", "Person tracks"], [row]))
