"""What the web page's plots show, and where their axes end. plots.html.jinja draws them."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gpuci.reports.formatting import timings_of
from gpuci.results.model import Benchmark, JobResult, RunResult, Span, Trend

Measured = tuple[JobResult, Benchmark]
Bar = tuple[Span, JobResult]
_TREND_MARGIN = 0.05


@dataclass(frozen=True)
class Lane:
    # Empty for the jobs that held no GPU.
    gpu: str
    # Jobs that ran at the same time are in different rows.
    rows: list[list[Bar]]
    busy_seconds: float


@dataclass(frozen=True)
class Timeline:
    target: str
    start: float
    seconds: float
    lanes: list[Lane]


def timings(result: RunResult) -> Iterator[tuple[str, float, list[Measured]]]:
    """Each benchmark's title, its longest time, and its timings on every target, fastest first."""
    by_name = defaultdict(list)
    for job in result.jobs:
        for each in timings_of(job):
            by_name[job.name, each.name].append((job, each))
    for (file, name), pairs in by_name.items():
        longest = max(*(each.max_ms or 0 for _, each in pairs), 1e-9)
        yield f"{file}: {name}", longest, sorted(pairs, key=lambda pair: pair[1].median_ms or 0)


def five_numbers(benchmark: Benchmark) -> list[float]:
    """The shortest time, the three quartiles and the longest time."""
    samples = sorted(benchmark.samples_ms) or [benchmark.median_ms or 0]
    quarter = (len(samples) - 1) // 4
    lower, upper = samples[quarter], samples[-1 - quarter]
    marks = benchmark.min_ms, lower, benchmark.median_ms, upper, benchmark.max_ms
    return [each or 0 for each in marks]


def largest_change(changes: Sequence[Measured]) -> float:
    """The percentage at which the axis of changes ends, on either side of zero."""
    extents = (
        abs(percent or 0)
        for _, each in changes
        for percent in (each.change_percent, each.threshold_percent, *(each.interval_percent or ()))
    )
    return min(1.25 * max(1, *extents), 1e6)


def round_changes(values: list[float] | None, base: float | None, largest: float) -> list[float]:
    """Each round's change from the base's median, in percent, if it fits on the axis."""
    changes = (100 * (value / (base or 1) - 1) for value in values or ())
    return [change for change in changes if abs(change) <= largest]


def trend_line(trend: Trend) -> tuple[float, float, list[tuple[float, float]]]:
    """The ends of the axis, and each point's distance from the left and the top, in percent."""
    values = [point.value for point in trend.points]
    # Without a margin, mere noise would fill the plot.
    margin = _TREND_MARGIN * max(map(abs, values)) or 1
    least, most = min(values) - margin, max(values) + margin
    places = [
        (100 * number / max(len(values) - 1, 1), 100 * (most - value) / (most - least))
        for number, value in enumerate(values)
    ]
    return least, most, places


def timelines(result: RunResult) -> Iterator[Timeline]:
    by_target = defaultdict[str, list[Bar]](list)
    for job in result.jobs:
        for span in job.spans or ():
            by_target[job.target].append((span, job))
    for target, bars in by_target.items():
        bars.sort(key=lambda bar: bar[0].start)
        start = bars[0][0].start
        seconds = min(max(*(span.start + span.seconds - start for span, _ in bars), 1e-3), 1e9)
        by_gpu = defaultdict(list)
        for span, job in bars:
            for gpu in span.gpus or [""]:
                by_gpu[gpu].append((span, job))
        order = sorted(by_gpu, key=lambda gpu: (not gpu, gpu))
        yield Timeline(target, start, seconds, [_lane(gpu, by_gpu[gpu]) for gpu in order])


def _lane(gpu: str, bars: list[Bar]) -> Lane:
    rows: list[list[Bar]] = []
    # When each row is free again.
    ends: list[tuple[float, int]] = []
    busy, busy_until = 0.0, bars[0][0].start
    for span, job in bars:
        end = span.start + span.seconds
        # gpuci times a start when the news of it arrives, so jobs can seem to overlap a little.
        if ends and ends[0][0] <= span.start + min(0.1, span.seconds / 2):
            row = heapq.heappop(ends)[1]
        else:
            row = len(rows)
            rows.append([])
        heapq.heappush(ends, (end, row))
        rows[row].append((span, job))
        busy += max(end - max(span.start, busy_until), 0)
        busy_until = max(busy_until, end)
    return Lane(gpu, rows, busy)
