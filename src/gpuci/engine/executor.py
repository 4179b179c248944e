"""Takes each job that starts from source to its verdict, however it ends."""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from gpuci.builds.run import build_project
from gpuci.engine.assignment import Load, MachineQueue
from gpuci.engine.request import RunOptions
from gpuci.engine.tracker import JobTracker
from gpuci.jobs.context import Workspace
from gpuci.jobs.job import CompiledJob, Job, KernelBuild, KernelTest, ProjectBuild
from gpuci.jobs.log import JobLog
from gpuci.jobs.verdict import Verdict, verdict_of
from gpuci.kernels.cpp.compile import build_file
from gpuci.kernels.cpp.test import run_file
from gpuci.kernels.plan import bind
from gpuci.machine.machine import Machine
from gpuci.results.model import BaseSide, JobResult, Status

# Far more than most machines have cores, so that the worker's queue hides the link's delay.
_JOBS_IN_FLIGHT = 32


async def run_compiled_jobs(
    machine: Machine,
    tracker: JobTracker,
    share: MachineQueue,
    jobs: Sequence[Job],
    options: RunOptions,
) -> None:
    room = max(_JOBS_IN_FLIGHT, 2 * machine.cores)
    if share.machines > 1:  # and the first to arrive must leave some for the others
        room = min(machine.cores + 1, math.ceil(len(jobs) / share.machines))
    compiled = [job for job in jobs if isinstance(job, CompiledJob)]
    load = Load("cores", 1 / room)
    await share.work_through(compiled, lambda _: load, partial(_run_job, machine, tracker, options))


async def _run_job(
    machine: Machine, tracker: JobTracker, options: RunOptions, job: CompiledJob
) -> Verdict:
    result, log = tracker[job], tracker.start_log(job)
    space = Workspace(machine, result, log, partial(tracker.observe, result))
    try:
        verdict = await verdict_of(_carry_out(space, job), log.write)
    except asyncio.CancelledError:
        result.output = result.output or log.last_output().tail()
        raise
    if isinstance(job, KernelTest) or verdict.status != Status.PASS:
        result.output = result.output or log.last_output().tail()
    if isinstance(job, KernelTest) and job.checks.counts and verdict.status == Status.PASS:
        from gpuci.analyses.counts import count_traffic

        await count_traffic(space, job, _other_log(tracker, job, "counts"))
    if (
        isinstance(job, KernelBuild)
        and options.comparing
        and _can_be_compared(job, result, verdict)
    ):
        comparing = _compare(space, tracker, job, options.comparing.is_forced)
        worse = await verdict_of(comparing, log.write)
        verdict = verdict if verdict.status.is_failure else worse or verdict
    machine.remote.remove(space.folder)
    return verdict


def _other_log(tracker: JobTracker, job: Job, purpose: str) -> JobLog:
    return tracker.other_log(f"{job.id.partition(':')[2]}-{purpose}".replace(":", "-"))


def _can_be_compared(job: KernelBuild, result: JobResult, verdict: Verdict) -> bool:
    """What broke a budget is better understood beside the base."""
    is_built = not isinstance(job, KernelTest) and verdict.status == Status.FAIL
    return verdict.status == Status.PASS or (is_built and bool(result.resources))


async def _compare(
    space: Workspace, tracker: JobTracker, job: KernelBuild, is_forced: bool
) -> Verdict | None:
    from gpuci.compare.pairing import has_use_for_base
    from gpuci.compare.rounds import judge_changes, record_base
    from gpuci.engine.file_twin import compare_file

    if isinstance(job, KernelTest) and job.target.device == "cpu":
        if not has_use_for_base(job):
            space.machine.info.warn(
                "kernels are not timed on a CPU, so --base compares nothing there "
                "but --counts, and the launches that have `reference: base`"
            )
    elif job.is_new:
        record_base(space.result, BaseSide(state="new"))
    elif job.twin:
        log = _other_log(tracker, job, "base")
        await compare_file(space, replace(job, arch=space.result.arch), log, is_forced)
    return judge_changes(space.machine, space.result)


async def _carry_out(space: Workspace, job: CompiledJob) -> Verdict:
    info = space.machine.info
    if isinstance(job, KernelTest):
        job = bind(job, space.machine.arch)
        space.result.arch = job.arch
        if job.skip:
            return Verdict(Status.SKIPPED, job.skip)
    compiler = await space.machine.compilers.result_for(job)
    if compiler.name not in (info.compiler or ""):
        info.compiler = ", ".join(filter(None, (info.compiler, compiler.name)))
    if isinstance(job, KernelTest):
        return await run_file(space, job, compiler)
    if isinstance(job, ProjectBuild):
        return await build_project(space, job, compiler)
    assert isinstance(job, KernelBuild)
    return await build_file(space, job, compiler)
