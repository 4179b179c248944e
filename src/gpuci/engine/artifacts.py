"""Which of the files that a job's `artifacts` matched are its work, and may be passed on.

A pattern also matches files that were there all along. One of those may be the output of an
incremental build that had nothing to do, so what each suite wrote is remembered from run to run.
"""

import contextlib
import hashlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from pydantic import TypeAdapter
from wcmatch import glob

from gpuci import limits
from gpuci.config.load import Project
from gpuci.config.suites import SuiteEntry
from gpuci.engine.board import Board
from gpuci.engine.logs import cache_folder
from gpuci.engine.returns import altered_artifacts
from gpuci.errors import GpuciError
from gpuci.plan.suites import SuiteJob
from gpuci.project import git
from gpuci.results.model import JobResult
from gpuci.results.saving import save


class Artifacts:
    """Those of one job that has ended."""

    def __init__(self, checkout: Path, job: SuiteJob, board: Board) -> None:
        self._checkout, self._job, self._result = checkout, job, board[job]
        self._untouched = {name for (_, name), is_new in self._result.matches.items() if not is_new}
        # A suite may hand on what it was given by those that it needs.
        for giver in board.result.jobs if self._untouched else ():
            if (giver.suite, giver.target) in job.needs:
                given = {name for (_, name), is_new in giver.matches.items() if is_new}
                self._untouched -= {
                    name
                    for name in given & self._untouched
                    if _digest(_copy(giver, name)) == _digest(_copy(self._result, name))
                }

    def to_pass_on(self) -> dict[str, Path]:
        folder = _copy(self._result, "")
        saved = [str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()]
        return {name: folder / name for name in self._wanted(saved)}

    def altered(self) -> list[str]:
        """Those to pass on that were masked or held back for a secret."""
        return self._wanted(altered_artifacts(_copy(self._result, "").parent))

    @cached_property
    def stale(self) -> set[str]:
        """The matches that neither git nor any run of the suite accounts for."""
        unknown = self._untouched - self._written_earlier
        if not unknown or self._job.is_base:  # whose tree is new
            return set()
        tracked = git.ask(self._checkout, "ls-files", "-z", "--recurse-submodules")
        return unknown.difference(tracked.split("\0"))

    def stale_patterns(self) -> list[str]:
        matches = self._result.matches
        met = {pattern for pattern, name in matches if name not in self.stale}
        return sorted({pattern for pattern, _ in matches} - met)

    @cached_property
    def _written_earlier(self) -> set[str]:
        record = _recall(_record_of(self._checkout, self._job.suite)) if self._untouched else {}
        known = self._untouched & record.keys()
        return {name for name in known if _digest(_copy(self._result, name)) == record[name]}

    def _wanted(self, names: list[str]) -> list[str]:
        """Only what the config names, since a target chose the names and this may be a checkout."""
        suite = self._job.suite
        patterns = [
            os.path.normpath(
                os.path.join(suite.working_directory, re.sub(r"\$\{?\w+\}?", "*", each))
            )
            for each in suite.artifacts
        ]
        patterns += [os.path.normpath(f"{each}/**") for each in patterns]
        wanted = glob.globfilter(names, patterns, flags=glob.GLOBSTAR | glob.DOTGLOB)
        # Of the untouched files, any that a remote job had was sent to every other tree too.
        is_local = self._job.target.provider == "local"
        held = self._untouched - self._written_earlier if is_local else self._untouched
        return [name for name in wanted if name not in held and ".git" not in name.split("/")]


def is_edited(checkout: Path, name: str, since_ns: int, results: Sequence[JobResult]) -> bool:
    """Whether the checkout's file has changed since then, to what no job has brought back."""
    path = checkout / name
    if not path.is_file() or path.lstat().st_ctime_ns < since_ns:
        return False
    return _digest(path) not in (_digest(_copy(each, name)) for each in results if each.matches)


def remember_artifacts(project: Project, results: Sequence[JobResult]) -> None:
    """Even what a failed job wrote, since the next build will go on from there."""
    needed = {name for suite in project.config.suites for name in suite.needs}
    written: dict[str | None, dict[str, str]] = defaultdict(dict)
    for result in (each for each in results if each.suite in needed and each.files):
        for (_, name), is_new in result.matches.items():
            if is_new and (digest := _digest(_copy(result, name))):
                written[result.suite][name] = digest
    for suite in (each for each in project.config.suites if each.name in written):
        record = _record_of(project.folder, suite)
        kept = list((_recall(record) | written[suite.name]).items())[-limits.RETURNED_FILES :]
        with contextlib.suppress(GpuciError):  # the cache may be read-only
            save(json.dumps(dict(kept)), record)


def _record_of(checkout: Path, suite: SuiteEntry) -> Path:
    """Other commands may write to another place, and leave the old files behind."""
    identity = json.dumps([str(checkout), suite.name, suite.setup, suite.run]).encode()
    return cache_folder() / "history" / f"{hashlib.sha256(identity).hexdigest()[:24]}.json"


def _recall(record: Path) -> dict[str, str]:
    try:
        return TypeAdapter(dict[str, str]).validate_json(record.read_bytes())
    except (OSError, ValueError):
        return {}


def _copy(result: JobResult, name: str) -> Path:
    """Where it came back to. A target chose the name, which must not lead out of that folder."""
    return Path(result.files or os.devnull, "artifacts", os.path.normpath(f"/{name}").lstrip("/"))


def _digest(path: Path) -> str | None:
    with contextlib.suppress(OSError, ValueError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return None
