"""Turns raw samples into a benchmark's figures, and says when not to trust them."""

import statistics
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, FiniteFloat

from gpuci.results.model import Benchmark

_OTHER_STREAMS = "Work on a non-blocking stream is timed only if GPUCI_BENCHMARK_START is given it"
# The finer end of what events resolve.
_TICK_MS = 0.0005
# What a device-wide sync may take after the stop event when nothing else is running.
_SYNC_SLACK_MS = 0.05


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


def summarise(series: Series, name: str) -> Benchmark | None:
    """None if no sample is a time."""
    times = [sample.ms for sample in series.samples if sample.ms is not None and sample.ms >= 0]
    if not times:
        return None
    median = statistics.median(times)
    per_second = 1000 / median if median else 0
    gated = sum(sample.gated for sample in series.samples)
    method: Literal["gated", "ungated", "self_timed"] = "self_timed"
    warnings = []
    if len(times) < len(series.samples):
        warnings.append(
            f"{len(series.samples) - len(times)} samples were negative or not numbers, "
            "and are left out"
        )
    if not series.self_timed:
        method = "gated" if 2 * gated > len(times) else "ungated"
        warnings += _doubts(series.samples, series.conditions, median, gated)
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


def _noise_percent(times: list[float], median: float) -> float | None:
    """The interquartile range over the median, which one stray sample does not move."""
    if len(times) < 2 or not median:
        return None
    lower, _, upper = statistics.quantiles(times, n=4, method="inclusive")
    return 100 * (upper - lower) / median


def _doubts(samples: list[Sample], conditions: Conditions, median: float, gated: int) -> list[str]:
    doubts = []
    if gated < len(samples):
        doubts.append(
            f"{len(samples) - gated} of {len(samples)} samples were timed ungated, so they include "
            "launch delay. A pass that syncs, or queues very many launches, cannot be gated"
        )
    if not conditions.cold:
        doubts.append("the L2 cache was warm, since no memory was free to flush it with")
    overhang = statistics.median(sample.overhang_ms for sample in samples)
    if overhang > _SYNC_SLACK_MS:
        doubts.append(
            f"the GPU stayed busy {overhang:.3g} ms after the timer stopped. {_OTHER_STREAMS}"
        )
    if clocks := [sample.clock_mhz for sample in samples if sample.clock_mhz]:
        slowest, fastest, rated = min(clocks), max(clocks), conditions.rated_mhz
        if slowest < 0.9 * fastest:
            doubts.append(f"the SM clock moved between {slowest:.0f} and {fastest:.0f} MHz")
        elif slowest < 0.75 * rated:
            doubts.append(f"the SM clock was {slowest:.0f} MHz of a rated {rated:.0f}")
    if median < conditions.overhead_ms + 2 * _TICK_MS and overhang <= _SYNC_SLACK_MS:
        doubts.append(f"this is hardly longer than an empty pass. {_OTHER_STREAMS}")
    return doubts
