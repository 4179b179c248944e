"""The one loop: every target at once, and on each as many jobs as it has room for."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import gpuci
from gpuci import providers
from gpuci.config.load import Project
from gpuci.engine.connection import connect
from gpuci.engine.logs import JobLog
from gpuci.engine.manifest import make_manifest
from gpuci.engine.tasks import gather
from gpuci.errors import TargetError
from gpuci.plan.jobs import Job
from gpuci.project import git
from gpuci.results.model import JobResult, RunResult, Status, TargetResult

# Told what a job is doing now, or None once it has its verdict.
Observer = Callable[[JobResult, str | None], None]

# Far more than most machines have cores, so that the worker's queue hides the link's delay.
_JOBS_IN_FLIGHT = 32


class Run:
    """`result` is whole at every moment: a job is `cancelled` until it ends otherwise."""

    def __init__(self, project: Project, jobs: Sequence[Job], log_folder: Path) -> None:
        self._project, self._log_folder = project, log_folder
        self._by_target: dict[str, list[tuple[int, Job]]] = defaultdict(list)
        for number, job in enumerate(jobs):
            self._by_target[job.target.name].append((number, job))
        targets = [numbered[0][1].target for numbered in self._by_target.values()]
        self.result = RunResult(
            gpuci=gpuci.__version__,
            started=datetime.now(UTC).isoformat(timespec="seconds"),
            targets=[
                TargetResult(name=each.name, provider=each.provider, device=each.device)
                for each in targets
            ],
            jobs=[
                JobResult(id=job.id, name=job.name, target=job.target.name, arch=job.arch)
                for job in jobs
            ],
        )

    async def execute(self, observe: Observer) -> None:
        targets = zip(self._by_target.values(), self.result.targets, strict=True)
        runs = [self._run_target(numbered, info, observe) for numbered, info in targets]
        await gather([*runs, asyncio.to_thread(self._record_revision)])

    def _record_revision(self) -> None:
        result, folder = self.result, self._project.folder
        result.commit, result.ref = git.commit(folder), git.ref(folder)
        result.repository = git.repository(folder)

    async def _run_target(
        self, numbered: list[tuple[int, Job]], info: TargetResult, observe: Observer
    ) -> None:
        def settle(number: int, status: Status, message: str) -> None:
            result = self.result.jobs[number]
            if result.status == Status.CANCELLED:
                result.status, result.message = status, message
                observe(result, None)

        for number, job in numbered:
            if job.skip:
                settle(number, Status.SKIPPED, job.skip)
        try:
            if numbered := [(number, job) for number, job in numbered if not job.skip]:
                await self._run_jobs(numbered, info, observe)
        except (TargetError, OSError) as error:
            info.error = str(error)
            for number, _ in numbered:
                settle(number, Status.ERROR, str(error))

    async def _run_jobs(
        self, numbered: list[tuple[int, Job]], info: TargetResult, observe: Observer
    ) -> None:
        project, jobs, waiting = self._project, [job for _, job in numbered], iter(numbered)
        async with providers.acquire(jobs[0].target) as transport:
            manifest = await asyncio.to_thread(make_manifest, project, jobs, transport.shares_files)
            async with connect(transport) as connection:
                # These take about as long to import as the target takes to answer.
                from gpuci.engine.dispatch import run_job
                from gpuci.engine.machine import Machine, prepare_machine

                async def take_jobs(machine: Machine) -> None:
                    for number, job in waiting:
                        result = self.result.jobs[number]
                        log = JobLog(self._log_folder, number + 1, job.id)
                        await run_job(machine, job, result, log, partial(observe, result))
                        observe(result, None)

                async with prepare_machine(connection, project, manifest, jobs, info) as machine:
                    room = max(_JOBS_IN_FLIGHT, 2 * machine.cores)
                    await gather(take_jobs(machine) for _ in range(min(len(jobs), room)))
