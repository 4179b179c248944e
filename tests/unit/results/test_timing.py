import pytest

from gpuci.results.timing import Conditions, Sample, Series, summarise


def benchmark(samples, locked=None):
    conditions = Conditions(cold=True, rated_mhz=1980)
    return summarise(Series("k", False, conditions=conditions, samples=samples), "k", locked)


@pytest.mark.parametrize(
    ("locked", "clocks", "warning"),
    [
        (1830, (1500, 1500), "fell to 1500 MHz, though `clocks_mhz` is 1830"),
        (1830, (1830, 1700), "fell to 1700 MHz"),
        (1410, (1980, 1980), "rose to 1980 MHz"),
        (1410, (1410, 1395), None),
        (None, (1410, 1410), "1410 MHz of a rated 1980"),
        (None, (1500, 1500), None),
        (1410, (0, 0), None),
    ],
)
def test_a_locked_clock_is_the_one_expected(locked, clocks, warning):
    warnings = benchmark([Sample(1, True, mhz) for mhz in clocks], locked).warnings
    assert [warning in each for each in warnings] == ([True] if warning else [])


@pytest.mark.parametrize(
    ("overhangs", "times"),
    [((2.05, 2.05, 3.05), [3, 3, 4]), ((0.01, 0.02, 5), [1, 1, 1])],
    ids=["another stream", "the host paused once"],
)
def test_work_that_outlasts_the_timer_counts(overhangs, times):
    samples = [Sample(1, True, overhang_ms=each) for each in overhangs]
    assert benchmark(samples).samples_ms == pytest.approx(times)
