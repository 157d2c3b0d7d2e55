from pathlib import Path

import numpy as np
import pytest

from streamdet_train.data.pictures import Picture, Thing
from streamdet_train.run import evaluate_sets
from streamdet_train.scoring import IGNORED, UNMATCHED, Curve, curve, match

SCENE = Picture(Path(), [Thing((0, 0, 10, 10)), Thing((100, 0, 10, 10))], ignore=[(50, 0, 10, 10)])


def test_each_object_matches_once_and_the_better_score_takes_it():
    rows = np.array([[0, 0, 10, 10, 0.5], [1, 0, 10, 10, 0.9], [55, 0, 10, 10, 0.8], [104, 0, 10, 10, 0.7]])
    assert match(rows, SCENE).tolist() == [UNMATCHED, 0, IGNORED, UNMATCHED]
    assert curve([rows], [SCENE]).right.tolist() == [True, False, False]


def test_faces_without_boxes_match_by_eyes_and_mouth():
    face = Picture(Path(), [Thing(eyes=((40, 40), (60, 40)), mouth=(50, 60))])
    boxes = {(25, 20, 50, 50): 0, (36, 20, 50, 50): 0, (38, 20, 50, 50): UNMATCHED, (5, 4, 90, 90): UNMATCHED}
    assert {box: match(np.array([[*box, 1]]), face)[0] for box in boxes} == boxes


def test_the_figures_of_a_known_curve():
    known = Curve(np.arange(5, 0, -1), np.array([True, False, True, True, False]), things=4, pictures=2)
    assert known.average_precision() == pytest.approx((1 + 0.75 + 0.75) / 4)
    assert (known.recall_at(0), known.recall_at(1)) == (0.25, 0.75)
    assert known.miss_rate() == pytest.approx((0.75**7 * 0.25**2) ** (1 / 9))


def test_nothing_found_scores_nothing():
    assert curve([np.empty((0, 5))], [SCENE]).average_precision() == 0


@pytest.mark.parametrize(
    ("model", "name", "figure", "least"),
    [
        ("face", "wider_dev", "AP", 94.3),
        ("face", "cmu_mit", "recall at 10 false alarms", 91.2),
        ("face", "cmu_mit", "recall at 112 false alarms", 97),
        ("face-svm", "cmu_mit", "recall at 112 false alarms", 93.2),
        ("person", "inria_test", "AP", 90.6),
        ("person-svm", "inria_test", "AP", 83.5),
    ],
)
def test_shipped_models_keep_their_accuracy(shared, model, name, figure, least):
    assert evaluate_sets(model, [shared / "test" / f"{name}.zip"])[0][figure] >= least
