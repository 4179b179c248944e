"""Builds a whole project for one architecture, and judges the kernels that it compiled."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePath

from gpuci.builds import device_code
from gpuci.builds.budget import breaches
from gpuci.builds.copy import copy_tree
from gpuci.builds.environment import build_variables
from gpuci.builds.plan import ProjectBuild
from gpuci.builds.recording import Recording
from gpuci.builds.report import BuildReport
from gpuci.builds.resources import ProjectKernels
from gpuci.errors import TargetError
from gpuci.jobs.budget import with_occupancy_for
from gpuci.jobs.build_hints import add_hints
from gpuci.jobs.build_verdict import build_failure
from gpuci.jobs.context import JobContext
from gpuci.jobs.runner import JobRunner
from gpuci.jobs.scripts import build_command
from gpuci.jobs.verdict import OUT_OF_TIME, PASS, JobEnded, OverBudget, Verdict
from gpuci.machine.client import TOOL_ENV, Transcript
from gpuci.machine.compilers import Compiler
from gpuci.machine.machine import Machine
from gpuci.project.source_lines import SourceLines
from gpuci.results.model import Status
from gpuci.toolchains import pytorch
from gpuci.toolchains.diagnostics import parse_diagnostics
from gpuci.toolchains.resources import GpuToolchain, Printed, Unit
from gpuci.util.text import plural
from gpuci.worker.protocol import Step

_MOST_PROBLEMS = 5
# With the lines that trace it. These would crowd out the compilers' warnings.
_AUTOTOOLS_WARNING = re.compile(r"^\S+\.(?:ac|am|m4|in):\d+: (?!error).*\n", re.MULTILINE)


class ProjectRunner(JobRunner[ProjectBuild, BuildReport]):
    def __init__(self, machine: Machine, jobs: Sequence[ProjectBuild]) -> None:
        super().__init__(machine, jobs)
        self._cores_each = max(machine.cores // len(jobs), 1)

    @property
    def jobs_in_flight(self) -> int:
        """Each job has a copy of the project, so none starts before it can build."""
        return self.machine.cores

    async def prepare(self, job: ProjectBuild, ctx: JobContext) -> BuildReport:
        assert job.arch
        # Builds put their paths into what they compile, so the cache needs the same path each time.
        compiler = await self.machine.compilers.find(job.compiler)
        folder = await self.machine.remote.named_folder(f"{job.name} {job.arch}")
        try:
            return await self._build_in(folder, job, compiler, ctx)
        finally:
            self.machine.remote.remove(folder)

    async def run(self, job: ProjectBuild, prepared: BuildReport, ctx: JobContext) -> Verdict:
        assert job.arch
        kernels = ctx.details.resources or []
        if problems := list(device_code.problems(prepared, kernels, job.arch)):
            return Verdict(Status.FAIL, _listed(problems))
        ctx.details.checked = True
        problems = list(breaches(kernels, job.entry.budget, job.arch))
        return OverBudget(Status.FAIL, _listed(problems)) if problems else PASS

    async def _build_in(
        self, folder: str, job: ProjectBuild, compiler: Compiler, ctx: JobContext
    ) -> BuildReport:
        assert job.arch
        container = ctx.checkout.mounted_in(compiler.container)
        container = container and replace(container, shared=[*container.shared, folder])
        tree = f"{folder}/tree"
        cwd = copy_tree(ctx, job, tree)
        ctx.place([f"{folder}/tmp"])
        recording = Recording(ctx, job, tree, container)
        command = build_command(await recording.start(compiler) + job.entry.run)
        env = {"TMPDIR": f"{folder}/tmp", "GPUCI_CORES": str(self._cores_each)}
        env |= build_variables(compiler, job.arch)
        env |= pytorch.variables(self.machine.support.folder, "build")
        env |= {name: ctx.checkout.relocate(value) for name, value in job.entry.env.items()}
        env |= {"GPUCI_ARCH": job.arch}
        step = Step([command], cwd, job.timeout, env, container=container, on_path=compiler.program)
        ctx.watch = None  # the records show which sources the build read
        await _build(step, job, compiler, ctx)
        report = await recording.report(cwd)
        _refuse_working_tree(report, folder, ctx)
        await _take_in(report, tree, step, job, compiler, ctx)
        return report


async def _build(step: Step, job: ProjectBuild, compiler: Compiler, ctx: JobContext) -> None:
    building = ctx.step(step, "building")
    built = await building.done()
    ctx.details.compile_seconds = built.seconds
    if built.left_running:
        ctx.note(built.left_running_note)
    output = building.output.text().replace(f"{step.cwd}/", "")
    lines = SourceLines(ctx.checkout.project.folder, step.cwd, step.cwd)
    told = parse_diagnostics(_AUTOTOOLS_WARNING.sub("", output))
    ctx.details.diagnostics = lines.of_compilers(told) or None
    if not built.succeeded:
        add_hints(ctx, job, compiler, output, is_own_build=True)
        raise build_failure(built, output, job, compiler.name)
    ctx.details.output = building.output.tail()


async def _take_in(
    report: BuildReport,
    tree: str,
    build: Step,
    job: ProjectBuild,
    compiler: Compiler,
    ctx: JobContext,
) -> None:
    assert job.arch
    details, compiles = ctx.details, [each for each in report.records if each.compiles]
    details.compiles, details.cached_compiles = len(compiles), sum(x.cached for x in compiles)
    details.cached = 0 < details.compiles == details.cached_compiles
    details.device_code = device_code.products(report) or None
    toolchain = compiler.kind(compiler.program, job.arch, ctx.machine.support, compiler.name)
    assert isinstance(toolchain, GpuToolchain)
    kernels = ProjectKernels(report, toolchain, tree, build.cwd)
    measured = await kernels.measure(partial(_link_again, toolchain, build, ctx))
    details.resources = [with_occupancy_for(x, job.arch, job.entry.block_size) for x in measured]
    if prebuilt := kernels.prebuilt():
        ctx.note(f"{plural(len(prebuilt), 'kernel')} from prebuilt libraries had no figures taken")


async def _link_again(
    toolchain: GpuToolchain, build: Step, ctx: JobContext, units: Sequence[Unit]
) -> Printed:
    action = toolchain.link_device_code(units, units[0].flags, f"{ctx.folder}/linked")
    transcript = Transcript()
    step = replace(build, commands=action.commands, env={**build.env, **TOOL_ENV, **action.env})
    if (result := await ctx.machine.remote.run(step, transcript)).outcome == "deadline":
        raise JobEnded.of(OUT_OF_TIME)
    return Printed(transcript.text, succeeded=result.succeeded)


def _refuse_working_tree(report: BuildReport, folder: str, ctx: JobContext) -> None:
    """A base that compiled the head's sources would never differ from the head."""
    sources = (PurePath(unit.source) for record in report.records for unit in record.units)
    for source in sources if ctx.checkout is not ctx.machine.head else ():
        if source.is_relative_to(ctx.machine.head.root) and not source.is_relative_to(folder):
            fix = "Name the project's files by relative paths"
            raise TargetError(f"it compiled {source}, in the working tree. {fix}")


def _listed(problems: Sequence[str]) -> str:
    more = len(problems) - _MOST_PROBLEMS
    return "; ".join([*problems[:_MOST_PROBLEMS], *([f"and {more:,} more"] if more > 0 else [])])
