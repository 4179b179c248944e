"""Runs a job and its twin turn about, on GPUs that nothing else gets meanwhile."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import astuple

from gpuci.compare.resources import broken_rules
from gpuci.jobs.job import Job
from gpuci.jobs.verdict import JobEnded, Verdict, judge_step
from gpuci.machine.client import Listener
from gpuci.machine.machine import Machine
from gpuci.results.model import PAST_DEADLINE, BaseSide, Benchmark, Change, JobResult, Status
from gpuci.util.tasks import Changes, unless
from gpuci.worker.protocol import GpuNeed, Step

# Runs one side once, on the GPUs that this reservation holds. It raises JobEnded if that fails.
Measure = Callable[[int | None], Awaitable[list[Benchmark]]]

_LONGEST_RESERVATION_SECONDS = 30 * 86400


class BaseFailed(Exception):
    """It does not fail the head, if the base's own code is to blame."""


def of_base(verdict: Verdict) -> Exception:
    if verdict.status == Status.CANCELLED:
        return JobEnded(verdict.status, verdict.message)
    if verdict.status == Status.ERROR:
        return JobEnded(verdict.status, f"the base could not run: {verdict.message}")
    return BaseFailed(verdict.message or verdict.status)


def record_base(result: JobResult, side: BaseSide) -> None:
    """For a job whose benchmarks get no rounds, or no more."""
    result.base = side
    verdicts = {"new": Change.NEW, "identical": Change.SAME}
    for benchmark in result.benchmarks:
        benchmark.verdict = benchmark.verdict or verdicts.get(side.state, Change.INCONCLUSIVE)


async def run_rounds(
    machine: Machine,
    job: Job,
    result: JobResult,
    announce: Callable[[str], None],
    *,
    gpus: int,
    first_of_base: Sequence[Benchmark],
    base: Measure,
    head: Measure,
) -> None:
    """The head's first run is in `result`, whose benchmarks get their verdicts."""
    from gpuci.compare.benchmarks import BenchmarkComparison  # numpy is slow to import

    rules = machine.project.config.regression
    contest = BenchmarkComparison(result.name, first_of_base, result.benchmarks, rules)
    measures = {"base": base, "head": head}
    limit: str | None = "regression.max_rounds"
    try:
        if contest.needs_rounds:
            async with _alone(machine, job, result, announce, gpus) as reservation:
                announce("comparing with the base")
                ends = time.monotonic() + rules.max_time
                for order in contest.schedule():
                    if time.monotonic() > ends and not contest.suspects:
                        limit = "regression.max_time"
                        break
                    announce(f"round {contest.rounds + 1} against the base")
                    contest.add(**{side: await measures[side](reservation) for side in order})
    except (BaseFailed, JobEnded) as error:
        limit = "the deadline" if PAST_DEADLINE in str(error) else None
        if (limit or isinstance(error, BaseFailed)) and (suspects := contest.suspects):
            cause = "the run's deadline came" if limit else f"the base failed ({error})"
            message = f"{suspects[0]} looks slower, and {cause} before that was confirmed"
            raise JobEnded(Status.CANCELLED if limit else Status.ERROR, message) from None
        if not limit:
            raise
    finally:
        contest.conclude(limit)
        result.benchmarks = [*result.benchmarks, *contest.removed]


def judge_changes(machine: Machine, result: JobResult) -> Verdict | None:
    rules = machine.project.config.regression
    problems = [
        _problem(each)
        for each in result.benchmarks
        if each.verdict in (Change.SLOWER, *rules.fail_on)
        and not rules.gate_for(result.name, each.name).warn_only
    ]
    problems += broken_rules(result, rules.fail_on)
    return Verdict(Status.FAIL, "; ".join(problems)) if problems else None


def _problem(benchmark: Benchmark) -> str:
    if benchmark.verdict != Change.SLOWER:
        return f"{benchmark.name} is {benchmark.verdict}, which `fail_on` forbids"
    how = benchmark.reason or f"{benchmark.change_percent:+.1f}%"
    return f"{benchmark.name} is slower than in the base: {how}"


class _Reservation(Listener):
    def __init__(self, announce: Callable[[str], None]) -> None:
        super().__init__()
        self._announce, self.changes = announce, Changes()

    def started(self) -> None:
        self.changes.announce()

    def waiting(self, reason: str) -> None:
        self._announce(f"waiting for the GPU: {reason}")


@asynccontextmanager
async def _alone(
    machine: Machine, job: Job, result: JobResult, announce: Callable[[str], None], gpus: int
) -> AsyncIterator[int | None]:
    if not gpus:
        async with machine.comparing_on_cpu:
            yield None
        return
    need, listener = GpuNeed(gpus, job.target.gpu_wait), _Reservation(announce)
    step = Step([], machine.root, _LONGEST_RESERVATION_SECONDS, gpus=need, reserves=True)
    reply = machine.remote.run(step, listener)

    async def until_refused() -> None:
        verdict = judge_step(await reply, "the comparison", step.timeout)
        raise JobEnded(*astuple(verdict or Verdict(Status.ERROR, "the GPU was not held")))

    await unless(until_refused(), listener.changes.until(lambda: listener.began))
    try:
        with machine.pool.in_use():
            yield reply.id
    finally:
        machine.remote.end_hold(reply.id)
        listener.note_span(result, None)
