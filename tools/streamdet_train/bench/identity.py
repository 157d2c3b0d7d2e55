"""The face embedding and `group`: accuracy, false matches, cost beside `detect`, and clustering at scale."""

import multiprocessing
import tempfile
import time
from pathlib import Path

import click
import numpy as np

from streamdet.identity.embedder import Embedder
from streamdet.identity.people import Appearance, find_people
from streamdet_train.bench.timed import STREAMDET, Video, timed
from streamdet_train.bench.timing import table
from streamdet_train.cli import ANY_PATH
from streamdet_train.identity import people, programmes, verification

_TIMED_CLIPS = ("news_cuts_240p", "talk_show_cuts_532p", "party_occlusion_720p", "head_turns_1080p")


@click.command("identity")
@click.option("--lfw", type=ANY_PATH, help="The folder with LFW's pairs.csv, and its photos below.")
@click.option("--fairface", type=ANY_PATH, help="The folder with fairface_label_val.csv and fair_face/val/.")
@click.option("--cfp", type=ANY_PATH, help="CFP's Data/Images, to compose videos from.")
@click.option("--clips", type=ANY_PATH, help="The folder of clips, to time `group` beside `detect`.")
@click.option("--tracks", type=int, multiple=True, help="Cluster this many made-up tracks; may be repeated.")
@click.option("--short", is_flag=True, help="Use a tenth of the photos and people, and one minute of video.")
def command(
    lfw: Path | None, fairface: Path | None, cfp: Path | None, clips: Path | None, tracks: tuple[int, ...], short: bool
) -> None:
    """Score and time the grouping of faces by person. Each option gives one table."""
    step = 10 if short else 1
    if not (lfw or fairface or cfp or clips or tracks):
        raise click.UsageError("Give at least one of --lfw, --fairface, --cfp, --clips and --tracks.")
    with tempfile.TemporaryDirectory() as folder:
        if lfw:
            click.echo(_lfw(lfw, step) + "\n")
        if fairface:
            click.echo(_fairface(fairface, step) + "\n")
        if cfp:
            click.echo(_composed(cfp, step, Path(folder)) + "\n")
        if clips:
            click.echo(_cost(clips, 60 if short else 300, Path(folder)) + "\n")
    if tracks:
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:  # for each its own peak memory
            rows = pool.map(_clustering, tracks, 1)
        click.echo(table(["Tracks", "People", "Processor s", "Wall s", "Peak MB", "Precision", "Recall"], rows))


def _lfw(folder: Path, step: int) -> str:
    embedder = Embedder()
    scores, same, missed = verification.lfw(embedder, folder, step)
    folds, matched = verification.fold_accuracies(scores, same), scores >= embedder.threshold()
    header = ["LFW pairs", "Accuracy, ten folds", "Same person, matched at 1 in 10,000", "False matches", "No face"]
    accuracy = f"{folds.mean():.2%} ± {folds.std(ddof=1) / len(folds) ** 0.5:.2%}"
    return table(header, [[len(same), accuracy, f"{matched[same].mean():.1%}", matched[~same].sum(), missed]])


def _fairface(folder: Path, step: int) -> str:
    embedder = Embedder()
    groups = verification.fairface(embedder, folder, step)
    groups["All, within groups"] = np.concatenate(list(groups.values()))
    counts = {group: ((scores >= embedder.threshold()).sum(), len(scores)) for group, scores in groups.items()}
    rows = [[group, pairs, false, f"{1e4 * false / pairs:.2f}"] for group, (false, pairs) in counts.items()]
    return table(["FairFace group", "Pairs", "False matches", "In 10,000"], rows)


def _composed(cfp: Path, step: int, folder: Path, use: people.Use = "videos") -> str:
    random = np.random.default_rng(1)
    plans = programmes.plan_programmes(dict(list(people.cfp(cfp, use).items())[::step]), 4, random)
    (folder / "videos").mkdir()
    for number, shots in enumerate(plans):
        programmes.write_programme(shots, folder / "videos" / f"{number}.mp4", random)
    timed(*STREAMDET, "batch", folder / "videos", "--out", folder / "found")
    timed(*STREAMDET, "group", folder / "found", "-o", folder / "grouped")
    found: dict[programmes.Photo, str] = {}
    for events, shots in zip(sorted((folder / "grouped").glob("*.jsonl")), plans, strict=True):
        found |= programmes.identities_of(events, shots)
    rows, shown = [], [photo for shots in plans for shot in shots for photo in shot]
    for name, photos in {"All": shown, "Without the full profiles": [p for p in shown if not p.is_profile]}.items():
        seen = [photo for photo in photos if photo in found]
        scores = programmes.b_cubed([photo.person for photo in seen], [found[photo] for photo in seen])
        rows.append([name, len({p.person for p in photos}), len(photos), len(seen), *(f"{x:.3f}" for x in scores)])
    return table(["Composed appearances", "People", "Shown", "Detected", "B-cubed precision", "Recall"], rows)


def _cost(clips: Path, seconds: float, folder: Path) -> str:
    rows = []
    for name in _TIMED_CLIPS:
        video, events = Video.at(clips / f"{name}.mp4").looped(seconds, folder), folder / f"{name}.jsonl"
        detect = timed(*STREAMDET, "detect", video.path, "--events", events)
        group = timed(*STREAMDET, "group", events, "-o", folder / "grouped.jsonl", "--overwrite")
        shares = (f"{ours / theirs:.0%}" for ours, theirs in zip(group[::-1], detect[::-1], strict=True))
        rows.append([name, f"{detect.cpu:.1f}", f"{group.cpu:.1f}", *shares])
    return table([f"{seconds:g} s of", "detect, processor s", "group", "Added", "Added, by the clock"], rows)


def _clustering(tracks: int) -> list[object]:
    """A few people have thousands of the tracks and most have one or two, as in an archive. Each is beside another."""
    import resource  # not on Windows

    random, thresholds = np.random.default_rng(1), Embedder().model.header.thresholds
    truth = ((tracks / 2) ** random.random(tracks) ** 0.5).astype(int)
    looks = random.standard_normal((tracks, 128), np.float32)
    vectors = (0.8 * looks[truth] + 0.45 * random.standard_normal(looks.shape, np.float32)) / 128**0.5
    beside = [[n ^ 1] if n ^ 1 < tracks and truth[n ^ 1] != truth[n] else [] for n in range(tracks)]
    appearances = [Appearance(Path(), "", n, 1, beside[n], vector) for n, vector in enumerate(vectors)]
    find_people(appearances[:10], thresholds, {})  # loads the kernel
    wall, cpu = time.perf_counter(), time.process_time()
    found = find_people(appearances, thresholds, {})
    seconds = f"{time.process_time() - cpu:.1f}", f"{time.perf_counter() - wall:.1f}"
    pairs = [(truth[one.track], person.identity) for person in found for one in person.appearances]
    scores = (f"{score:.3f}" for score in programmes.b_cubed(*zip(*pairs, strict=True)))
    return [tracks, len(set(truth)), *seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10, *scores]
