"""Runs the head and the base turn about, on GPUs that nothing else gets meanwhile."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager

from gpuci.compare.sides import BaseFailed
from gpuci.jobs.context import JobContext
from gpuci.jobs.job import Job
from gpuci.jobs.verdict import JobEnded, Verdict, judge_step
from gpuci.machine.client import Listener
from gpuci.results.model import Benchmark, Reason, Status
from gpuci.util.tasks import unless
from gpuci.worker.protocol import GpuNeed, Step

# Runs one side once, on the GPUs that the given reservation holds.
Measure = Callable[[int | None], Awaitable[list[Benchmark]]]

_LONGEST_RESERVATION_SECONDS = 30 * 86400


async def run_rounds(
    job: Job, ctx: JobContext, first_of_base: Sequence[Benchmark], *, base: Measure, head: Measure
) -> None:
    """The head's first benchmarks are in `ctx.details`, and get their verdicts there."""
    from gpuci.compare.benchmarks import BenchmarkComparison  # numpy is slow to import

    rules, details = ctx.checkout.project.config.regression, ctx.details
    comparison = BenchmarkComparison(ctx.name, first_of_base, details.benchmarks, rules)
    measures = {"base": base, "head": head}
    limit: str | None = "regression.max_rounds"
    try:
        if comparison.needs_rounds:
            async with _alone(job, ctx) as reservation:
                ctx.announce("comparing with the base")
                ends = time.monotonic() + rules.max_time
                for order in comparison.schedule():
                    if time.monotonic() > ends and not comparison.suspects:
                        limit = "regression.max_time"
                        break
                    ctx.announce(f"round {comparison.rounds + 1} against the base")
                    comparison.add(**{side: await measures[side](reservation) for side in order})
    except BaseFailed as failure:
        limit = None
        _refuse_to_clear(comparison.suspects, Status.ERROR, f"the base failed ({failure})")
        raise
    except JobEnded as ended:
        limit = "the deadline" if ended.verdict.reason == Reason.DEADLINE else None
        if not limit:
            raise
        _refuse_to_clear(comparison.suspects, Status.CANCELLED, "the run's deadline came")
    finally:
        comparison.conclude(limit)
        details.benchmarks = [*details.benchmarks, *comparison.removed]


def _refuse_to_clear(suspects: Sequence[str], status: Status, cause: str) -> None:
    if suspects:
        message = f"{suspects[0]} looks slower, and {cause} before that was confirmed"
        raise JobEnded(status, message) from None


class _Reservation(Listener):
    def __init__(self, ctx: JobContext) -> None:
        super().__init__()
        self._ctx, self.is_held = ctx, asyncio.Event()

    def started(self) -> None:
        self.is_held.set()

    def waiting(self, reason: str) -> None:
        self._ctx.announce(f"waiting for the GPU: {reason}")


@asynccontextmanager
async def _alone(job: Job, ctx: JobContext) -> AsyncIterator[int | None]:
    machine = ctx.machine
    if not job.gpus:
        async with machine.shared.value("rounds on the CPU", asyncio.Lock):
            yield None
        return
    need, listener = GpuNeed(job.gpus, job.target.gpu_wait), _Reservation(ctx)
    step = Step([], ctx.checkout.root, _LONGEST_RESERVATION_SECONDS, gpus=need, reserves=True)
    reply = machine.remote.run(step, listener)

    async def until_refused() -> None:
        verdict = judge_step(await reply, "the comparison", step.timeout)
        raise JobEnded.of(verdict or Verdict(Status.ERROR, "the GPU was not held"))

    await unless(until_refused(), listener.is_held.wait())
    try:
        with machine.pool.in_use():
            yield reply.id
    finally:
        machine.remote.end_hold(reply.id)
        listener.note_span(ctx.details, None)
