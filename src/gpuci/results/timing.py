"""Turns raw samples into a benchmark's figures, and says when not to trust them."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field

from pydantic import BaseModel, FiniteFloat

from gpuci.results.model import Benchmark, Method

_OTHER_STREAMS = "To time work on a non-blocking stream, give that stream to GPUCI_BENCHMARK_START"
# The best resolution of GPU events.
_TICK_MS = 0.0005
# What a device-wide sync may take after the stop event when nothing else is running.
_SYNC_SLACK_MS = 0.05
# The driver rounds a locked clock to one of its steps, and the gate measures it over a moment.
_LOCK_SLACK = 0.05


@dataclass(slots=True)
class Sample:
    # Absent if the program recorded something that is not a number.
    ms: FiniteFloat | None = None
    gated: bool = False
    clock_mhz: FiniteFloat = 0
    # How long the device stayed busy after the stop event.
    overhang_ms: FiniteFloat = 0


class Conditions(BaseModel):
    cold: bool = False
    rated_mhz: FiniteFloat = 0
    # The time of a pass with nothing in it.
    overhead_ms: FiniteFloat = 0


@dataclass
class Series:
    name: str
    self_timed: bool
    bytes: FiniteFloat = 0
    flops: FiniteFloat = 0
    conditions: Conditions = field(default_factory=Conditions)
    samples: list[Sample] = field(default_factory=list)


def summarise(series: Series, name: str, locked_mhz: int | None = None) -> Benchmark | None:
    """None if no sample is a time. `locked_mhz` is the target's `tuning.clocks_mhz`."""
    if not (times := _times(series.samples)):
        return None
    median = statistics.median(times)
    per_second = 1000 / median if median else 0
    gated = sum(sample.gated for sample in series.samples)
    method: Method = "self_timed"
    warnings = []
    if invalid := len(series.samples) - len(times):
        warnings.append(f"{invalid} samples were negative or not numbers, and are left out")
    if not series.self_timed:
        method = "gated" if 2 * gated > len(times) else "ungated"
        warnings += [*_doubts(series, median, gated), *_clock_doubts(series, locked_mhz)]
    clocks: list[float] = [round(sample.clock_mhz) for sample in series.samples]
    return Benchmark(
        name=name,
        median_ms=median,
        min_ms=min(times),
        max_ms=max(times),
        noise_percent=_noise_percent(times, median),
        gb_per_s=series.bytes * per_second / 1e9 or None,
        flop_per_s=series.flops * per_second or None,
        method=method,
        cold_l2=None if series.self_timed else series.conditions.cold,
        overhead_ms=None if series.self_timed else series.conditions.overhead_ms,
        samples_ms=times,
        clocks_mhz=clocks if any(clocks) else None,
        warnings=warnings,
    )


def _times(samples: list[Sample]) -> list[float]:
    """Adds the work that outlasts the timer. Otherwise a slowdown on another stream is missed."""
    outlasts = bool(samples) and _overhang(samples) > _SYNC_SLACK_MS
    return [
        sample.ms + (max(sample.overhang_ms - _SYNC_SLACK_MS, 0) if outlasts else 0)
        for sample in samples
        if sample.ms is not None and sample.ms >= 0
    ]


def _overhang(samples: list[Sample]) -> float:
    return statistics.median(sample.overhang_ms for sample in samples)


def _noise_percent(times: list[float], median: float) -> float | None:
    """The interquartile range over the median, which one stray sample does not move."""
    if len(times) < 2 or not median:
        return None
    lower, _, upper = statistics.quantiles(times, n=4, method="inclusive")
    return 100 * (upper - lower) / median


def _doubts(series: Series, median: float, gated: int) -> Iterator[str]:
    samples, conditions = series.samples, series.conditions
    if gated < len(samples):
        yield (
            f"{len(samples) - gated} of {len(samples)} samples were timed ungated, so they include "
            "launch delay. A pass that syncs, or queues very many launches, cannot be gated"
        )
    if not conditions.cold:
        yield "the L2 cache was warm, since no memory was free to flush it with"
    if (overhang := _overhang(samples)) > _SYNC_SLACK_MS:
        yield (
            f"the GPU stayed busy {overhang:.3g} ms after the timer stopped, "
            f"so the samples include a rough time from the host's clock. {_OTHER_STREAMS}"
        )
    elif median < conditions.overhead_ms + 2 * _TICK_MS:
        yield f"this is hardly longer than an empty pass. {_OTHER_STREAMS}"


def _clock_doubts(series: Series, locked: int | None) -> Iterator[str]:
    if not (clocks := [sample.clock_mhz for sample in series.samples if sample.clock_mhz]):
        return
    slowest, fastest, rated = min(clocks), max(clocks), series.conditions.rated_mhz
    if locked and slowest < (1 - _LOCK_SLACK) * locked:
        yield (
            f"the SM clock fell to {slowest:.0f} MHz, though `clocks_mhz` is {locked}. "
            "Lower that to a clock that the GPU can hold under its power limit"
        )
    elif locked and fastest > (1 + _LOCK_SLACK) * locked:
        yield f"the SM clock rose to {fastest:.0f} MHz, though `clocks_mhz` is {locked}"
    elif slowest < 0.9 * fastest:
        yield f"the SM clock moved between {slowest:.0f} and {fastest:.0f} MHz"
    elif not locked and slowest < 0.75 * rated:
        yield f"the SM clock was {slowest:.0f} MHz of a rated {rated:.0f}"
