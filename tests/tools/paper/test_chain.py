import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from streamdet_train.paper.chain import Chain, round_to_even

CELLS = [1, 4, 16, 64, 128, 256]
PAPER = Chain.from_psi(CELLS, (0.1375, 0.55))
LIMITS = [200] * 6


def test_psi_gives_the_papers_betas():
    np.testing.assert_allclose(PAPER.betas, [7.27, 25.21, 87.39, 302.95, 525.09, 910.11], atol=0.01)
    assert PAPER.conditional_rates([2, 2, 2, 4, 8, 22])[0] == pytest.approx(0.069, abs=0.001)


def test_the_appendix_gives_the_papers_counts_from_its_betas():
    chain = Chain(np.array(CELLS), np.array([7.27, 25.21, 87.39, 302.95, 525.09, 910.11]))
    counts = chain.solve_approximately(0.01, LIMITS)
    np.testing.assert_allclose(counts, [1.02, 1.61, 2.54, 3.43, 8.01, 22.12], atol=0.011)
    assert round_to_even(counts) == [2, 2, 2, 4, 8, 22]
    assert chain.cost(counts) == pytest.approx(5.36, abs=0.01)
    assert chain.cost(round_to_even(counts)) == pytest.approx(5.81, abs=0.01)


@pytest.mark.parametrize(
    ("psi", "row"),
    [
        ((0.2, 0.7), [1.03, 1.08, 1.42, 1.87, 4.98, 16.375]),
        ((0.2, 0.3), [2.70, 8.13, 17.45, 24.36, 42.89, 93.50]),
        ((0.1625, 0.55), [1.21, 1.91, 3.00, 4.06, 9.46, 26.12]),
        ((0.125, 0.7), [1.00, 1.75, 3.53, 7.16, 29.29, 137.12]),
        ((0.075, 0.3), [1.01, 3.05, 6.55, 9.14, 16.11, 35.12]),
        ((0.1, 0.7), None),
        ((0.075, 0.55), None),
    ],
)
def test_the_appendix_gives_the_rows_of_table_2(psi, row):
    counts = Chain.from_psi(CELLS, psi).solve_approximately(0.01, LIMITS)
    assert counts is None if row is None else counts == pytest.approx(row, abs=0.011)


def test_the_appendixs_upper_levels_are_the_cheapest_for_its_last():
    counts = PAPER.solve_approximately(0.01, LIMITS)
    found = minimize(lambda logs: PAPER.cost([*np.exp(logs), counts[-1]]), np.zeros(5))
    np.testing.assert_allclose(np.exp(found.x), counts[:-1], rtol=1e-3)


def test_the_exact_optimum_is_a_little_cheaper():
    counts = PAPER.solve_exactly(0.01, [40] * 6, step=1 / 16)
    assert PAPER.false_alarms(counts) <= 0.01
    assert PAPER.cost(counts) == pytest.approx(5.33, abs=0.01)


LEVEL = st.tuples(st.integers(1, 4), st.floats(0.5, 60), st.integers(1, 7))


@given(levels=st.lists(LEVEL, min_size=1, max_size=4), strictness=st.floats(0.05, 1.1), step=st.sampled_from([1, 2]))
def test_the_exact_solver_matches_brute_force(levels, strictness, step):
    splits, betas, limits = map(np.array, zip(*levels, strict=True))
    chain = Chain(np.cumprod(splits), betas)
    most = chain.false_alarms(limits) / strictness * (1 + 1e-9)
    every = itertools.product(*(range(step, limit + 1, step) for limit in limits))
    costs = [chain.cost(counts) for counts in every if chain.false_alarms(counts) <= most]
    counts = chain.solve_exactly(most, limits, step=step)
    if costs:
        assert chain.cost(counts) == pytest.approx(min(costs))
        assert chain.false_alarms(counts) <= most
        assert (counts <= limits).all()
    else:
        assert counts is None
