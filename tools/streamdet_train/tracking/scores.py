"""HOTA, IDF1 and MOTA, by TrackEval."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from streamdet_train.scoring import overlaps

Tracks = list[np.ndarray]
"""For each frame, rows of id, x, y, width, height."""


def read_mot(path: Path, frames: int) -> Tracks:
    """Labels in MOTChallenge's format, without those marked to be skipped."""
    rows = np.loadtxt(path, delimiter=",", ndmin=2)
    return [rows[(rows[:, 0] == frame) & (rows[:, 6] != 0), 1:6] for frame in range(1, frames + 1)]


def score(sequences: Sequence[tuple[Tracks, Tracks]], min_iou: float = 0.5) -> dict[str, float]:
    """Percentages, and the count of id switches, over pairs of truth and result."""
    from trackeval.metrics import CLEAR, HOTA, Identity  # an extra

    options = {"THRESHOLD": min_iou, "PRINT_CONFIG": False}
    prepared = [_prepare(truth, result) for truth, result in sequences]
    hota, identity, clear = (
        metric.combine_sequences({number: metric.eval_sequence(data) for number, data in enumerate(prepared)})
        for metric in (HOTA(), Identity(dict(options)), CLEAR(dict(options)))
    )
    shares = {"HOTA": hota["HOTA"].mean(), "IDF1": identity["IDF1"], "MOTA": clear["MOTA"]}
    return {name: round(100 * float(share), 1) for name, share in shares.items()} | {"switches": int(clear["IDSW"])}


def coverage(truth: Tracks, result: Tracks, min_iou: float) -> float:
    """The percentage of a lone object's labelled frames that the best single id covers."""
    hits: Counter[float] = Counter()
    for labelled, found in zip(truth, result, strict=True):
        hits.update(found[(overlaps(labelled[:, 1:], found[:, 1:]) >= min_iou).any(0), 0].tolist())
    return 100 * max(hits.values(), default=0) / sum(len(labelled) > 0 for labelled in truth)


def _prepare(truth: Tracks, result: Tracks) -> dict:
    data: dict = {
        "num_timesteps": len(truth),
        "similarity_scores": [overlaps(a[:, 1:], b[:, 1:]) for a, b in zip(truth, result, strict=True)],
    }
    for side, tracks in (("gt", truth), ("tracker", result)):
        ids = np.unique(np.concatenate(tracks)[:, 0])
        data[f"{side}_ids"] = [np.searchsorted(ids, rows[:, 0]) for rows in tracks]
        data[f"num_{side}_ids"], data[f"num_{side}_dets"] = len(ids), sum(map(len, tracks))
    return data
