"""Another commit's files, taken from git into a temporary folder. The checkout is not touched."""

import contextlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from gpuci.config.load import FILE_NAMES, Project, load_project
from gpuci.errors import GpuciError
from gpuci.project import git, git_objects
from gpuci.project.difference import Difference
from gpuci.worker import leftovers, scratch
from gpuci.worker.footprint import is_built

# What ends a path within a flag, a variable or a script.
_ENDS = r":,\s'\""
_UNSHALLOW = "This clone is shallow: run `git fetch --unshallow`."


@dataclass(frozen=True, eq=False)
class Revision:
    ref: str
    commit: str
    head: Project
    # The top of the head's repository.
    top: Path
    # The base's project. It has the head's config if its own is missing or unreadable.
    project: Project
    changes: git_objects.Changes
    difference: Difference
    # Holds the base's .git and those of its submodules. They use the head's objects.
    git_folder: Path
    git_objects: Path
    # One for each thing that the base takes from the head.
    warnings: list[str] = field(default_factory=list)
    # Ignored files that were not copied, since the head may have built them.
    left_out: list[str] = field(default_factory=list)
    # What its jobs get as $GPUCI_SIDE.
    side: str = "base"

    def name_of(self, file: str) -> str | None:
        """What the base calls this file of the head's, if it has it."""
        name = self.changes.renamed.get(os.path.normpath(file), file)
        return name if (self.project.folder / name).is_file() else None

    @property
    def own_top(self) -> Path:
        return Path(self.top_from(str(self.project.folder)))

    def top_from(self, root: str) -> str:
        """The top of a copy of the repository in which the project's folder is `root`."""
        return os.path.normpath(os.path.join(root, os.path.relpath(self.top, self.head.folder)))

    @property
    def committed(self) -> float:
        """In seconds since 1970."""
        time = git.commit_time(self.top, self.commit)
        return time.timestamp() if time else 0

    @property
    def has_own_config(self) -> bool:
        return self.project.document is not self.head.document

    def relocate(self, text: str, root: str, only_present: bool = False) -> str:
        """Rewrites the checkout's paths in `text` for a copy of the base's project at `root`."""
        environments = [self.top / name for name in self.difference.environments]

        def moved(match: re.Match[str]) -> str:
            name = os.path.relpath(match[0], self.head.folder)
            is_layered = any(Path(match[0]).is_relative_to(each) for each in environments)
            stays = only_present and not (is_layered or (self.project.folder / name).exists())
            return match[0] if stays else os.path.normpath(os.path.join(root, name))

        return re.sub(rf"{re.escape(str(self.top))}(/[^{_ENDS}]*|(?![^{_ENDS}]))", moved, text)

    def instead(self, what: str, error: GpuciError) -> str:
        """A warning that a part of its config could not be used."""
        cause = str(error).partition("\n")[0].replace(f"{self.project.folder}/", "")
        return f"the base has the head's {what}, since its own cannot be used: {cause}"

    def borrow(self, files: Iterable[str]) -> None:
        """Copies the head's files that git cannot supply, unless the head may have built them."""
        folder = self.head.folder
        lacking = {name for name in files if not os.path.lexists(self.project.folder / name)}
        inside = {name for name in lacking if (folder / name).resolve().is_relative_to(self.top)}
        ignored = inside & git.ignored(folder, inside)
        self.left_out.extend(sorted(name for name in ignored if is_built(folder / name)))
        ignored.difference_update(self.left_out)
        for name in (*(lacking - inside), *ignored):
            copy = Path(os.path.normpath(self.project.folder / name))
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(folder / name, copy)
        if ignored:
            more = f" and {len(ignored) - 1:,} more" if len(ignored) > 1 else ""
            self.warnings.append(f"the base has the head's {min(ignored)}{more}, which git ignores")


@contextlib.contextmanager
def open_revision(head: Project, ref: str, has_own_config: bool) -> Iterator[Revision]:
    if not (top := git.top_level(head.folder)):
        why = git.refusal(head.folder) or f"{head.folder} is not in a git repository."
        raise GpuciError(f"--base: {why}")
    commit = _resolve(head.folder, ref)
    with _temporary_folder() as temporary:
        # The copy repeats the checkout's whole path, so no ../ leads out of the temporary folder.
        root = temporary / "tree"
        own_top, git_folder = root / top.lstrip(os.sep), temporary / "git"
        objects = _check_out(Path(top), commit, own_top, git_folder)
        _keep_links_inside(root, top)
        (folder := root / head.folder.relative_to(os.sep)).mkdir(parents=True, exist_ok=True)
        changes = git_objects.changes(head.folder, commit, temporary / "index")
        changed = (head.folder / name for name in (*changes.touched, *changes.renamed))
        difference = Difference(Path(top), own_top, (os.path.relpath(p, top) for p in changed))
        own = replace(head, folder=folder)
        base = Revision(ref, commit, head, Path(top), own, changes, difference, git_folder, objects)
        yield _with_own_config(base) if has_own_config else base


