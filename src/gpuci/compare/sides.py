"""The two sides of a comparison, and what a comparison asks of the engine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from gpuci.compare.footprints import Evidence
from gpuci.jobs.context import JobContext, Watch
from gpuci.jobs.job import Job
from gpuci.jobs.log import JobLog
from gpuci.jobs.runner import JobRunner, Preparation
from gpuci.jobs.verdict import JobEnded, Verdict
from gpuci.results.model import Benchmark, JobResult, Status


class BaseFailed(Exception):
    """If the base's own code is to blame, the head's job does not fail."""


def failure_of_base(verdict: Verdict) -> Exception:
    if verdict.status == Status.CANCELLED:
        return JobEnded.of(verdict)
    if verdict.status == Status.ERROR:
        return JobEnded(verdict.status, f"the base could not run: {verdict.message}")
    return BaseFailed(verdict.message or verdict.status)


class Control(NamedTuple):
    """How the head did in a copy like the base's."""

    failure: JobResult | None
    evidence: Evidence


class Engine(Protocol):
    async def prepare(self, job: Job, ctx: JobContext) -> Preparation: ...

    async def all_needed(self, job: Job) -> Mapping[Job, JobResult]:
        """All the jobs that this job needs, directly or not, with the nearest first."""

    def files_read(self, job: Job) -> set[str]: ...

    async def run_control(self, jobs: Sequence[Job], logs: Path) -> Control: ...


@dataclass
class Side:
    job: Job
    runner: JobRunner[Any, Any]
    preparation: Preparation
    ctx: JobContext
    # Both sides' rounds go in one log.
    log: JobLog
    _retried: int = field(default=0, init=False)

    async def measure_once(
        self, reservation: int | None = None, watch: Watch | None = None
    ) -> list[Benchmark] | Verdict:
        with self.ctx.child(log=self.log, reservation=reservation, watch=watch) as ctx:
            try:
                return await self.runner.measure(self.job, self.preparation.value, ctx)
            except JobEnded as ended:
                self.ctx.details.output = ctx.details.output
                return ended.verdict

    async def measure(self, reservation: int | None) -> list[Benchmark]:
        """One round. A job's retries must last for all of its rounds."""
        while isinstance(verdict := await self.measure_once(reservation), Verdict):
            if verdict.status in (Status.FAIL, Status.TIMEOUT) and self._retried < self.job.retries:
                self._retried += 1
                self.ctx.note(f"a round was run again, since {verdict.message}")
            elif self.job.revision:
                raise failure_of_base(verdict)
            else:
                status = verdict.status if verdict.status.is_failure else Status.FAIL
                message = f"in a round of the comparison, {verdict.message}"
                raise JobEnded(status, message, verdict.reason)
        return verdict
