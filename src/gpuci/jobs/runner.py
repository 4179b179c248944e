"""Carries out one kind of job on one machine."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar, cast

from gpuci.jobs.context import JobContext
from gpuci.jobs.job import J
from gpuci.jobs.verdict import JobEnded, Verdict
from gpuci.machine.machine import Machine
from gpuci.results.model import Benchmark

Prepared = TypeVar("Prepared")


class Fingerprint(NamedTuple):
    """Two jobs with equal fingerprints do the same, so timing one against the other is waste."""

    # What the program was built from, or None if that is not known for sure.
    code: object = None
    # What else decides how long the program takes, by config key.
    settings: Mapping[str, object] = {}


@dataclass
class Preparation:
    """What a runner's `prepare` returned, or the verdict with which it ended."""

    value: Any
    ctx: JobContext
    # All that the machine listed for a group, before --shard and --failed chose.
    items: Sequence[str] = ()


class JobRunner(ABC, Generic[J, Prepared]):
    """A runner cannot tell the head from the base. Any method may raise JobEnded."""

    # Whether a job holds its GPUs from start to end. If not, the cores limit how many jobs run.
    holds_gpus = False

    def __init__(self, machine: Machine, jobs: Sequence[J]) -> None:
        self.machine = machine

    @property
    def jobs_in_flight(self) -> int:
        """Far more than there are cores, so that the worker's queue hides the link's delay."""
        return max(32, 2 * self.machine.cores)

    def bind(self, job: J) -> J:
        """Gives the job this machine's architecture, and its number of GPUs."""
        return job

    async def prepare(self, job: J, ctx: JobContext) -> Prepared:
        """Compiles or sets up. It may leave steps under way, which saves `run` a round trip."""
        return cast(Prepared, None)

    @abstractmethod
    async def run(self, job: J, prepared: Prepared, ctx: JobContext) -> Verdict:
        """Timings and all else that it finds out go in `ctx.details`."""

    async def list_items(self, job: J, prepared: Prepared, ctx: JobContext) -> list[str]:
        """For a job that `lists_items`."""
        raise NotImplementedError

    def is_timed(self, job: J, ctx: JobContext) -> bool:
        """Whether a run may give benchmarks."""
        return not job.only_builds

    async def compile(self, job: J, ctx: JobContext) -> None:
        """Only gathers the job's resources. If neither side is timed, the base needs no more."""
        await self.prepare(job, ctx)

    async def fingerprint(self, job: J, prepared: Prepared, ctx: JobContext) -> Fingerprint:
        """Also waits for the steps that `prepare` left under way."""
        return Fingerprint()

    async def measure(self, job: J, prepared: Prepared, ctx: JobContext) -> list[Benchmark]:
        """Times a job again that has passed."""
        verdict = await self.run(job, prepared, ctx)
        if not verdict.status.is_pass:
            raise JobEnded.of(verdict)
        return ctx.details.benchmarks
