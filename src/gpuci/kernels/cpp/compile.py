"""Compiles one file for one architecture."""

from gpuci.jobs.context import Workspace
from gpuci.jobs.job import KernelBuild
from gpuci.jobs.verdict import Verdict, judge_budget
from gpuci.kernels.cpp.builder import CppBuilder
from gpuci.kernels.cpp.launches.match import LaunchMismatch, find_candidates
from gpuci.machine.compilers import Compiler
from gpuci.results.model import Status


async def build_file(space: Workspace, job: KernelBuild, compiler: Compiler) -> Verdict:
    builder = CppBuilder(space, job, compiler)
    launches = [launch for entry in job.settings.launches for launch in entry.expand()]
    if any("<" in launch.kernel for launch in launches):
        # A template that nothing instantiates compiles to nothing.
        try:
            candidates = find_candidates(await builder.outline(), launches)
        except LaunchMismatch as error:
            return Verdict(Status.BUILD_ERROR, str(error))
        builder.compile_with_kernels(
            list(dict.fromkeys(each.address for each in candidates if each.address))
        )
    else:
        builder.compile(job.name)
    for source in job.settings.sources:
        builder.compile(source)
    await builder.finish()

    space.result.checked = bool(space.result.resources)
    if not space.result.checked:
        space.note("no kernel was compiled. A template needs an instantiation, or `launches`")
    return judge_budget(space.result.resources or [], job) or Verdict(Status.PASS)
