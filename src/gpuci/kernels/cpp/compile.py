"""Compiles one file for one architecture."""

from gpuci.jobs.context import JobContext
from gpuci.jobs.runner import JobRunner
from gpuci.jobs.verdict import PASS, JobEnded, OverBudget, Verdict
from gpuci.kernels.budget import breaches
from gpuci.kernels.cpp.builder import CppBuilder
from gpuci.kernels.cpp.launches.match import (
    LaunchMismatch,
    find_candidates,
    launches_of,
    without_left_out,
)
from gpuci.kernels.plan import KernelBuild
from gpuci.results.model import Status


class BuildRunner(JobRunner[KernelBuild, None]):
    async def prepare(self, job: KernelBuild, ctx: JobContext) -> None:
        builder = await CppBuilder.open(ctx, job)
        launches = launches_of(job)
        # A template that nothing instantiates compiles to nothing.
        has_templates = any("<" in launch.kernel for launch in launches)
        if has_templates or job.settings.leave_out:
            kernels = await builder.outline()
            try:
                candidates = find_candidates(kernels, launches)
                without_left_out(candidates, kernels, job.settings.leave_out)  # to check its names
            except LaunchMismatch as error:
                raise JobEnded(Status.BUILD_ERROR, str(error)) from None
        if has_templates:
            builder.compile_with_kernels(
                list(dict.fromkeys(each.address for each in candidates if each.address))
            )
        else:
            builder.compile(job.name)
        for source in job.settings.sources:
            builder.compile(source)
        await builder.finish()

    async def run(self, job: KernelBuild, prepared: None, ctx: JobContext) -> Verdict:
        kernels, budget = ctx.details.resources or [], job.settings.budget
        ctx.details.checked = bool(kernels)
        if not kernels:
            ctx.note("no kernel was compiled. A template needs an instantiation, or `launches`")
        broken = "; ".join(breaches(kernels, budget)) if budget else ""
        return OverBudget(Status.FAIL, broken) if broken else PASS
