import numpy as np
import pytest

from streamdet_train.nets.hardness import HardExamples


def test_examples_come_by_their_chance_and_hardness_up_to_a_ceiling():
    examples = HardExamples(np.array([1, 2, 0, 1, 1]), np.zeros(5), floor=0.02, ceiling=0.3, pace=1)
    examples.note(np.array([2, 3, 4]), np.array([1, 0.3, 1]))
    rng = np.random.default_rng(0)
    counts = np.bincount(np.concatenate([examples.draw(50, rng) for _ in range(200)]))
    assert counts / counts.sum() == pytest.approx(np.array([0.02, 0.04, 0, 0.32, 0.32]) / 0.7, abs=0.02)
