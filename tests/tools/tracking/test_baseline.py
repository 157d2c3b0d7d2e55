import json
from pathlib import Path

import numpy as np
import pytest

from streamdet_train.tracking.contest import contest
from streamdet_train.tracking.scores import coverage, score
from streamdet_train.tracking.trials import simulated_trials
from tests.conftest import need_module

BASELINE = json.loads(Path(__file__).with_name("baseline.json").read_text(encoding="utf-8"))


def test_tracking_has_not_fallen_and_beats_bytetrack():
    for name in ("trackeval", "trackers", "skimage"):
        need_module(name)
    scores = contest(simulated_trials())
    for tracker in ("streamdet", "streamdet, live"):
        for measure in ("HOTA", "IDF1"):
            assert scores[tracker][measure] >= BASELINE[tracker][measure] - 1, (tracker, measure)
            assert scores[tracker][measure] > scores["ByteTrack"][measure], (tracker, measure)


def test_an_id_that_changes_half_way_scores_as_worked_out_by_hand():
    need_module("trackeval")
    truth = [np.array([[7, 0, 0, 10, 10.0]])] * 10
    result = [np.array([[1 + frame // 5, 0, 0, 10, 10.0]]) for frame in range(10)]
    assert score([(truth, result)]) == pytest.approx({"HOTA": 70.7, "IDF1": 50, "MOTA": 90, "switches": 1})
    assert coverage(truth, result, 0.3) == 50
