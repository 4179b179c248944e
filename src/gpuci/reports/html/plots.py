"""Where the marks of the plots of timings and of timelines go, in percent of a plot's width."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gpuci.reports.formatting import timings_of
from gpuci.results.model import Benchmark, JobResult, RunResult, Span


@dataclass(frozen=True)
class Spread:
    """One benchmark on one target."""

    job: JobResult
    benchmark: Benchmark
    # The least, the three quartiles and the greatest.
    marks: Sequence[float]


@dataclass(frozen=True)
class Timing:
    name: str
    # Where the axis ends. The axis starts at zero, so that lengths compare.
    most_ms: float
    spreads: list[Spread]


@dataclass(frozen=True)
class Bar:
    job: JobResult
    seconds: float
    left: float
    width: float


@dataclass(frozen=True)
class Lane:
    # None for the jobs that held no GPU.
    gpu: str | None
    # Jobs that ran at the same time are in different rows.
    rows: list[list[Bar]]
    busy_percent: float


@dataclass(frozen=True)
class Timeline:
    target: str
    seconds: float
    lanes: list[Lane]


def timings(result: RunResult) -> Iterator[Timing]:
    by_name = defaultdict(list)
    for job in result.jobs:
        for each in timings_of(job):
            by_name[job.name, each.name].append((job, each))
    for (file, name), pairs in by_name.items():
        most = max(*(each.max_ms or 0 for _, each in pairs), 1e-9)
        spreads = [
            Spread(job, each, [100 * ms / most for ms in _five_numbers(each)])
            for job, each in sorted(pairs, key=lambda pair: pair[1].median_ms or 0)
        ]
        yield Timing(f"{file}: {name}", most, spreads)


def _five_numbers(benchmark: Benchmark) -> list[float]:
    samples = sorted(benchmark.samples_ms) or [benchmark.median_ms or 0]
    quarter = (len(samples) - 1) // 4
    lower, upper = samples[quarter], samples[-1 - quarter]
    marks = benchmark.min_ms, lower, benchmark.median_ms, upper, benchmark.max_ms
    return [each or 0 for each in marks]


def timelines(result: RunResult) -> Iterator[Timeline]:
    by_target: dict[str, list[tuple[Span, JobResult]]] = defaultdict(list)
    for job in result.jobs:
        by_target[job.target] += [(span, job) for span in job.spans or ()]
    for target, spans in by_target.items():
        if not spans:
            continue
        spans.sort(key=lambda pair: pair[0].start)
        start = spans[0][0].start
        seconds = min(max(*(span.start + span.seconds - start for span, _ in spans), 1e-3), 1e9)
        by_gpu = defaultdict(list)
        for span, job in spans:
            for gpu in span.gpus or [""]:
                by_gpu[gpu].append((span, job))
        order = sorted(by_gpu, key=lambda gpu: (not gpu, gpu))
        yield Timeline(target, seconds, [_lane(gpu, by_gpu[gpu], start, seconds) for gpu in order])


def _lane(gpu: str, spans: list[tuple[Span, JobResult]], start: float, seconds: float) -> Lane:
    rows: list[list[Bar]] = []
    # When each row is free again.
    ends: list[tuple[float, int]] = []
    busy, busy_until = 0.0, start
    for span, job in spans:
        end = span.start + span.seconds
        # A start is timed on its arrival, so one job can seem to overlap the next a little.
        if ends and ends[0][0] <= span.start + min(0.1, span.seconds / 2):
            row = heapq.heappop(ends)[1]
        else:
            row = len(rows)
            rows.append([])
        heapq.heappush(ends, (end, row))
        left, width = (100 * each / seconds for each in (span.start - start, span.seconds))
        rows[row].append(Bar(job, span.seconds, left, width))
        busy += max(end - max(span.start, busy_until), 0)
        busy_until = max(busy_until, end)
    return Lane(gpu or None, rows, 100 * busy / seconds)
