"""Tests one file: builds it, then runs it as a program or as bare kernels."""

import asyncio

from gpuci.engine.bare_job import run_bare_kernels
from gpuci.engine.verdict import JobEnded, Verdict, judge_output
from gpuci.engine.workspace import Workspace
from gpuci.results.model import Status


async def test_file(space: Workspace) -> Verdict:
    job, toolchain = space.job, space.machine.toolchain
    sources = [job.file, *job.settings.sources]
    if refusal := toolchain.refusal(sources):
        raise JobEnded(Status.BUILD_ERROR, refusal)
    await space.create()
    objects = await space.compile(sources)
    if not await space.link(objects, toolchain.runtime_sources, need_main=False):
        return await run_bare_kernels(space, objects[1:])
    if job.settings.launches:
        raise JobEnded(
            Status.BUILD_ERROR,
            "this file has a main(), so its `launches` would not run. Remove one or the other",
        )

    run = await space.execute(job.settings.args, job.settings.allow_gpu_errors)
    if run.verdict.status != Status.PASS:
        return run.verdict
    verdict = await asyncio.to_thread(judge_output, run.output.blocks(), job)
    if verdict.status == Status.PASS:
        space.result.checked = True
        space.keep_timings(run.report)
    return verdict
