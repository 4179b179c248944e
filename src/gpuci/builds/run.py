"""Builds a whole project for one architecture, and checks that it got code for that one."""

import json
import os
from collections.abc import Iterator

from wcmatch import glob

from gpuci import archs
from gpuci.errors import TargetError
from gpuci.jobs.context import Workspace
from gpuci.jobs.job import ProjectBuild
from gpuci.jobs.scripts import build_command
from gpuci.jobs.verdict import Verdict, judge_build
from gpuci.machine.client import checked
from gpuci.machine.compilers import Compiler
from gpuci.machine.paths import working_folder
from gpuci.project.source_lines import SourceLines
from gpuci.results.model import Status
from gpuci.toolchains.diagnostics import parse_diagnostics
from gpuci.worker.protocol import Step

_FIX = "Have `run` use $GPUCI_ARCH, and have git ignore what earlier builds left"
# Each pattern's files, and each file's architectures.
_Found = dict[str, dict[str, list[str]]]


async def build_project(space: Workspace, job: ProjectBuild, compiler: Compiler) -> Verdict:
    assert job.arch
    cwd, listing = _copy_tree(space, job), f"{space.folder}/device-code.json"
    env = {"TMPDIR": space.folder, **compiler.family.ENV, **job.entry.env, "GPUCI_ARCH": job.arch}
    building = space.queue(
        Step(
            [build_command(job.entry.run)],
            cwd,
            job.build_timeout,
            env,
            on_path=compiler.program,
            container=compiler.container,
        ),
        "building",
    )
    inspect = space.machine.support.tool("device-code", listing, *job.entry.device_code)
    inspecting = space.queue(Step([inspect], cwd, job.build_timeout, collect=listing), "checking")

    built = await building.done()
    space.result.compile_seconds = built.ending.seconds
    if built.ending.left_running:
        space.note(built.ending.left_running_note)
    output = built.output.text().replace(f"{os.path.normpath(cwd)}/", "")
    places = SourceLines(space.machine.project.folder, os.path.normpath(cwd), cwd)
    space.result.diagnostics = places.of_compilers(parse_diagnostics(output)) or None
    if not built.ending.succeeded:
        raise judge_build(built.ending, output, job, compiler.name)
    inspected = await inspecting.done()
    try:
        found = checked(_Found, json.loads(inspected.collected))
    except ValueError:
        cause = inspected.output.tail().rpartition("\n")[2]
        raise TargetError(f"could not read the device code: {cause}") from None
    space.result.output = built.output.tail()
    if problems := list(_problems(found, job)):
        return Verdict(Status.FAIL, "; ".join(problems))
    space.result.checked = True
    return Verdict(Status.PASS)


def _copy_tree(space: Workspace, job: ProjectBuild) -> str:
    machine, tree = space.machine, space.machine.manifest.tree
    cwd = f"{space.folder}/tree/{working_folder(machine.project.folder, tree.files)}"
    # One that an earlier build left would be taken for this one's.
    patterns = [os.path.normpath(pattern) for pattern in job.entry.device_code]
    stale = {*patterns, *glob.globfilter([*tree.files, *tree.links], patterns, flags=glob.GLOBSTAR)}
    files = [
        {"path": f"{cwd}/{name}", "copy": f"{machine.root}/{name}"}
        for name in tree.files
        if name not in stale
    ]
    files += [
        {"path": f"{cwd}/{name}", "link": link}
        for name, link in tree.links.items()
        if name not in stale
    ]
    space.place([cwd], files)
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