@contextlib.contextmanager
def copy_of_head(head: Project) -> Iterator[Revision]:
    """A copy of the working tree, made as a base is, and so without ignored files."""
    with open_revision(head, "HEAD", has_own_config=False) as copy:
        for name in (*copy.changes.touched, *copy.changes.renamed):
            source, path = head.folder / name, copy.project.folder / name
            if copy.difference.is_in_environment(os.path.relpath(source, copy.top)):
                continue
            if path.is_symlink() or path.is_file():
                path.unlink()
            path.parent.mkdir(parents=True, exist_ok=True)
            if source.is_symlink() or source.is_file():
                shutil.copy2(source, path, follow_symlinks=False)
        yield replace(copy, side="head")


def _with_own_config(base: Revision) -> Revision:
    folder, own_name = base.project.folder, Path(base.head.file_name).name
    names = FILE_NAMES if own_name in ("", *FILE_NAMES) else [own_name]
    if not (name := next(filter(None, map(base.name_of, names)), None)):
        return base
    try:
        own = load_project(folder / name)
    except GpuciError as error:
        base.warnings.append(base.instead("config", error))
        return base
    config = own.config.model_copy(update={"cache_size": base.head.config.cache_size})
    return replace(base, project=replace(own, config=config, folder=folder, file_name=name))


def _keep_links_inside(root: Path, top: str) -> None:
    for link in [path for path in root.rglob("*") if path.is_symlink()]:
        if (target := link.readlink()).is_relative_to(top):
            link.unlink()
            link.symlink_to(root / target.relative_to(os.sep))


def _resolve(folder: Path, ref: str) -> str:
    name = re.sub(r"\.\.\.(HEAD)?$", "", ref)
    if not (commit := git.resolve(folder, name)):
        raise GpuciError(f"--base: git does not know `{name}` here. {_how_to_get(folder, name)}")
    if name == ref:
        return commit
    if fork_point := git_objects.merge_base(folder, commit):
        return fork_point
    fix = _UNSHALLOW if git_objects.is_shallow(folder) else f"Use `{name}` itself."
    raise GpuciError(f"--base: `{name}` and HEAD have no history in common here. {fix}")


def _how_to_get(folder: Path, name: str) -> str:
    if git.resolve(folder, f"origin/{name}"):
        return f"Did you mean `origin/{name}`?"
    if re.search("[~^]", name):
        return _UNSHALLOW if git_objects.is_shallow(folder) else "Check the name."
    is_hash = re.fullmatch("[0-9a-f]{40,}", name)
    wanted = name if is_hash else f"{name.removeprefix('origin/')}:{name}"
    is_shallow = git_objects.is_shallow(folder)
    clone = "This clone is shallow, so it may lack it" if is_shallow else "If the name is right"
    return f"{clone}: run `git fetch origin {wanted}`."


def _check_out(repository: Path, commit: str, into: Path, beside: Path) -> Path:
    """Checks out the commit, and each submodule that the head has checked out.

    Each .git goes to the matching place under `beside`. Returns the repository's objects folder.
    """
    objects = git_objects.borrow_repository(repository, commit, beside / ".git")
    if cause := git_objects.check_out(repository, commit, into, beside / ".git/index"):
        raise GpuciError(f"--base: git could not read {commit[:12]}: {cause}")
    for path, pinned in git_objects.submodules(repository, commit).items():
        if not (repository / path / ".git").exists():
            continue
        if not git.resolve(repository / path, pinned):
            place = os.path.relpath(repository / path)
            raise GpuciError(
                f"--base: the submodule {place} lacks the base's commit. "
                f"Run `git -C {place} fetch origin {pinned}`."
            )
        _check_out(repository / path, pinned, into / path, beside / path)
    return objects


@contextlib.contextmanager
def _temporary_folder() -> Iterator[Path]:
    """If gpuci is killed, a waiting shell sees its input close, and removes the folder."""
    leftovers.sweep(removes=True)
    folder = scratch.new_path()
    # A git that outlives us may be writing there still.
    script = 'read -r _; for _ in 1 2 3 4 5; do command -p rm -rf "$0" && break; done 2>/dev/null'
    cleaner = ["/bin/sh", "-c", script, str(folder)]
    waiting = subprocess.Popen(cleaner, stdin=subprocess.PIPE, start_new_session=True)
    with waiting, scratch.temporary(folder):
        yield folder
