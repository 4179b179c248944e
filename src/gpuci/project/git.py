"""Asks git about the project. Without git, or outside a repository, the answers are empty."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path


def _git(folder: Path, *arguments: str, given: bytes = b"") -> str:
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, input=given, capture_output=True, timeout=30
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return os.fsdecode(done.stdout).rstrip("\n") if done.returncode == 0 else ""


def ignored(folder: Path, paths: Iterable[str]) -> set[str]:
    given = b"".join(os.fsencode(path) + b"\0" for path in paths)
    return set(_git(folder, "check-ignore", "--stdin", "-z", given=given).split("\0"))


def unignored(folder: Path) -> list[str] | None:
    """What is or could be committed, with a nested repository as its folder. None without git."""
    listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    if paths := _git(folder, *listing):
        return paths.rstrip("\0").split("\0")
    # Outside a repository, an empty one lets git read the .gitignore files all the same.
    with tempfile.TemporaryDirectory() as empty:
        _git(folder, "init", "--bare", empty)
        paths = _git(folder, "--git-dir", empty, "--work-tree", ".", *listing)
    return paths.rstrip("\0").split("\0") if paths else None


def commit(folder: Path) -> str | None:
    return _git(folder, "rev-parse", "--verify", "HEAD") or None


def ref(folder: Path) -> str | None:
    return _git(folder, "symbolic-ref", "HEAD") or None


def repository(folder: Path) -> str | None:
    """The address of `origin`, less any token in it."""
    return re.sub(r"(?<=://).*@|\?.*", "", _git(folder, "remote", "get-url", "origin")) or None
