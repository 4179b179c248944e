"""The base's files, taken from git into a folder of their own. The checkout is left as it is."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from gpuci.config.load import Project, load_project
from gpuci.config.models import KernelSettings
from gpuci.errors import GpuciError
from gpuci.project import commits, git
from gpuci.project.kernels import select_kernels


@dataclass(frozen=True)
class BaseTree:
    ref: str
    commit: str
    head: Project
    # With the base's own config, or with the head's if it has none that can be read.
    project: Project
    changes: commits.Changes

    def name_of(self, file: str) -> str | None:
        """What the base calls this file of the head's, if it has it."""
        name = self.changes.renamed.get(os.path.normpath(file), file)
        return name if (self.project.folder / name).is_file() else None

    def kernels(self) -> dict[str, KernelSettings]:
        """Those that its config names, if it names any that can be found."""
        with contextlib.suppress(GpuciError):
            if not all(entry.only_excludes for entry in self.project.config.kernels):
                return select_kernels(self.project, [])
        return {}

    def borrow(self, files: Iterable[str]) -> None:
        """Copies those that git cannot supply: what it ignores, and what is outside it."""
        folder = self.head.folder
        top = Path(git.top_level(folder) or folder)
        lacking = {name for name in files if not os.path.lexists(self.project.folder / name)}
        outside = {name for name in lacking if not (folder / name).resolve().is_relative_to(top)}
        for name in outside | (lacking & git.ignored(folder, lacking - outside)):
            copy = Path(os.path.normpath(self.project.folder / name))
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(folder / name, copy)


@contextlib.contextmanager
def base_tree(head: Project, ref: str, has_own_config: bool) -> Iterator[BaseTree]:
    if not (top := git.top_level(head.folder)):
        raise GpuciError(f"--base: {head.folder} is not in a git repository.")
    commit = _resolve(head.folder, ref)
    with _temporary_folder() as scratch:
        # At its whole path, so that no ../ leads out of the scratch folder.
        root = scratch / "tree"
        _check_out(Path(top), commit, root / top.lstrip(os.sep), scratch / "index")
        (folder := root / head.folder.relative_to(os.sep)).mkdir(parents=True, exist_ok=True)
        project = replace(head, folder=folder)
        if has_own_config:
            with contextlib.suppress(GpuciError):
                project = load_project(folder / (Path(head.file_name).name or "gpuci.yml"))
        changes = commits.changes(head.folder, commit, scratch / "index")
        yield BaseTree(ref, commit, head, replace(project, folder=folder), changes)


def _resolve(folder: Path, ref: str) -> str:
    name = ref.removesuffix("...")
    commit = git.resolve(folder, name)
    if commit and name != ref:
        commit = commits.merge_base(folder, commit)
    if commit:
        return commit
    if commits.is_shallow(folder):
        fix = "This clone is shallow: run `git fetch --unshallow`, or fetch that commit."
    elif git.resolve(folder, f"origin/{name}"):
        fix = f"Did you mean `origin/{ref}`?"
    else:
        fix = "Check the name, or fetch it."
    raise GpuciError(f"--base: git does not know `{ref}` here. {fix}")


def _check_out(repository: Path, commit: str, into: Path, index: Path) -> None:
    """With the submodules that the head has, each at the base's own commit."""
    if cause := commits.check_out(repository, commit, into, index):
        raise GpuciError(f"--base: git could not read {commit[:12]}: {cause}")
    for path, pinned in commits.submodules(repository, commit).items():
        if not (repository / path / ".git").exists():
            continue
        if not git.resolve(repository / path, pinned):
            place = os.path.relpath(repository / path)
            raise GpuciError(
                f"--base: the submodule {place} lacks the base's commit. "
                f"Run `git -C {place} fetch origin {pinned}`."
            )
        _check_out(repository / path, pinned, into / path, index)


@contextlib.contextmanager
def _temporary_folder() -> Iterator[Path]:
    """A shell removes it once its input closes, which the kernel does however we die."""
    folder = os.path.realpath(tempfile.mkdtemp(prefix="gpuci-base-"))
    command = ["/bin/sh", "-c", 'read -r _; command -p rm -rf "$0"', folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True):
        yield Path(folder)
