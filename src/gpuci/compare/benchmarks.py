"""One program's benchmarks, base against head: pairs them by name, and fills in their verdicts."""

import math
import random
import statistics
from collections.abc import Iterator, Sequence

from gpuci import limits
from gpuci.compare.sequential_test import SequentialTest, Side, schedule
from gpuci.config.regression import Regression
from gpuci.results.model import Benchmark, Change

# Two ticks of the timer behind a GPU's events.
_FINEST_MS = 0.001


class BenchmarkComparison:
    def __init__(
        self, job: str, base: Sequence[Benchmark], head: Sequence[Benchmark], rules: Regression
    ) -> None:
        """`base` and `head` are from a first run of each, which is no round: it warms caches."""
        self._rules, self.rounds = rules, 0
        self._trials: dict[str, tuple[Benchmark, SequentialTest]] = {}
        self._first: dict[str, tuple[float, float]] = {}
        old = {each.name: each for each in base}
        for benchmark in head:
            if not (before := old.pop(benchmark.name, None)):
                benchmark.verdict = Change.NEW
            elif before.measured_by != benchmark.measured_by:
                benchmark.verdict = Change.INCONCLUSIVE
                benchmark.reason = f"the base's is {_how(before)}, and this is {_how(benchmark)}"
            elif _has_collapsed(before, benchmark):
                benchmark.verdict, benchmark.reason = Change.SLOWER, _collapse(benchmark)
                benchmark.base_value = before.figure
                benchmark.warn_only = rules.gate_for(job, benchmark.name).warn_only or None
            elif not _have_a_ratio(before, benchmark):
                is_same = before.figure == benchmark.figure
                benchmark.verdict = Change.SAME if is_same else Change.INCONCLUSIVE
                benchmark.base_value = before.figure
                benchmark.reason = None if is_same else "a figure of 0 or less has no percentage"
            else:
                self._enter(job, before, benchmark)
        self.removed = [_as_removed(each) for each in old.values()]

    @property
    def needs_rounds(self) -> bool:
        return bool(self._trials)

    @property
    def suspects(self) -> list[str]:
        """The benchmarks that could yet fail the job."""
        return [
            name
            for name, (benchmark, trial) in self._trials.items()
            if trial.is_open and not benchmark.warn_only and trial.may_be_slower(self._first[name])
        ]

    def schedule(self) -> Iterator[list[Side]]:
        trials = [trial for _, trial in self._trials.values()]
        return schedule(trials, self._rules.max_rounds, random.Random())

    def add(self, base: Sequence[Benchmark], head: Sequence[Benchmark]) -> None:
        """A benchmark sits out a round in which a side lacks it, or timed it another way."""
        self.rounds += 1
        sides = [{each.name: each for each in side} for side in (base, head)]
        for name, (benchmark, trial) in self._trials.items():
            pair = [
                side[name]
                for side in sides
                if name in side and side[name].measured_by == benchmark.measured_by
            ]
            if not trial.is_open or len(pair) < 2:
                continue
            if _has_collapsed(*pair):
                trial.verdict, benchmark.reason = Change.SLOWER, _collapse(pair[1])
            elif _have_a_ratio(*pair):
                trial.add(*(each.figure or 0 for each in pair))

    def conclude(self, limit: str | None) -> None:
        """`limit` is the setting that has ended the rounds, unless a side's failure has."""
        for benchmark, trial in self._trials.values():
            benchmark.verdict = trial.verdict
            if trial.rounds:
                benchmark.base_values, benchmark.head_values = trial.values.values()
                benchmark.base_value = statistics.median(trial.values["base"])
                benchmark.change_percent, benchmark.interval_percent = trial.change_percent()
            if trial.is_open and limit:
                benchmark.reason = self._what_would_settle(trial, limit)

    def _enter(self, job: str, before: Benchmark, benchmark: Benchmark) -> None:
        gate = self._rules.gate_for(job, benchmark.name)
        threshold = gate.threshold
        if benchmark.method in ("gated", "ungated") and before.median_ms:
            threshold = max(threshold, 100 * _FINEST_MS / before.median_ms)
        benchmark.threshold_percent, benchmark.warn_only = threshold, gate.warn_only or None
        self._first[benchmark.name] = before.figure or 0, benchmark.figure or 0
        self._trials[benchmark.name] = (
            benchmark,
            SequentialTest(threshold, benchmark.better == "higher"),
        )

    def _what_would_settle(self, trial: SequentialTest, limit: str) -> str:
        if 2 * trial.rounds < self.rounds:
            return f"only {trial.rounds} of {self.rounds} rounds timed it alike on both sides"
        needed, interval = trial.rounds_to_settle(), trial.rounds and trial.change_percent()[1]
        ways = []
        if needed <= limits.ROUNDS:
            ways.append(f"about {math.ceil(needed)} rounds (raise {limit})")
        if trial.seems:
            way = ways[0] if ways else "less noise"
            return f"it looks {trial.seems}, and to confirm that would take {way}"
        if interval and (widest := math.ceil(max(map(abs, interval)))) > trial.threshold_percent:
            ways.append(f"a threshold of {widest}%")
        return f"to settle it would take {', or '.join([*ways, 'less noise'])}"


def _have_a_ratio(*benchmarks: Benchmark) -> bool:
    return all((each.figure or 0) > 0 for each in benchmarks)


def _has_collapsed(base: Benchmark, head: Benchmark) -> bool:
    """No noise takes a rate to 0, or a time below it."""
    is_rate, figure = head.better == "higher", head.figure or 0
    return _have_a_ratio(base) and (figure <= 0 if is_rate else figure < 0 and not head.unit)


def _collapse(head: Benchmark) -> str:
    return f"it fell to {head.figure:g} {head.unit or 'ms'}"


def _how(benchmark: Benchmark) -> str:
    unit = f" in {benchmark.unit}, {benchmark.better} being better" if benchmark.unit else ""
    warm = " with a warm cache" if benchmark.cold_l2 is False else ""
    return benchmark.method.replace("_", " ") + unit + warm


def _as_removed(old: Benchmark) -> Benchmark:
    kept = old.model_dump(include={"name", "method", "unit", "better"})
    return Benchmark(**kept, verdict=Change.REMOVED, base_value=old.figure)
