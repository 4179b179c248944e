"""Tests one file: builds it, then runs it as a program or as bare kernels."""

import asyncio

from gpuci.jobs.context import Workspace
from gpuci.jobs.job import KernelTest
from gpuci.jobs.verdict import JobEnded, Verdict, judge_budget, judge_output
from gpuci.kernels.cpp.builder import CppBuilder
from gpuci.kernels.cpp.launches.run import run_bare_kernels
from gpuci.kernels.cpp.program import ProgramRunner
from gpuci.machine.compilers import Compiler
from gpuci.results.model import Status
from gpuci.toolchains.flags import linker_inputs, values


async def run_file(space: Workspace, job: KernelTest, compiler: Compiler) -> Verdict:
    builder = CppBuilder(space, job, compiler)
    runner = ProgramRunner(space, job, builder)
    builder.start_support()  # first, since every job waits for it
    async with builder.after_other_runs():
        verdict = await _as_bare_kernels(space, job, builder, runner) or await _as_linked(
            space, job, builder, runner
        )
    if job.settings.args and space.result.launches is not None:
        space.note("this file has no main(), so nothing took its `args`")
    if verdict.status.is_failure:
        return verdict
    if job.settings.budget and job.target.device == "cpu":
        space.note("its budget is not checked on a CPU. `gpuci build` checks it with no GPU")
    return judge_budget(space.result.resources, job) or verdict


async def _as_bare_kernels(
    space: Workspace, job: KernelTest, builder: CppBuilder, runner: ProgramRunner
) -> Verdict | None:
    """None unless the file links with the launcher's main(), which shows that it has none."""
    stands_alone = not (job.settings.sources or linker_inputs(job.flags) or values(job.flags, "-l"))
    if not stands_alone or job.label not in space.machine.manifest.likely_bare:
        return None
    try:
        verdict = await run_bare_kernels(space, job, builder, runner, [])
    except JobEnded as ended:
        if ended.verdict.status != Status.BUILD_ERROR:
            raise
        await space.settle()
    else:
        if space.result.run_seconds is not None:
            return verdict
    space.result.launches = space.result.diagnostics = space.result.suggestion = None
    return None


async def _as_linked(
    space: Workspace, job: KernelTest, builder: CppBuilder, runner: ProgramRunner
) -> Verdict:
    objects = [builder.compile(source) for source in (job.name, *job.settings.sources)]
    command = [builder.link(objects), *job.settings.args]
    run = await runner.run(command, job.settings.allow_gpu_errors)
    if run.report.lacks_main:
        return await run_bare_kernels(space, job, builder, runner, objects[1:])
    if job.settings.launches:
        message = "this file has a main(), so its `launches` would not run. Remove one or the other"
        return Verdict(Status.BUILD_ERROR, message)
    if run.verdict.status != Status.PASS:
        return run.verdict
    verdict = await asyncio.to_thread(judge_output, run.output.blocks(), job)
    if verdict.status == Status.PASS:
        space.result.checked = True
        runner.keep_timings(run)
    return verdict
