"""A second copy of the working tree, for the suites that build with the stand-in toolkit.

In a shared tree, make would take the real compiler's objects as up to date, and leave the CPU's.
"""

import asyncio
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from gpuci import credentials, limits
from gpuci.config.load import Project
from gpuci.machine.checkout import Checkout, entries_of, project_in_copy
from gpuci.machine.machine import Machine
from gpuci.machine.manifest import Manifest, included_files, refuse_too_much
from gpuci.machine.upload import upload
from gpuci.project import git, git_objects
from gpuci.project.difference import is_environment
from gpuci.project.environments import layered
from gpuci.project.tree import Tree, read_tree
from gpuci.worker.wire import Message


async def own_copy(machine: Machine, name: str) -> Checkout:
    """Once for each `name`. The copy shares $GPUCI_PREFIX and $TMPDIR with the working tree."""
    return await machine.shared.result((_copy, name), partial(_copy, machine, name))


async def _copy(machine: Machine, name: str) -> Checkout:
    make = _of_checkout if machine.transport.shares_files else _of_upload
    copy, entries = await make(machine, f"{machine.folder}/{name}")
    await (placed := machine.remote.place([copy.root], entries))
    return replace(copy, placed=placed)


async def _of_upload(machine: Machine, top: str) -> tuple[Checkout, list[Message]]:
    """The target has these files in its store already, so none is sent again."""
    project, manifest = machine.head.project, machine.head.manifest
    root = os.path.normpath(f"{top}/{project_in_copy(project, manifest)}")
    sent = await upload(machine.remote, (project.folder / name for name in manifest.to_send))
    return replace(machine.head, root=root), entries_of(project, manifest, root, sent)


async def _of_checkout(machine: Machine, top: str) -> tuple[Checkout, list[Message]]:
    project, folder = machine.head.project, machine.head.project.folder
    tree, environments = await asyncio.to_thread(_read, project)
    manifest = replace(machine.head.manifest, to_send=tree.files, tree=tree)
    root = os.path.normpath(f"{top}/{project_in_copy(project, manifest)}")
    relocate = _relocator(folder, root, manifest, environments)
    sources = {folder / name: {"copy": str(folder / name)} for name in tree.files}
    entries = entries_of(project, manifest, root, sources)
    entries += _beside_the_files(folder, root, environments, relocate)
    # PYTHONPATH, an active environment's PATH and their like would lead back to the checkout.
    names = os.environ.keys() - credentials.KEPT_FROM_SUITES - project.config.secrets - {"TMPDIR"}
    env = dict({name: relocate(os.environ[name]) for name in names}.items() - os.environ.items())
    return replace(machine.head, root=root, manifest=manifest, env=env, relocator=relocate), entries


def _read(project: Project) -> tuple[Tree, list[str]]:
    """The files to copy, and the virtual environments, which are too large for that."""
    folder = project.folder
    untracked = git_objects.outermost_untracked(folder) or os.listdir(folder)
    environments = [name for name in untracked if is_environment(folder / name)]
    tree = read_tree(folder, included_files(project), limits.UPLOAD_FILES)
    within = tuple(f"{name}/" for name in environments)
    files = [name for name in tree.files if not name.startswith(within)]
    links = {name: to for name, to in tree.links.items() if not f"{name}/".startswith(within)}
    # A walk that reached the limit has not seen every file.
    refuse_too_much(project, tree.files if len(tree.files) > limits.UPLOAD_FILES else files)
    return Tree(files, links), environments


def _relocator(
    folder: Path, root: str, manifest: Manifest, environments: list[str]
) -> Callable[[str], str]:
    """Turns paths in a text towards the copy, if the copy has what they lead to."""
    files = [Path(each) for each in (*manifest.to_send, *manifest.tree.links)]
    present = {*files, *(parent for each in files for parent in each.parents)}

    def moved(match: re.Match[str]) -> str:
        name = Path(os.path.relpath(match[0], folder))
        is_copied = name in present or any(map(name.is_relative_to, environments))
        return os.path.normpath(root / name) if is_copied else match[0]

    ends = r":,\s'\""
    return partial(re.sub, rf"{re.escape(str(folder))}(/[^{ends}]*|(?![^{ends}]))", moved)


def _beside_the_files(
    folder: Path, root: str, environments: list[str], relocate: Callable[[str], str]
) -> Iterator[Message]:
    for name in environments:
        yield from layered(folder / name, f"{root}/{name}", relocate)
    # Builds ask git for their version, and linters for the files.
    if (folder / ".git").exists() and (real := git.ask(folder, "rev-parse", "--absolute-git-dir")):
        yield {"path": f"{root}/.git", "text": f"gitdir: {real}\n"}
