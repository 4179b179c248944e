"""Which of the project's files a target's jobs need. Too many are refused before any is sent."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from gpuci import limits
from gpuci.config.load import Project
from gpuci.errors import GpuciError, TargetError
from gpuci.jobs.job import Job, KernelBuild, KernelTest, ProjectBuild
from gpuci.project.files import expand, match
from gpuci.project.includes import IncludeScanner
from gpuci.project.tree import Tree, read_tree
from gpuci.suites.plan import SuiteJob
from gpuci.toolchains.flags import linker_inputs, values

# Flags that may bring in code which the scan does not see.
_UNSCANNED = re.compile(r"(-I|-isystem|-include|-path)[ =]?/|std::")


@dataclass(frozen=True)
class Manifest:
    """Paths are relative to the project's folder."""

    to_send: list[str]
    # What each whole-project build gets a copy of, and suites on another machine.
    tree: Tree
    # By their labels, the jobs that cannot be relying on gpuci.h for <algorithm>.
    without_std: set[str]
    # A hint, which saves a build. Only the linker can say whether there is a main().
    likely_bare: set[str]
    # All that the kernel files lead to, whether or not it has to be sent.
    sources: set[str]


def make_manifest(
    project: Project, jobs: Sequence[Job], shares_files: bool, base: Path | None = None
) -> Manifest:
    """`base` is the folder of the base's that suites get, with all that is in it."""
    scanner = IncludeScanner(project.folder)
    # A file's legs all read the same.
    files = {job.label: job for job in jobs if isinstance(job, KernelBuild)}
    read = {name: _read_by(job, scanner) for name, job in files.items()}
    without_std = {
        name
        for name, job in files.items()
        if not scanner.mentions(b"std", read[name]) and not _UNSCANNED.search(" ".join(job.flags))
    }
    likely_bare = {name for name in files if not scanner.mentions(b"main", read[name])}
    sources = set[str]().union(*read.values())
    copied = (ProjectBuild,) if shares_files else (ProjectBuild, SuiteJob)
    needs_tree = any(isinstance(job, copied) for job in jobs)
    if shares_files and not needs_tree:
        return Manifest([], Tree(), without_std, likely_bare, sources)
    included = _included(project, may_lack=bool(base))
    tree = read_tree(project.folder, included, limits.UPLOAD_FILES, base) if needs_tree else Tree()
    needed = {*included, *tree.files, *sources}
    _refuse_too_much(project, needed)
    return Manifest([] if shares_files else sorted(needed), tree, without_std, likely_bare, sources)


def files_read(project: Project, jobs: Sequence[Job]) -> set[str]:
    """Those that the config names, or that kernel files lead to."""
    scanner = IncludeScanner(project.folder)
    files = {job.label: job for job in jobs if isinstance(job, KernelBuild)}.values()
    included = _included(project, may_lack=True)
    return set(included).union(*(_read_by(job, scanner) for job in files))


def _included(project: Project, may_lack: bool = False) -> list[str]:
    patterns = project.config.include
    if may_lack:
        patterns = [each for each in patterns if each[0] == "!" or match(each, project.folder, "*")]
    try:
        return expand(patterns, project.folder)
    except GpuciError as error:
        raise TargetError(f"{project.locate('include')}: {error}") from None


def _read_by(job: KernelBuild, scanner: IncludeScanner) -> set[str]:
    search_path = values(job.flags, "-I", "-isystem")
    forced = [
        os.path.join(place, name)
        for name in values(job.flags, "-include")
        for place in ("", *search_path)
    ]
    libraries = [
        f"{folder}/lib{name}{suffix}"
        for folder in values(job.flags, "-L")
        for name in values(job.flags, "-l")
        for suffix in (".a", ".so")
    ]
    named = [*linker_inputs(job.flags), *values(job.flags, "-optf")]
    roots = [job.name, *job.settings.sources, *forced, *libraries, *named]
    data = job.settings.data if isinstance(job, KernelTest) else []
    return scanner.closure(roots, search_path, job.flags).union(data)


def _refuse_too_much(project: Project, paths: Collection[str]) -> None:
    sizes = {path: (project.folder / path).stat().st_size for path in paths}
    total = sum(sizes.values())
    if len(sizes) > limits.UPLOAD_FILES or total > limits.UPLOAD_BYTES:
        raise TargetError(
            f"this would copy {len(sizes):,} files and {limits.describe_bytes(total)}, and the "
            f"limits are {limits.UPLOAD_FILES:,} and {limits.describe_bytes(limits.UPLOAD_BYTES)}. "
            f"The largest is {max(sizes, key=sizes.__getitem__)}. Have git ignore what no build "
            "needs; keep large data on the target, and give its path in `args` or `env`."
        )
