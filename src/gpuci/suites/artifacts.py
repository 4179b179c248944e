"""Which of the files that a job's `artifacts` matched are its work, and may go to another tree."""

import contextlib
import hashlib
import os
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from wcmatch import glob

from gpuci.jobs.job import Need
from gpuci.project import git
from gpuci.results.model import JobResult
from gpuci.suites.job import SuiteJob
from gpuci.suites.outputs import altered_artifacts


class Artifacts:
    """The artifacts of one job that has ended."""

    def __init__(self, checkout: Path, job: SuiteJob, need: Need) -> None:
        self._checkout, self._job, self._result = checkout, job, need.results[job]
        self._untouched = {name for (_, name), is_new in self._result.matches.items() if not is_new}
        # A suite may hand on what it was given by the suites that it needs.
        for giver in need.earlier if self._untouched else ():
            given = {name for (_, name), is_new in giver.matches.items() if is_new}
            self._untouched -= {
                name
                for name in given & self._untouched
                if _digest(_saved_path(giver, name)) == _digest(_saved_path(self._result, name))
            }

    def to_pass_on(self) -> dict[str, Path]:
        folder = _saved_path(self._result, "")
        saved = [str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()]
        return {name: folder / name for name in self._wanted(saved)}

    def altered(self) -> list[str]:
        """The artifacts to pass on that were masked or held back for a secret."""
        return self._wanted(altered_artifacts(_saved_path(self._result, "").parent))

    @cached_property
    def stale(self) -> set[str]:
        """The matches that this run did not write, and that git does not track."""
        if not self._untouched or self._job.revision:  # another revision's tree is new
            return set()
        tracked = git.ask(self._checkout, "ls-files", "-z", "--recurse-submodules")
        return self._untouched.difference(tracked.split("\0"))

    def stale_patterns(self) -> list[str]:
        matches = self._result.matches
        met = {pattern for pattern, name in matches if name not in self.stale}
        return sorted({pattern for pattern, _ in matches} - met)

    def _wanted(self, names: list[str]) -> list[str]:
        """The target chose these names, so keep only those that the config's patterns match."""
        suite = self._job.suite
        patterns = [
            os.path.normpath(
                os.path.join(suite.working_directory, re.sub(r"\$\{?\w+\}?", "*", each))
            )
            for each in suite.artifacts
        ]
        patterns += [os.path.normpath(f"{each}/**") for each in patterns]
        wanted = glob.globfilter(names, patterns, flags=glob.GLOBSTAR | glob.DOTGLOB)
        return [
            name for name in wanted if name not in self._untouched and ".git" not in name.split("/")
        ]


def is_edited(checkout: Path, name: str, since_ns: int, results: Sequence[JobResult]) -> bool:
    """Whether the checkout's file has changed since then, to what no job has brought back."""
    path = checkout / name
    if not path.is_file() or path.lstat().st_ctime_ns < since_ns:
        return False
    return _digest(path) not in (
        _digest(_saved_path(each, name)) for each in results if each.matches
    )


def _saved_path(result: JobResult, name: str) -> Path:
    """Where the artifact was saved. The target chose the name, so it is kept inside the folder."""
    return Path(result.files or os.devnull, "artifacts", os.path.normpath(f"/{name}").lstrip("/"))


def _digest(path: Path) -> str | None:
    with contextlib.suppress(OSError, ValueError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return None
