"""Tests one file: builds it, then runs it as a program or as bare kernels."""

import asyncio
import hashlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from gpuci.jobs.context import JobContext
from gpuci.jobs.runner import Fingerprint, JobRunner
from gpuci.jobs.verdict import JobEnded, Verdict
from gpuci.kernels.budget import breaches
from gpuci.kernels.cpp.builder import CppBuilder
from gpuci.kernels.cpp.compile import BuildRunner
from gpuci.kernels.cpp.inputs import is_likely_bare
from gpuci.kernels.cpp.launches.launcher import Launcher, build_launcher
from gpuci.kernels.cpp.launches.match import LaunchMismatch, launches_of
from gpuci.kernels.cpp.launches.run import run_bare_kernels
from gpuci.kernels.cpp.program import ProgramRunner
from gpuci.kernels.cpp.verdict import judge_output
from gpuci.kernels.plan import KernelTest, bind
from gpuci.results.model import Benchmark, Status

_TIMING_CALLS = (b"GPUCI_BENCHMARK_START", b"gpuci_record_time")
_NOTHING_TO_COMPARE = (
    "kernels are not timed on a CPU, so --base compares nothing there "
    "but --counts, and the launches that have `reference: base`"
)


class _Linked(NamedTuple):
    program: str
    # The objects of the job's `sources`.
    other_objects: list[str]


class _Built(NamedTuple):
    runner: ProgramRunner
    program: _Linked | Launcher


class TestRunner(JobRunner[KernelTest, _Built]):
    def bind(self, job: KernelTest) -> KernelTest:
        if why := (job := bind(job, self.machine.arch)).skip:
            raise JobEnded(Status.SKIPPED, why)
        return replace(job, gpus=min(len(self.machine.pool.gpus), 1))

    async def prepare(self, job: KernelTest, ctx: JobContext) -> _Built:
        if job.warning:
            ctx.machine.info.warn(job.warning)
        builder = await CppBuilder.open(ctx, job)
        runner = ProgramRunner(ctx, job, builder)
        builder.start_support()  # first, since every job waits for it
        await builder.wait_for_other_runs()
        if is_likely_bare(job, ctx.checkout.manifest.scanner) and (
            launcher := await _try_launcher(job, runner, ctx)
        ):
            return _Built(runner, launcher)
        objects = [builder.compile(source) for source in (job.name, *job.settings.sources)]
        return _Built(runner, _Linked(builder.link(objects), objects[1:]))

    async def run(self, job: KernelTest, prepared: _Built, ctx: JobContext) -> Verdict:
        (runner, program), details, budget = prepared, ctx.details, job.settings.budget
        try:
            if isinstance(program, Launcher):
                verdict = await run_bare_kernels(ctx, job, runner, program)
            else:
                verdict = await _run_linked(job, runner, program, ctx)
        except LaunchMismatch as error:
            verdict = Verdict(Status.BUILD_ERROR, str(error))
        details.output = details.output or ctx.log.last_output().tail()
        if job.settings.args and details.launches is not None:
            ctx.note("this file has no main(), so nothing took its `args`")
        if verdict.status.is_failure:
            return verdict
        if ctx.run.result.base and not job.uses_base and verdict.status == Status.PASS:
            ctx.machine.info.warn(_NOTHING_TO_COMPARE)
        if budget and job.target.device == "cpu":
            ctx.note("its budget is not checked on a CPU. `gpuci build` checks it with no GPU")
        elif budget and (broken := "; ".join(breaches(details.resources or [], budget))):
            return Verdict(Status.FAIL, broken)
        return verdict

    def is_timed(self, job: KernelTest, ctx: JobContext) -> bool:
        source = (ctx.checkout.project.folder / job.name).read_bytes()
        return any(call in source for call in _TIMING_CALLS)

    async def compile(self, job: KernelTest, ctx: JobContext) -> None:
        await BuildRunner(self.machine, [job]).compile(job, ctx)

    async def fingerprint(self, job: KernelTest, prepared: _Built, ctx: JobContext) -> Fingerprint:
        builder, folder = prepared.runner.builder, ctx.checkout.project.folder
        await builder.finish()
        digests = await builder.first_program
        settings = {
            "args": job.settings.args,
            "env": job.settings.env,
            "launches": launches_of(job),
            "data": [(name, _digest(folder / name)) for name in job.settings.data],
        }
        return Fingerprint(digests if all(digests) else None, settings)

    async def measure(self, job: KernelTest, prepared: _Built, ctx: JobContext) -> list[Benchmark]:
        return await prepared.runner.measure(ctx)


async def _try_launcher(job: KernelTest, runner: ProgramRunner, ctx: JobContext) -> Launcher | None:
    """None unless the file links with the launcher's main(), which shows that it has none."""
    try:
        with suppress(LaunchMismatch):
            if (launcher := await build_launcher(runner, job, [])).kernels:
                return launcher
    except JobEnded as ended:
        if ended.verdict.status != Status.BUILD_ERROR:
            raise
        await ctx.carry_on()
    ctx.details.diagnostics = None
    return None


async def _run_linked(
    job: KernelTest, runner: ProgramRunner, linked: _Linked, ctx: JobContext
) -> Verdict:
    run = await runner.run([linked.program, *job.settings.args], job.settings.allow_gpu_errors)
    if run.report.lacks_main:
        launcher = await build_launcher(runner, job, linked.other_objects)
        return await run_bare_kernels(ctx, job, runner, launcher)
    if job.settings.leave_out:
        message = "this file's main() decides which kernels run, so `leave_out` cannot. Remove it"
        return Verdict(Status.BUILD_ERROR, message)
    if job.settings.launches:
        message = "this file has a main(), so its `launches` would not run. Remove one or the other"
        return Verdict(Status.BUILD_ERROR, message)
    if run.verdict.status != Status.PASS:
        return run.verdict
    verdict = await asyncio.to_thread(judge_output, run.output.blocks(), job)
    if verdict.status == Status.PASS:
        ctx.details.checked = True
        runner.keep_timings(run)
    return verdict


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
