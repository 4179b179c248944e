"""Takes each job that starts from source to its verdict, however it ends."""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from gpuci.engine.board import Board
from gpuci.engine.build_job import build_file
from gpuci.engine.claims import Load, Share
from gpuci.engine.logs import JobLog
from gpuci.engine.machine import Machine
from gpuci.engine.options import RunOptions
from gpuci.engine.project_job import build_project
from gpuci.engine.run_job import run_file
from gpuci.engine.verdict import Verdict, verdict_of
from gpuci.engine.workspace import Workspace
from gpuci.plan.binding import bind
from gpuci.plan.jobs import CompiledJob, FileJob, Job, ProjectJob, RunJob
from gpuci.results.model import BaseSide, JobResult, Status

# Far more than most machines have cores, so that the worker's queue hides the link's delay.
_JOBS_IN_FLIGHT = 32


async def run_compiled_jobs(
    machine: Machine, board: Board, share: Share, jobs: Sequence[Job], options: RunOptions
) -> None:
    room = max(_JOBS_IN_FLIGHT, 2 * machine.cores)
    if share.machines > 1:  # and the first to arrive must leave some for the others
        room = min(machine.cores + 1, math.ceil(len(jobs) / share.machines))
    compiled = [job for job in jobs if isinstance(job, CompiledJob)]
    load = Load("cores", 1 / room)
    await share.work_through(compiled, lambda _: load, partial(_run_job, machine, board, options))


async def _run_job(
    machine: Machine, board: Board, options: RunOptions, job: CompiledJob
) -> Verdict:
    result, log = board[job], board.start_log(job)
    space = Workspace(machine, result, log, partial(board.observe, result))
    try:
        verdict = await verdict_of(_carry_out(space, job), log.write)
    except asyncio.CancelledError:
        result.output = result.output or log.last_output().tail()
        raise
    if isinstance(job, RunJob) or verdict.status != Status.PASS:
        result.output = result.output or log.last_output().tail()
    if isinstance(job, RunJob) and job.checks.counts and verdict.status == Status.PASS:
        from gpuci.engine.counting import count_traffic

        await count_traffic(space, job, _other_log(board, job, "counts"))
    if isinstance(job, FileJob) and options.comparing and _can_be_compared(job, result, verdict):
        comparing = _compare(space, board, job, options.comparing.is_forced)
        worse = await verdict_of(comparing, log.write)
        verdict = verdict if verdict.status.is_failure else worse or verdict
    machine.remote.remove(space.folder)
    return verdict


def _other_log(board: Board, job: Job, purpose: str) -> JobLog:
    return board.other_log(f"{job.id.partition(':')[2]}-{purpose}".replace(":", "-"))


def _can_be_compared(job: FileJob, result: JobResult, verdict: Verdict) -> bool:
    """What broke a budget is better understood beside the base."""
    is_built = not isinstance(job, RunJob) and verdict.status == Status.FAIL
    return verdict.status == Status.PASS or (is_built and bool(result.resources))


async def _compare(space: Workspace, board: Board, job: FileJob, is_forced: bool) -> Verdict | None:
    from gpuci.engine.file_twin import compare_file
    from gpuci.engine.rounds import judge_changes, record_base
    from gpuci.plan.twins import has_use_for_base

    if isinstance(job, RunJob) and job.target.device == "cpu":
        if not has_use_for_base(job):
            space.machine.info.warn(
                "kernels are not timed on a CPU, so --base compares nothing there "
                "but --counts, and the launches that have `reference: base`"
            )
    elif job.is_new:
        record_base(space.result, BaseSide(state="new"))
    elif job.twin:
        log = _other_log(board, job, "base")
        await compare_file(space, replace(job, arch=space.result.arch), log, is_forced)
    return judge_changes(space.machine, space.result)


async def _carry_out(space: Workspace, job: CompiledJob) -> Verdict:
    info = space.machine.info
    if isinstance(job, RunJob):
        job = bind(job, space.machine.arch)
        space.result.arch = job.arch
        if job.skip:
            return Verdict(Status.SKIPPED, job.skip)
    compiler = await space.machine.compilers.result_for(job)
    if compiler.name not in (info.compiler or ""):
        info.compiler = ", ".join(filter(None, (info.compiler, compiler.name)))
    if isinstance(job, RunJob):
        return await run_file(space, job, compiler)
    if isinstance(job, ProjectJob):
        return await build_project(space, job, compiler)
    assert isinstance(job, FileJob)
    return await build_file(space, job, compiler)
