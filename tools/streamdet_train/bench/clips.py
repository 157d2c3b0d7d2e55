"""`streamdet-train bench clips`: recall and false reports on labelled clips, beside YuNet.

The rules are in docs/tracking.md.
"""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

import streamdet
from streamdet.source import open_source
from streamdet_train.bench.redaction_scores import Labels, read_labels
from streamdet_train.bench.timing import table
from streamdet_train.bench.yunet import YuNet
from streamdet_train.scoring import overlaps

_MIN_HEIGHT, _FOUND, _EXCUSED = 40, 0.4, 0.2  # pixels, and two IoUs
_YUNET_SCALE = 0.5  # at which it finds faces from 32 pixels, as `face` does by default


class Tally(NamedTuple):
    """Counts of boxes, over frames."""

    faces: int = 0
    found: int = 0
    reported: int = 0
    false: int = 0

    @property
    def recall(self) -> float:
        """In percent."""
        return 100 * self.found / self.faces if self.faces else np.nan

    @property
    def false_reports(self) -> float:
        """In percent of what was reported."""
        return 100 * self.false / max(self.reported, 1)


def total(tallies: Iterable[Tally]) -> Tally:
    """Their sum."""
    return Tally(*map(sum, zip(*tallies, strict=True)))


def tally(labels: Labels, reports: Sequence[Sequence[Sequence[float]] | np.ndarray]) -> Tally:
    """Score the boxes reported in each frame."""
    frames = []
    for label, report in zip(labels, reports, strict=True):
        boxes, faces, maybe = (np.reshape(each, (-1, 4)) for each in (report, label["faces"], label["maybe"]))
        found = (overlaps(faces[faces[:, 3] >= _MIN_HEIGHT], boxes) >= _FOUND).any(1)
        excused = (overlaps(boxes, np.vstack([faces, maybe])) >= _EXCUSED).any(1)
        frames.append(Tally(found.size, int(found.sum()), len(boxes), int((~excused).sum())))
    return total(frames)


def ours(clip: Path, seconds: float | None = None, *, full_scan: bool = False) -> Tally:
    """Of `streamdet detect`."""
    events = streamdet.detect(clip, end=seconds, full_scan=full_scan)
    reports = [[one["box"] for one in event["detections"]] for event in events if event["type"] == "frame"]
    return tally(read_labels(clip)[: len(reports) if seconds else None], reports)


def _yunet(clip: Path, seconds: float | None, detector: YuNet) -> Tally:
    with open_source(clip, end=seconds) as source:
        reports = [detector.detect(frame.rgb(), scale=_YUNET_SCALE)[:, :4] for frame in source.frames()]
    return tally(read_labels(clip)[: len(reports)], reports)


@click.command("clips")
@click.argument("clips", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--yunet", type=click.Path(exists=True, dir_okay=False), help="yunet_n_dynamic.onnx, run on every frame.")
@click.option("--full-scan", is_flag=True, help="Also score a full search of every frame.")
@click.option("--seconds", type=float, help="Use only the start of each clip.")
def command(clips: Sequence[Path], yunet: str | None, full_scan: bool, seconds: float | None) -> None:
    """Score what `detect` reports with default settings, against the labels in the folder `labels` beside CLIPS."""
    detector = YuNet(yunet) if yunet else None
    names = ["streamdet", *["--full-scan"] * full_scan, *["YuNet"] * bool(yunet)]
    rows = {}
    for clip in clips:
        row = rows[clip.stem] = [ours(clip, seconds)]
        row += [ours(clip, seconds, full_scan=True)] if full_scan else []
        row += [_yunet(clip, seconds, detector)] if detector else []
    rows["all"] = [total(column) for column in zip(*rows.values(), strict=True)]
    header = ["Clip", "Faces", *(title for name in names for title in (f"{name}: recall", "false reports"))]
    click.echo(table(header, ([name, row[0].faces, *chain(*map(_cells, row))] for name, row in rows.items())))


def _cells(each: Tally) -> tuple[str, str]:
    return f"{each.recall:.1f}%" if each.faces else "-", f"{each.false_reports:.1f}% ({each.false} of {each.reported})"
