"""Gives each job its twin: the same work in the base, as the base's own config has it."""

import functools
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Protocol, TypeVar

from gpuci.config.load import Project
from gpuci.config.models import KernelSettings
from gpuci.config.suites import SuiteEntry
from gpuci.errors import GpuciError
from gpuci.jobs.job import Job, KernelBuild, KernelTest, flags_for
from gpuci.kernels.other_revision import Runs, by_file, same_run
from gpuci.suites.plan import SuiteJob, as_base_group, with_arguments
from gpuci.toolchains.flags import for_one_leg

F = TypeVar("F", bound=KernelBuild)

# What and how it runs is the base's. Where, with which GPUs and which secrets, is the head's.
_BASES_OWN = ("run", "setup", "working_directory", "env", "metrics", "artifacts", "items_from")


class Revision(Protocol):
    @property
    def head(self) -> Project: ...

    @property
    def project(self) -> Project: ...

    def name_of(self, file: str) -> str | None: ...

    def relocate(self, text: str, root: str) -> str: ...


def pair_files(
    jobs: Sequence[Job], base: Revision, kernels: Mapping[str, KernelSettings]
) -> list[Job]:
    """`kernels` are those that the base's config names."""
    runs = by_file(kernels)

    def paired(job: Job) -> Job:
        if not isinstance(job, KernelBuild) or not has_use_for_base(job):
            return job
        name = base.name_of(job.name)
        twin = _file_twin(job, name, base, runs) if name else None
        return replace(job, twin=twin, is_new=not twin)

    return list(map(paired, jobs))


def has_use_for_base(job: KernelBuild) -> bool:
    """A test on a CPU has no timings to compare."""
    if not isinstance(job, KernelTest) or job.target.device != "cpu":
        return True
    return job.checks.counts or any(each.reference == "base" for each in job.settings.launches)


def removed_files(deleted: Sequence[str], kernels: Mapping[str, KernelSettings]) -> list[str]:
    files = by_file(kernels)

    def was_tested(name: str) -> bool:
        return name in files if files else re.match(r"(?!\.\./).*\.(cu|hip)$", name) is not None

    return list(filter(was_tested, deleted))


def removed_suites(base: Revision) -> list[str]:
    timed = [
        {suite.name for suite in side.config.suites if suite.metrics}
        for side in (base.project, base.head)
    ]
    return sorted(timed[0] - timed[1])


def suites_as_the_head_has_them(jobs: Sequence[SuiteJob], base: Revision) -> list[str]:
    """Those that run in the base although its config has none like them."""
    used = {job.suite.name for job in jobs if job.twin or job.is_base}
    suites = (each for each in base.head.config.suites if each.name in used)
    return [each.name for each in suites if not _old_self(each, base)]


def _file_twin(job: F, name: str, base: Revision, runs: Runs) -> F:
    def present(paths: Sequence[str]) -> list[str]:
        return list(filter(None, map(base.name_of, paths)))

    ours = job.settings
    borrowed = ours.model_copy(
        update={key: present(getattr(ours, key)) for key in ("sources", "data")}
    )
    settings = (same_run(job, runs.get(name, {})) or borrowed).model_copy(update={"budget": None})
    # A path into the checkout would give the base the head's headers.
    flags = [base.relocate(flag, ".") for flag in flags_for(base.project.config, settings)]
    twin = replace(job, name=name, settings=settings, flags=flags, is_base=True)
    if isinstance(twin, KernelTest):
        repeats = {key: value for key, value in twin.env.items() if key not in ours.env}
        return replace(twin, env=settings.env | repeats)
    return replace(twin, flags=for_one_leg(flags))


def pair_suites(jobs: Sequence[SuiteJob], base: Revision, is_identical: bool) -> list[SuiteJob]:
    """The twins of the suites that those need are added as jobs, since they may run elsewhere."""
    paired, needed = [], dict[SuiteJob, SuiteJob | None]()
    needs_of = functools.cache(lambda needs: list(_all_needed(needs, jobs)))
    for job in jobs:
        needs = needs_of(tuple(job.needs)) if job.suite.metrics else []
        if not job.suite.metrics or job.skip:
            paired.append(job)
        elif is_identical:
            paired.append(replace(job, is_identical=True))
        elif unfair := _why_unfair([job, *needs], base):
            paired.append(replace(job, unfair=unfair))
        elif twin := _suite_twin(job, base):
            paired.append(replace(job, twin=twin))
            needed |= {each: _suite_twin(each, base) for each in needs if each not in needed}
        else:
            paired.append(replace(job, is_new=True))
    twins = list(filter(None, needed.values()))
    present = {(each.group, each.target.name) for each in twins}

    def trimmed(twin: SuiteJob) -> SuiteJob:
        return replace(twin, needs=[need for need in twin.needs if need in present])

    paired = [replace(job, twin=trimmed(job.twin)) if job.twin else job for job in paired]
    return [*paired, *map(trimmed, twins)]


def _all_needed(needs: Sequence[tuple[str, str]], jobs: Sequence[SuiteJob]) -> Iterator[SuiteJob]:
    wanted = list(needs)
    for need in wanted:
        for each in (each for each in jobs if (each.group, each.target.name) == need):
            wanted += [other for other in each.needs if other not in wanted]
            yield each


def _suite_twin(job: SuiteJob, base: Revision) -> SuiteJob | None:
    suite, item = _as_in_base(job.suite, base), job.item
    if item is not None:
        folder = suite.working_directory
        if not (name := base.name_of(f"{folder}/{item}")):
            return None
        item = item if name == f"{folder}/{item}" else os.path.relpath(name, folder)
    # What the command line and the matrix set is the same for both.
    env = suite.env | dict(job.env.items() - job.suite.env.items())
    twin = replace(
        job,
        name=as_base_group(job.leg),
        leg=as_base_group(job.leg),
        item=None,
        suite=suite,
        script=_script(job, suite),
        env=env,
        needs=[(as_base_group(name), target) for name, target in job.needs],
        selection=None,
        is_base=True,
    )
    return twin if item is None else twin.for_item(item)


def _as_in_base(suite: SuiteEntry, base: Revision) -> SuiteEntry:
    old = _old_self(suite, base) or suite
    return suite.model_copy(update={**{key: getattr(old, key) for key in _BASES_OWN}, "junit": []})


def _old_self(suite: SuiteEntry, base: Revision) -> SuiteEntry | None:
    def shape(each: SuiteEntry) -> list[object]:
        return [each.name, *map(bool, (each.metrics, each.items, each.items_from))]

    return next((old for old in base.project.config.suites if shape(old) == shape(suite)), None)


def _why_unfair(jobs: Sequence[SuiteJob], base: Revision) -> str | None:
    for job in {job.suite.name: job for job in jobs}.values():
        try:
            _script(job, _as_in_base(job.suite, base))
        except GpuciError:
            return f"its `{job.suite.name}` has no place for the arguments after --"
    return None


def _script(job: SuiteJob, suite: SuiteEntry) -> str:
    return with_arguments(suite) if job.arguments else suite.run
