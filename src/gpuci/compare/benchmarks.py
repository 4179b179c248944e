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
        """`base` and `head` come from each side's first run, which only warms caches."""
        self._rules, self.rounds = rules, 0
        self._tests: dict[str, tuple[Benchmark, SequentialTest]] = {}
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
        return bool(self._tests)

    @property
    def suspects(self) -> list[str]:
        """The benchmarks that could yet fail the job."""
        return [
            name
            for name, (benchmark, test) in self._tests.items()
            if test.is_open and not benchmark.warn_only and test.may_be_slower(self._first[name])
        ]

    def schedule(self) -> Iterator[list[Side]]:
        tests = [test for _, test in self._tests.values()]
        return schedule(tests, self._rules.max_rounds, random.Random())

    def add(self, base: Sequence[Benchmark], head: Sequence[Benchmark]) -> None:
        """A benchmark sits out a round in which a side lacks it, or timed it another way."""
        self.rounds += 1
        sides = [{each.name: each for each in side} for side in (base, head)]
        for name, (benchmark, test) in self._tests.items():
            pair = [
                side[name]
                for side in sides
                if name in side and side[name].measured_by == benchmark.measured_by
            ]
            if not test.is_open or len(pair) < 2:
                continue
            if _has_collapsed(*pair):
                test.verdict, benchmark.reason = Change.SLOWER, _collapse(pair[1])
            elif _have_a_ratio(*pair):
                test.add(*(each.figure or 0 for each in pair))

    def conclude(self, limit: str | None) -> None:
        """`limit` names the setting that ended the rounds. It is None if a side's failure did."""
        for benchmark, test in self._tests.values():
            benchmark.verdict = test.verdict
            if test.rounds:
                benchmark.base_values, benchmark.head_values = test.values.values()
                benchmark.base_value = statistics.median(test.values["base"])
                benchmark.change_percent, benchmark.interval_percent = test.change_percent()
            if test.is_open and limit:
                benchmark.reason = self._what_would_settle(test, limit)

    def _enter(self, job: str, before: Benchmark, benchmark: Benchmark) -> None:
        gate = self._rules.gate_for(job, benchmark.name)
        threshold = gate.threshold
        if benchmark.method in ("gated", "ungated") and before.median_ms:
            threshold = max(threshold, 100 * _FINEST_MS / before.median_ms)
        benchmark.threshold_percent, benchmark.warn_only = threshold, gate.warn_only or None
        self._first[benchmark.name] = before.figure or 0, benchmark.figure or 0
        test = SequentialTest(threshold, benchmark.better == "higher")
        self._tests[benchmark.name] = benchmark, test

    def _what_would_settle(self, test: SequentialTest, limit: str) -> str:
        if 2 * test.rounds < self.rounds:
            return f"only {test.rounds} of {self.rounds} rounds timed it alike on both sides"
        needed, interval = test.rounds_to_settle(), test.rounds and test.change_percent()[1]
        ways = []
        if needed <= limits.ROUNDS:
            ways.append(f"about {math.ceil(needed)} rounds (raise {limit})")
        if test.seems:
            way = ways[0] if ways else "less noise"
            return f"it looks {test.seems}, and to confirm that would take {way}"
        if interval and (widest := math.ceil(max(map(abs, interval)))) > test.threshold_percent:
            ways.append(f"a threshold of {widest}%")
        return f"to settle it would take {', or '.join([*ways, 'less noise'])}"


def _have_a_ratio(*benchmarks: Benchmark) -> bool:
    return all((each.figure or 0) > 0 for each in benchmarks)


def _has_collapsed(base: Benchmark, head: Benchmark) -> bool:
    """Noise cannot take a rate to 0, or make a time negative."""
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
