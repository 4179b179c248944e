"""Keeps apart the jobs whose `junit` or `metrics` patterns could find each other's reports."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from string import Template

from gpuci.util.text import to_bytes

_WILDCARD = re.compile(r"\[.*\]|[*?]")


class ReportLocks:
    """A job locks its own patterns exclusively, and takes a shared lock on overlapping patterns."""

    def __init__(self) -> None:
        # For each pattern, the earlier patterns that overlap with it.
        self._rivals: dict[str, list[str]] = {}
        self._wide: list[str] = []

    def locks(self, patterns: Iterable[str], cwd: str, env: Mapping[str, str]) -> dict[str, bool]:
        """Their names, and whether each is shared."""
        paths = {os.path.join(cwd, Template(each).safe_substitute(env)) for each in patterns}
        # What is left to expand is $GPUCI_OUTPUT, which is the job's own.
        own = sorted({os.path.normpath(p) for p in paths if "$" not in p.removeprefix(cwd)})
        rivals = [rival for path in own for rival in self._rivals_of(path)]
        shared = dict.fromkeys(map(lock_name, rivals), True)
        return shared | dict.fromkeys(map(lock_name, own), False)

    def _rivals_of(self, path: str) -> list[str]:
        if path not in self._rivals:
            # A path without a report's extension may be a folder, which covers all the files in it.
            is_wide = _WILDCARD.search(path) or not path.endswith((".xml", ".json", ".csv"))
            others = self._rivals if is_wide else self._wide
            self._rivals[path] = [other for other in others if overlap(path, other)]
            self._wide += [path] if is_wide else []
        return self._rivals[path]


def overlap(one: str, other: str) -> bool:
    """Whether a file might match both. When in doubt, it might."""
    for ours, theirs in zip(one.split("/"), other.split("/"), strict=False):
        if "**" in (ours, theirs):
            return True
        if not _names_overlap(ours, theirs):
            return False
    return True


def _names_overlap(one: str, other: str) -> bool:
    ours, theirs = _WILDCARD.split(one), _WILDCARD.split(other)
    if len(ours) == 1 or len(theirs) == 1:
        return one == other or fnmatchcase(one, other) or fnmatchcase(other, one)
    same_start = ours[0].startswith(theirs[0]) or theirs[0].startswith(ours[0])
    return same_start and (ours[-1].endswith(theirs[-1]) or theirs[-1].endswith(ours[-1]))


def lock_name(path: str) -> str:
    return f"file-{hashlib.sha256(to_bytes(path)).hexdigest()[:24]}"
