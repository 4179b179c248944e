"""Carries out suites' jobs on one machine."""

from collections.abc import Sequence
from dataclasses import replace

from gpuci import archs
from gpuci.jobs.context import JobContext
from gpuci.jobs.runner import JobRunner
from gpuci.jobs.verdict import JobEnded, Verdict
from gpuci.machine.machine import Machine
from gpuci.results.model import Benchmark, Status
from gpuci.suites.job import SuiteJob
from gpuci.suites.needs import bring_artifacts
from gpuci.suites.own_copy import own_copy
from gpuci.suites.plan import lacks_driver
from gpuci.suites.report_locks import ReportLocks
from gpuci.suites.run import Attempts
from gpuci.suites.setup import list_items, list_tests, set_up
from gpuci.suites.step import Environment, working_folder

# How many jobs of a suite wait on the target, to hide the link's delay and to fill idle GPUs.
_SENT_AHEAD = 128


class SuiteRunner(JobRunner[SuiteJob, Environment]):
    holds_gpus = True

    def __init__(self, machine: Machine, jobs: Sequence[SuiteJob]) -> None:
        super().__init__(machine, jobs)
        self._most_slots, self._locks = max(job.slots for job in jobs), ReportLocks()
        for job in jobs:
            # A glob that is known first costs one lock, not one for each report that it matches.
            self._locks.locks(job.suite.reports, working_folder(machine.head.root, job), job.env)

    @property
    def jobs_in_flight(self) -> int:
        """Not all the jobs, since each one that waits makes the worker's every step slower."""
        at_once = max(self.machine.cores, len(self.machine.pool.gpus) * self._most_slots)
        return at_once + _SENT_AHEAD

    def bind(self, job: SuiteJob) -> SuiteJob:
        if lacks_driver(job.suite, job.target):
            raise JobEnded(
                Status.ERROR,
                "it needs a GPU, and this machine has no GPU driver. Repair the driver, or skip "
                "such suites with `-t cpu`",
            )
        wanted, present, limit = job.suite.gpus, len(self.machine.pool.gpus), job.suite.archs
        if wanted is None or wanted == "all":
            wanted = present if wanted else min(present, 1)
        if wanted > present:
            raise JobEnded(Status.SKIPPED, f"it needs {wanted} GPUs, and this target has {present}")
        arch = self.machine.arch if job.needs_gpus_known else job.target.arch
        if limit and not (arch and archs.within(arch, limit)):
            raise JobEnded(Status.SKIPPED, f"it is only for {', '.join(limit)}")
        return replace(job, gpus=wanted, arch=arch)

    async def prepare(self, job: SuiteJob, ctx: JobContext) -> Environment:
        if job.stand_in:
            name = "cpu-checked" if job.stand_in.checks else "cpu"
            ctx.checkout = await own_copy(self.machine, name)
        await bring_artifacts(job, ctx)
        environment = await set_up(job, ctx)
        return replace(environment, batches=await list_tests(job, environment, ctx))

    async def list_items(self, job: SuiteJob, prepared: Environment, ctx: JobContext) -> list[str]:
        return list(prepared.batches) or await list_items(job, prepared, ctx)

    async def run(self, job: SuiteJob, prepared: Environment, ctx: JobContext) -> Verdict:
        ctx.checkout = prepared.checkout
        return await Attempts(job, prepared, ctx, self._locks).run()

    async def measure(
        self, job: SuiteJob, prepared: Environment, ctx: JobContext
    ) -> list[Benchmark]:
        return await Attempts(job, prepared, ctx, self._locks).measure()
