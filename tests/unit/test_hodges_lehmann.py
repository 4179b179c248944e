"""The bounds, against scipy's Mann-Whitney test."""

import math
import random

import pytest
from scipy.stats import mannwhitneyu

from gpuci.compare.hodges_lehmann import HodgesLehmann

ALPHAS = (0.025, 0.002, 0.002 / 50, 0.00001)
EXACT, APPROXIMATE = (6, 7, 10, 11, 23, 50), (51, 60, 333)
STEP = 1e-11


def samples(size, digits=None):
    rng = random.Random(size)
    values = ([rng.gauss(mean, 1) for _ in range(size)] for mean in (0, 1))
    return [each if digits is None else [round(x, digits) for x in each] for each in values]


def p_value(base, head, shift, alternative):
    method = "exact" if len(base) in EXACT else "asymptotic"
    moved = [each - shift for each in head]
    return mannwhitneyu(moved, base, alternative=alternative, method=method).pvalue


@pytest.mark.parametrize(
    ("size", "digits"),
    [*((size, None) for size in EXACT + APPROXIMATE), *((size, 1) for size in EXACT)],
)
def test_each_bound_is_where_scipy_stops_rejecting(size, digits):
    """Rounding to one digit makes ties."""
    base, head = samples(size, digits)
    for alpha in ALPHAS:
        low, high = HodgesLehmann(base, head).bounds(alpha)
        if (low, high) == (-math.inf, math.inf):
            assert p_value(base, head, -100, "greater") > alpha
            continue
        for bound, outward, alternative in ((low, -STEP, "greater"), (high, STEP, "less")):
            assert p_value(base, head, bound + outward, alternative) <= alpha
            assert p_value(base, head, bound - outward, alternative) > alpha


@pytest.mark.parametrize("size", APPROXIMATE)
def test_with_ties_a_large_samples_bounds_are_no_tighter_than_scipys(size):
    """scipy's approximation corrects for ties, which can only narrow its interval."""
    base, head = samples(size, digits=1)
    for alpha in ALPHAS:
        low, high = HodgesLehmann(base, head).bounds(alpha)
        assert p_value(base, head, low - STEP, "greater") <= alpha
        assert p_value(base, head, high + STEP, "less") <= alpha
        assert p_value(base, head, low + 0.1 + STEP, "greater") > alpha
        assert p_value(base, head, high - 0.1 - STEP, "less") > alpha


def test_samples_that_are_all_one_value_have_no_shift():
    difference = HodgesLehmann([3.0] * 8, [3.0] * 8)
    assert (difference.estimate, difference.bounds(0.025)) == (0, (0, 0))
