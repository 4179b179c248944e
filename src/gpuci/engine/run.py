"""The one loop: every target at once, and on each as many jobs as it has room for."""

import asyncio
import traceback
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path

import gpuci
from gpuci.config.load import Project
from gpuci.engine.build_job import build_file
from gpuci.engine.logs import JobLog
from gpuci.engine.machine import Machine, open_machine
from gpuci.engine.project_job import build_project
from gpuci.engine.run_job import run_file
from gpuci.engine.tasks import gather
from gpuci.engine.verdict import JobEnded, Verdict
from gpuci.engine.workspace import Workspace
from gpuci.errors import TargetError
from gpuci.plan.binding import bind
from gpuci.plan.jobs import FileJob, Job, ProjectJob, RunJob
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
            commit=git.commit(project.folder),
            repository=git.repository(project.folder),
            ref=git.ref(project.folder),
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
        await gather(
            self._run_target(numbered, info, observe)
            for numbered, info in zip(self._by_target.values(), self.result.targets, strict=True)
        )

    async def _run_target(
        self, numbered: list[tuple[int, Job]], info: TargetResult, observe: Observer
    ) -> None:
        for number, job in numbered:
            if job.skip:
                _settle(self.result.jobs[number], Verdict(Status.SKIPPED, job.skip), observe)
        numbered = [(number, job) for number, job in numbered if not job.skip]
        if not numbered:
            return
        jobs, waiting = [job for _, job in numbered], iter(numbered)

        async def take_jobs(machine: Machine) -> None:
            for number, job in waiting:
                await self._run_job(machine, number, job, observe)

        try:
            async with open_machine(self._project, jobs[0].target, jobs, info) as machine:
                room = max(_JOBS_IN_FLIGHT, 2 * machine.cores)
                await gather(take_jobs(machine) for _ in range(min(len(jobs), room)))
        except (TargetError, OSError) as error:
            info.error = str(error)
            for result in (self.result.jobs[number] for number, _ in numbered):
                if result.status == Status.CANCELLED:
                    _settle(result, Verdict(Status.ERROR, str(error)), observe)

    async def _run_job(self, machine: Machine, number: int, job: Job, observe: Observer) -> None:
        result = self.result.jobs[number]
        log = JobLog(self._log_folder, number + 1, job.id)
        result.log = str(log.path)
        space = Workspace(machine, result, log, lambda doing: observe(result, doing))
        try:
            verdict = await _carry_out(space, job)
        except JobEnded as ended:
            verdict = ended.verdict
        except TargetError as error:
            verdict = Verdict(Status.ERROR, str(error))
        except Exception as error:  # one job's trouble must not hide the others' results
            verdict = Verdict(Status.ERROR, f"gpuci itself failed: {error!r}")
            log.write(traceback.format_exc().encode(errors="replace"))
        finally:
            result.output = result.output or log.last_output().tail()
        _settle(result, verdict, observe)
        machine.remote.remove(space.folder)


async def _carry_out(space: Workspace, job: Job) -> Verdict:
    info = space.machine.info
    if isinstance(job, RunJob):
        job = bind(job, info.arch or job.target.arch)
        space.result.arch = job.arch
        if job.skip:
            return Verdict(Status.SKIPPED, job.skip)
    compiler = await asyncio.shield(space.machine.compilers.for_job(job))
    if compiler.name not in (info.compiler or ""):
        info.compiler = ", ".join(filter(None, (info.compiler, compiler.name)))
    if isinstance(job, RunJob):
        return await run_file(space, job, compiler)
    if isinstance(job, ProjectJob):
        return await build_project(space, job, compiler)
    assert isinstance(job, FileJob)
    return await build_file(space, job, compiler)


def _settle(result: JobResult, verdict: Verdict, observe: Observer) -> None:
    result.status, result.message = verdict.status, verdict.message
    observe(result, None)
