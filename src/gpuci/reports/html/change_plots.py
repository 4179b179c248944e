"""Where the marks go in the web page's plots of a comparison and of trends, in percent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gpuci.results.model import Benchmark, JobResult, Trend

_MARGIN = 0.05


@dataclass(frozen=True)
class Shift:
    """One benchmark's change. All have the same scale, with zero in the middle."""

    job: JobResult
    benchmark: Benchmark
    low: float
    estimate: float
    high: float
    # The threshold's distance from the middle.
    band: float
    # Each round's value, as a change from the base's median.
    base: list[float]
    head: list[float]


@dataclass(frozen=True)
class Line:
    trend: Trend
    least: float
    most: float
    # From the left, and from the top.
    places: list[tuple[float, float]]


def shifts(pairs: Sequence[tuple[JobResult, Benchmark]]) -> tuple[float, list[Shift]]:
    """Also returns the change, in percent, at which the axis ends on either side."""
    measured = [(job, each) for job, each in pairs if each.change_percent is not None]
    extents = (
        abs(percent or 0)
        for _, each in measured
        for percent in (each.change_percent, each.threshold_percent, *(each.interval_percent or ()))
    )
    reach = min(1.25 * max(1, *extents) if measured else 1, 1e6)
    return reach, [_shift(job, each, reach) for job, each in measured]


def _shift(job: JobResult, each: Benchmark, reach: float) -> Shift:
    def place(percent: float) -> float:
        return 50 + 50 * percent / reach

    def rounds(values: list[float] | None) -> list[float]:
        changes = (100 * (value / (each.base_value or 1) - 1) for value in values or ())
        return [place(change) for change in changes if abs(change) <= reach]

    estimate = each.change_percent or 0
    low, high = each.interval_percent or (estimate, estimate)
    band = place(each.threshold_percent or 0) - 50
    marks = place(low), place(estimate), place(high)
    return Shift(job, each, *marks, band, rounds(each.base_values), rounds(each.head_values))


def lines(trends: Sequence[Trend]) -> Iterator[Line]:
    for trend in trends:
        values = [point.value for point in trend.points]
        # At least a margin either way, so that noise does not fill the plot.
        margin = _MARGIN * max(map(abs, values)) or 1
        least, most = min(values) - margin, max(values) + margin
        places = [
            (100 * number / max(len(values) - 1, 1), 100 * (most - value) / (most - least))
            for number, value in enumerate(values)
        ]
        yield Line(trend, least, most, places)
