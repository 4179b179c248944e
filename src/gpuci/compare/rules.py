"""Holds the outcome of a comparison against `regression` in the config."""

from collections.abc import Sequence

from gpuci.compare.resources import broken_rules
from gpuci.config.regression import Regression
from gpuci.jobs.verdict import Verdict
from gpuci.results.model import Benchmark, Change, JobResult, RunResult, Status


def judge_changes(result: JobResult, rules: Regression) -> Verdict | None:
    problems = [
        _problem(each)
        for each in result.benchmarks
        if each.verdict in (Change.SLOWER, *rules.fail_on)
        and not rules.gate_for(result.name, each.name).warn_only
    ]
    problems += broken_rules(result, rules.fail_on)
    return Verdict(Status.FAIL, "; ".join(problems)) if problems else None


def add_removed(result: RunResult, names: Sequence[str], rules: Regression | None) -> None:
    """Records the jobs that only the base has. Without `rules`, that is never an error."""
    assert result.base
    new = [name for name in dict.fromkeys(names) if name not in result.base.removed]
    result.base.removed = [*result.base.removed, *new]
    if new and rules and "removed" in rules.fail_on:
        errors = (f"{name} is removed, which `fail_on` forbids" for name in new)
        result.errors = [*(result.errors or ()), *errors]


def _problem(benchmark: Benchmark) -> str:
    if benchmark.verdict != Change.SLOWER:
        return f"{benchmark.name} is {benchmark.verdict}, which `fail_on` forbids"
    how = benchmark.reason or f"{benchmark.change_percent:+.1f}%"
    return f"{benchmark.name} is slower than in the base: {how}"
