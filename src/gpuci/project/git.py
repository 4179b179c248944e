"""Asks git about the project. Without git, or outside a repository, the answers are empty."""

import os
import re
import subprocess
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


def commit(folder: Path) -> str | None:
    return _git(folder, "rev-parse", "--verify", "HEAD") or None


def ref(folder: Path) -> str | None:
    return _git(folder, "symbolic-ref", "HEAD") or None


def repository(folder: Path) -> str | None:
    """The address of `origin`, less any token in it."""
    return re.sub(r"(?<=://).*@|\?.*", "", _git(folder, "remote", "get-url", "origin")) or None
