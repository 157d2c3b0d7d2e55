"""`streamdet-train bench tracking`: our tracker beside ByteTrack, scored by TrackEval."""

import json
from pathlib import Path

import click

# Each sequence's model, least size and least IoU. The face boxes were drawn by another convention than ours.
_SEQUENCES = {
    "david": ("face", None, 0.3),
    "freeman": ("face", 16, 0.3),
    "pets09": ("person", 48, 0.5),
    "tud_stadtmitte": ("person", None, 0.5),
}
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command("tracking")
@click.option("--sequences", type=_FOLDER, help=f"The folder with {', '.join(_SEQUENCES)}, as .mp4 and .txt.")
@click.option("--training", type=_FOLDER, help="The folder with portraits and backgrounds, to compose scenes from.")
@click.option(
    "--save-baseline", type=click.Path(path_type=Path), help="Write the simulated scores here, for the tests."
)
def command(sequences: Path | None, training: Path | None, save_baseline: Path | None) -> None:
    """Score both trackers on the same detections: simulated ones, and those of our models."""
    import streamdet
    from streamdet.catalogue import shipped_models
    from streamdet.engine.model import load_model
    from streamdet.engine.search import Search
    from streamdet_train.tracking.contest import contest, tracks_of
    from streamdet_train.tracking.scores import coverage
    from streamdet_train.tracking.trials import composed_trials, simulated_trials, video_trial

    click.echo("| Sequence | Tracker | HOTA | IDF1 | MOTA | Id switches |\n|---|---|---|---|---|---|")
    simulated = contest(simulated_trials())
    _print("simulated", simulated)
    if save_baseline:
        save_baseline.write_text(json.dumps(simulated, indent=2) + "\n", encoding="utf-8")
    if training:
        scenes = composed_trials(training, Search(load_model("face")), seeds=range(3))
        _print("composed", contest([trial for trials in scenes.values() for trial in trials]))
    covered = []
    for name, (model, min_size, least_overlap) in _SEQUENCES.items():
        if sequences and model in shipped_models():
            video = sequences / f"{name}.mp4"
            trial = video_trial(video, Search(load_model(model), min_size=min_size))
            _print(name, contest([trial], least_overlap))
            if model == "face":
                result = tracks_of(streamdet.detect(video, min_size=min_size))
                covered.append(f"{coverage(trial.truth, result, least_overlap):.1f}% of {name}")
    if covered:
        click.echo(f"\nWith `streamdet detect`, one id covers {' and '.join(covered)}.")


def _print(name: str, scores: dict[str, dict[str, float]]) -> None:
    for tracker, figures in scores.items():
        click.echo(f"| {name} | {tracker} | {' | '.join(map(str, figures.values()))} |")
