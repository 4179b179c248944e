"""Puts another revision on a machine. Beside a local head, it gets git and an environment too."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from gpuci import credentials
from gpuci.machine.checkout import Checkout, entries_of, own_folders, project_in_copy
from gpuci.machine.machine import Machine
from gpuci.machine.manifest import Inputs, Manifest, make_manifest
from gpuci.machine.upload import upload
from gpuci.project.environments import layered
from gpuci.project.includes import IncludeScanner
from gpuci.project.revision import Revision
from gpuci.worker.wire import Message


def manifest_at(
    machine: Machine, revision: Revision, inputs: Inputs, scanner: IncludeScanner
) -> Manifest:
    """Raises TargetError or OSError if the revision's files cannot be sent."""
    is_here = machine.transport.shares_files
    # On this machine, the head's suites can reach all of the repository.
    top = revision.own_top if is_here else revision.project.folder
    return make_manifest(revision.project, inputs, scanner, _stays(machine, inputs), top)


async def check_out(
    machine: Machine, revision: Revision, manifest: Manifest, name: str
) -> Checkout:
    """A machine can hold any number of revisions, each under a `name` of its own."""
    project, is_here = revision.project, machine.transport.shares_files
    root, stem, mounts = str(project.folder), f"{machine.folder}/{name}", []
    sent = await upload(machine.remote, (project.folder / name for name in manifest.to_send))
    if not _stays(machine, manifest.inputs):
        # On this machine the copy has its whole path, so that the repository's top lies within.
        inner = revision.head.folder if is_here else project_in_copy(project, manifest)
        root = os.path.normpath(f"{stem}/{inner}")
    elif machine.containers.folders.done():
        machine.containers.folders.result().shared.append(str(revision.own_top))
    entries = entries_of(project, manifest, root, sent)
    if is_here and manifest.inputs.runs_in_tree:
        entries += _beside_git(revision, root)
        # In a container, whatever leads to the working tree then leads to this checkout.
        kept = [revision.top / name for name in revision.difference.environments]
        mounts = [
            f"{revision.top_from(root)}:{revision.top}",
            *map(str, [*kept, revision.git_objects]),
        ]
    return Checkout(
        project=project,
        manifest=manifest,
        root=root,
        stem=stem,
        placed=machine.remote.place([root, *own_folders(stem)], entries),
        revision=revision,
        env=_relocated_variables(revision, root) if is_here else {},
        mounts=mounts,
    )


def _stays(machine: Machine, inputs: Inputs) -> bool:
    """Builds write nothing among the files. Suites do, so each target needs a copy of its own."""
    return machine.transport.shares_files and not inputs.runs_in_tree


def _beside_git(revision: Revision, root: str) -> Iterator[Message]:
    top = revision.top_from(root)
    # Builds ask git for their version.
    for path in filter(Path.is_file, revision.git_folder.rglob("*")):
        yield {"path": f"{top}/{path.relative_to(revision.git_folder)}", "copy": str(path)}
    for name in revision.difference.environments:
        if not os.path.lexists(revision.own_top / name):
            yield from layered(
                revision.top / name, f"{top}/{name}", partial(revision.relocate, root=root)
            )


def _relocated_variables(revision: Revision, root: str) -> dict[str, str]:
    """PYTHONPATH, CPATH, GITHUB_WORKSPACE and their like would lead to the head's files."""
    secrets = revision.head.config.secrets
    names = os.environ.keys() - credentials.KEPT_FROM_SUITES - secrets - {"TMPDIR"}
    moved = {name: revision.relocate(os.environ[name], root, only_present=True) for name in names}
    return {name: value for name, value in moved.items() if value != os.environ[name]}
