"""Puts the base on a machine: its files and, beside a local head, what else that head has."""

import asyncio
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from gpuci import credentials
from gpuci.compare.own_code import Witness
from gpuci.engine.request import Comparing
from gpuci.errors import TargetError
from gpuci.jobs.job import Job
from gpuci.machine.machine import Machine, entries_of, project_in_copy, side_folders
from gpuci.machine.manifest import make_manifest
from gpuci.machine.upload import upload
from gpuci.project.environments import layered
from gpuci.project.revision import Revision
from gpuci.suites.plan import SuiteJob
from gpuci.worker.wire import Message


async def add_base(machine: Machine, comparing: Comparing, jobs: Sequence[Job]) -> None:
    base = comparing.base
    twins = [job.twin or job for job in jobs if job.twin or job.is_base]
    if not twins:
        return
    project, is_here = base.project, machine.transport.shares_files
    has_suites = isinstance(twins[0], SuiteJob)
    # Builds write nothing among the files. Suites do, and each target's need their own.
    stays = is_here and not has_suites
    # Here, the head's suites can reach all of the repository.
    seen = base.own_top if is_here else project.folder
    try:
        manifest = await asyncio.to_thread(make_manifest, project, twins, stays, seen)
    except (TargetError, OSError) as error:
        machine.base = str(error)
        return
    sent = await upload(machine.remote, (project.folder / name for name in manifest.to_send))
    # Here it is at its whole path, since the top of the repository must lie within.
    inner = base.head.folder if is_here else project_in_copy(project, manifest, twins)
    root = str(project.folder) if stays else os.path.normpath(f"{machine.folder}/base/{inner}")
    entries, mounts = entries_of(project, manifest, root, sent, has_suites), []
    if stays and any(job.container for job in twins):
        (await machine.containers.folders).shared.append(str(base.own_top))
    elif is_here and has_suites:
        entries += _beside_git(base, root)
        # Whatever leads to the checkout in a container then leads to the base.
        kept = [base.top / name for name in base.difference.environments]
        mounts = [f"{base.top_from(root)}:{base.top}", *map(str, [*kept, base.git_objects])]
    placed = machine.remote.place([root, *side_folders(machine.folder, "base")], entries)
    machine.base = replace(
        machine,
        project=project,
        manifest=manifest,
        root=root,
        files_placed=placed,
        side=comparing.side,
        env=_relocated_variables(base, root) if is_here else {},
        mounts=mounts,
        witness=Witness(base, machine, root),
    )


def _beside_git(base: Revision, root: str) -> Iterator[Message]:
    top = base.top_from(root)
    # Builds ask git for their version.
    for path in filter(Path.is_file, base.git_folder.rglob("*")):
        yield {"path": f"{top}/{path.relative_to(base.git_folder)}", "copy": str(path)}
    for name in base.difference.environments:
        if not os.path.lexists(base.own_top / name):
            yield from layered(base.top / name, f"{top}/{name}", partial(base.relocate, root=root))


def _relocated_variables(base: Revision, root: str) -> dict[str, str]:
    """Such as PYTHONPATH, CPATH and GITHUB_WORKSPACE would lead it to the head's files."""
    secrets = {name for suite in base.head.config.suites for name in suite.secrets}
    names = os.environ.keys() - credentials.KEPT_FROM_SUITES - secrets - {"TMPDIR"}
    moved = {name: base.relocate(os.environ[name], root, only_present=True) for name in names}
    return {name: value for name, value in moved.items() if value != os.environ[name]}
