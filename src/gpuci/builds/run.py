"""Builds a whole project for one architecture, and checks that it got code for that one."""

import json
import os
from collections.abc import Iterator
from dataclasses import replace

from wcmatch import glob

from gpuci import archs
from gpuci.builds.plan import ProjectBuild
from gpuci.errors import TargetError
from gpuci.jobs.build_verdict import build_failure
from gpuci.jobs.context import JobContext
from gpuci.jobs.runner import JobRunner
from gpuci.jobs.scripts import build_command
from gpuci.jobs.verdict import Verdict
from gpuci.machine.checkout import working_folder
from gpuci.machine.client import checked
from gpuci.project.source_lines import SourceLines
from gpuci.results.model import Status
from gpuci.toolchains.diagnostics import parse_diagnostics
from gpuci.worker.protocol import Step

_FIX = "Have `run` use $GPUCI_ARCH, and have git ignore what earlier builds left"
# Each pattern's files, and each file's architectures.
_Found = dict[str, dict[str, list[str]]]


class ProjectRunner(JobRunner[ProjectBuild, None]):
    async def run(self, job: ProjectBuild, prepared: None, ctx: JobContext) -> Verdict:
        assert job.arch
        compiler = await ctx.machine.compilers.find(job.compiler)
        cwd, listing = _copy_tree(ctx, job), f"{ctx.folder}/device-code.json"
        env = {"TMPDIR": ctx.folder, **compiler.kind.ENV, **job.entry.env, "GPUCI_ARCH": job.arch}
        container = ctx.checkout.mounted_in(compiler.container)
        build = Step([build_command(job.entry.run)], cwd, job.timeout, env, container=container)
        building = ctx.step(replace(build, on_path=compiler.program), "building")
        inspect = ctx.machine.support.tool("device-code", listing, *job.entry.device_code)
        inspecting = ctx.step(Step([inspect], cwd, job.timeout, collect=listing), "checking")

        built = await building.done()
        ctx.details.compile_seconds = built.seconds
        if built.left_running:
            ctx.note(built.left_running_note)
        output = building.output.text().replace(f"{os.path.normpath(cwd)}/", "")
        lines = SourceLines(ctx.checkout.project.folder, os.path.normpath(cwd), cwd)
        ctx.details.diagnostics = lines.of_compilers(parse_diagnostics(output)) or None
        if not built.succeeded:
            raise build_failure(built, output, job, compiler.name)
        await inspecting.done()
        try:
            found = checked(_Found, json.loads(inspecting.collected))
        except ValueError:
            cause = inspecting.output.tail().rpartition("\n")[2]
            raise TargetError(f"could not read the device code: {cause}") from None
        ctx.details.output = building.output.tail()
        if problems := list(_problems(found, job)):
            return Verdict(Status.FAIL, "; ".join(problems))
        ctx.details.checked = True
        return Verdict(Status.PASS)


def _copy_tree(ctx: JobContext, job: ProjectBuild) -> str:
    checkout, tree = ctx.checkout, ctx.checkout.manifest.tree
    cwd = f"{ctx.folder}/tree/{working_folder(checkout.project.folder, tree.files)}"
    # Device code that an earlier build left would be taken for this build's.
    patterns = [os.path.normpath(pattern) for pattern in job.entry.device_code]
    stale = {*patterns, *glob.globfilter([*tree.files, *tree.links], patterns, flags=glob.GLOBSTAR)}
    files = [
        {"path": f"{cwd}/{name}", "copy": f"{checkout.root}/{name}"}
        for name in tree.files
        if name not in stale
    ]
    files += [
        {"path": f"{cwd}/{name}", "link": link}
        for name, link in tree.links.items()
        if name not in stale
    ]
    ctx.place([cwd], files)
    return cwd


def _problems(found: _Found, job: ProjectBuild) -> Iterator[str]:
    assert job.arch
    for pattern in job.entry.device_code:
        if not found.get(pattern):
            yield f"the build made no {pattern}. Correct `device_code`"
        for path, held in found.get(pattern, {}).items():
            if any(archs.satisfies(each, job.arch) for each in held):
                continue
            names = [f"{each} (PTX)" if each.startswith("compute") else each for each in held]
            holds = f"only for {', '.join(names)}" if held else "nor for any other"
            yield f"{path} holds no code for {job.arch}, {holds}. {_FIX}"
