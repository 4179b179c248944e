"""Asks git for another commit than the one checked out, and leaves the checkout as it is."""

import contextlib
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gpuci.project.git import SLOW_SECONDS, ask, failure_of, run

# These settings keep a scratch index in one file, with nothing written to .git.
_OWN_INDEX = ("-c", "core.splitIndex=false", "-c", "core.fsmonitor=false")


@dataclass(frozen=True)
class Changes:
    """How the working tree differs from a commit. Paths start at the folder that git ran in."""

    are_none: bool
    # Each renamed file's old name, by its new name.
    renamed: dict[str, str] = field(default_factory=dict)
    deleted: list[str] = field(default_factory=list)
    touched: set[str] = field(default_factory=set)


def is_shallow(folder: Path) -> bool:
    return ask(folder, "rev-parse", "--is-shallow-repository") == "true"


def merge_base(folder: Path, commit: str) -> str | None:
    return ask(folder, "merge-base", commit, "HEAD") or None


def parents(folder: Path) -> list[str]:
    """HEAD's parents. They are read from the commit, since a shallow clone's log omits them."""
    header = ask(folder, "cat-file", "commit", "HEAD").partition("\n\n")[0]
    return [line[7:] for line in header.splitlines() if line.startswith("parent ")]


def submodules(top: Path, commit: str) -> dict[str, str]:
    """Each submodule's commit, by its path."""
    entries = (each.split(maxsplit=3) for each in ask(top, "ls-tree", "-rz", commit).split("\0"))
    return {entry[3]: entry[2] for entry in entries if entry[1:2] == ["commit"]}


def check_out(top: Path, commit: str, into: Path, index: Path) -> str | None:
    """Returns what went wrong. `git archive` would leave out what is marked export-ignore."""
    index.unlink(missing_ok=True)
    env = {"GIT_INDEX_FILE": str(index)}
    into.mkdir(parents=True, exist_ok=True)
    for command in (("read-tree", commit), ("checkout-index", "--all", f"--prefix={into}/")):
        done = run(top, *_OWN_INDEX, *command, timeout=SLOW_SECONDS, env=env)
        if done.returncode:
            return failure_of(done)
    return None


def borrow_repository(top: Path, commit: str, folder: Path) -> Path:
    """Makes a .git at `commit`, with `top`'s tags. Returns the objects folder that it uses."""
    objects = git_path(top, "objects").resolve()
    tags = ask(top, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
    lines = {"HEAD": commit, "objects/info/alternates": objects, "packed-refs": tags}
    # git needs a refs folder, and ignores a file there whose name starts with a dot.
    for name, text in {**lines, "refs/.empty": ""}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(os.fsencode(f"{text}\n" if text else ""))
    if (shallow := git_path(top, "shallow")).exists():
        shutil.copy(shallow, folder)
    return objects


def outermost_untracked(top: Path) -> list[str]:
    """The untracked files and folders, including those that git ignores."""
    return [name.rstrip("/") for name in _untracked(top, "--directory")]


def ignored_like(top: Path, patterns: Sequence[str]) -> list[str]:
    return _untracked(top, "--ignored", "--exclude-standard", "--", *patterns)


def _untracked(top: Path, *more: str) -> list[str]:
    return ask(top, "ls-files", "-z", "--others", *more).split("\0")[:-1]


def changes(folder: Path, commit: str, index: Path) -> Changes:
    """Untracked files count too. They are added to `index`, which is a scratch file."""
    index.unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        shutil.copy2(git_path(folder, "index"), index)
    env = {"GIT_INDEX_FILE": str(index)}
    elsewhere = {
        "GIT_OBJECT_DIRECTORY": str(index.parent),
        "GIT_ALTERNATE_OBJECT_DIRECTORIES": str(git_path(folder, "objects")),
    }
    add = ("add", "--intent-to-add", "--ignore-errors", ":/")
    added = run(folder, *_OWN_INDEX, *add, env=env | elsewhere)
    flags = ("--name-status", "-z", "--find-renames", "--no-relative", "--ignore-submodules=none")
    done = run(folder, *_OWN_INDEX, "diff", *flags, commit, "--", env=env, timeout=SLOW_SECONDS)
    prefix = ask(folder, "rev-parse", "--show-prefix") or "."
    fields = iter(os.fsdecode(done.stdout).split("\0")[:-1])
    # git does not look at what is ignored, or marked as unchanged.
    sees_all = {line[0] for line in ask(folder, "ls-files", "-v", ":/").splitlines()} == {"H"}
    sees_all &= bool(ask(folder, "ls-files"))
    found = Changes(are_none=sees_all and not (done.stdout or done.returncode or added.returncode))
    for status in fields:
        found.touched.add(path := os.path.relpath(next(fields), prefix))
        if status.startswith("R"):
            found.renamed[os.path.relpath(next(fields), prefix)] = path
        elif status == "D":
            found.deleted.append(path)
    return found


def git_path(folder: Path, name: str) -> Path:
    return folder / ask(folder, "rev-parse", "--git-path", name)
