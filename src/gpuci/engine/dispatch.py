"""Takes one job to its verdict, whatever its kind and however it ends."""

import asyncio
import traceback
from collections.abc import Callable

from gpuci.engine.build_job import build_file
from gpuci.engine.logs import JobLog
from gpuci.engine.machine import Machine
from gpuci.engine.project_job import build_project
from gpuci.engine.run_job import run_file
from gpuci.engine.verdict import JobEnded, Verdict
from gpuci.engine.workspace import Workspace
from gpuci.errors import TargetError
from gpuci.plan.binding import bind
from gpuci.plan.jobs import FileJob, Job, ProjectJob, RunJob
from gpuci.results.model import JobResult, Status


async def run_job(
    machine: Machine, job: Job, result: JobResult, log: JobLog, announce: Callable[[str], None]
) -> None:
    result.log = str(log.path)
    space = Workspace(machine, result, log, announce)
    try:
        verdict = await _carry_out(space, job)
    except JobEnded as ended:
        verdict = ended.verdict
    except TargetError as error:
        verdict = Verdict(Status.ERROR, str(error))
    except Exception as error:  # one job's trouble must not hide the others' results
        verdict = Verdict(Status.ERROR, f"gpuci itself failed: {error!r}")
        log.write(traceback.format_exc().encode(errors="replace"))
    except asyncio.CancelledError:
        result.output = result.output or log.last_output().tail()
        raise
    result.status, result.message = verdict.status, verdict.message
    if isinstance(job, RunJob) or verdict.status != Status.PASS:
        result.output = result.output or log.last_output().tail()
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
