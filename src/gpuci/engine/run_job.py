"""Tests one file: builds it, then runs it as a program or as bare kernels."""

import asyncio

from gpuci.engine.bare_job import run_bare_kernels
from gpuci.engine.building import Builder
from gpuci.engine.compilers import Compiler
from gpuci.engine.running import Runner
from gpuci.engine.verdict import Verdict, judge_budget, judge_output
from gpuci.engine.workspace import Workspace
from gpuci.plan.jobs import RunJob
from gpuci.results.model import Status


async def run_file(space: Workspace, job: RunJob, compiler: Compiler) -> Verdict:
    builder = Builder(space, job, compiler)
    runner = Runner(space, job, builder)
    builder.start_support()  # first, since every job waits for it
    objects = [builder.compile(source) for source in (job.name, *job.settings.sources)]
    command = [builder.link(objects), *job.settings.args]
    run = await runner.run(command, job.settings.allow_gpu_errors)

    if run.report.lacks_main:
        verdict = await run_bare_kernels(space, job, builder, runner, objects[1:])
    elif job.settings.launches:
        message = "this file has a main(), so its `launches` would not run. Remove one or the other"
        return Verdict(Status.BUILD_ERROR, message)
    elif run.verdict.status != Status.PASS:
        return run.verdict
    else:
        verdict = await asyncio.to_thread(judge_output, run.output.blocks(), job)
        if verdict.status == Status.PASS:
            space.result.checked = True
            runner.keep_timings(run.report)
    if verdict.status.is_failure:
        return verdict
    return judge_budget(space.result.resources, job) or verdict
