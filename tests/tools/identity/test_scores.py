import numpy as np
import pytest

from streamdet_train.identity.programmes import b_cubed
from streamdet_train.identity.verification import fold_accuracies


def test_b_cubed_gives_the_figures_of_its_paper():
    truth = "aaaaabbccccc"
    assert b_cubed(truth, "xxxxxyyyyyyy") == pytest.approx((0.76, 1), abs=0.005)
    assert b_cubed(truth, "xxxxxyyxxxxx") == pytest.approx((0.58, 1), abs=0.005)
    assert b_cubed("aaaa", "xxyy") == (1, 0.5)


def test_a_fold_is_judged_at_the_threshold_of_the_others():
    same = np.tile([True, False], 10)
    scores = same * 1.0
    scores[:2] += 5
    assert fold_accuracies(scores, same).tolist() == [0.5] + [1] * 9
