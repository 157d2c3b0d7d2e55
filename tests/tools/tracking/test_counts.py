import numpy as np

from streamdet_train.bench.clips import Tally, tally
from streamdet_train.tracking.counts import labelled
from streamdet_train.tracking.stills import filmed


def test_labelled_crossings_are_counted_as_worked_out_by_hand():
    truth = [np.array([[7, x - 5, 55, 10, 10.0]]) for x in (10, 30, 60, 40)]
    assert +labelled(truth, (100, 100)) == {
        ("x = 0.25", "right"): 1,
        ("x = 0.5", "right"): 1,
        ("x = 0.5", "left"): 1,
        ("middle", "enter"): 1,
    }


def test_recall_and_false_reports_follow_their_rules():
    label = {"faces": [[0, 0, 50, 50], [100, 0, 50, 50], [200, 0, 30, 30]], "maybe": [[300, 0, 50, 50]]}
    boxes = [[5, 0, 50, 50], [128, 0, 50, 50], [300, 0, 50, 50], [400, 0, 50, 50]]
    assert tally([label, label], [boxes, []]) == Tally(faces=4, found=1, reported=4, false=1)


def test_a_filmed_still_has_noise_and_a_passing_light():
    frames = np.array(list(filmed(np.full((90, 160, 3), 100, np.uint8), 5, 2, seed=0)), float)
    assert frames.shape == (10, 360, 640, 3)
    assert 1 < frames[0].std() < 10
    assert np.ptp(frames[:, :, 280:360].mean((1, 2, 3))) > 5
