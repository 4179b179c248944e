"""`suites:` as a kind of job."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from gpuci import shipped
from gpuci.config.load import Project
from gpuci.config.suites import FRAMEWORKS, SuiteEntry
from gpuci.errors import GpuciError
from gpuci.jobs import stand_in
from gpuci.jobs.kind import JobKind
from gpuci.jobs.selection import Plan, Selection
from gpuci.machine.manifest import Inputs
from gpuci.project.includes import IncludeScanner
from gpuci.suites.discover import check_out_submodules, find_items
from gpuci.suites.frameworks.pytest import PLUGIN
from gpuci.suites.job import SuiteJob, script_of
from gpuci.suites.plan import plan_suites
from gpuci.suites.shards import describe_shards

if TYPE_CHECKING:
    from gpuci.project.revision import Revision

# The revision says what runs, and how. The head says where, with which GPUs and which secrets.
_ITS_OWN = (
    *("run", *FRAMEWORKS, "setup", "working_directory"),
    *("env", "metrics", "artifacts", "items_from"),
)


class Suites(JobKind[SuiteJob]):
    job_type, runner = SuiteJob, "gpuci.suites.runner:SuiteRunner"
    runs_in_tree = True

    def plan(self, project: Project, selection: Selection) -> Plan:
        plan = plan_suites(
            project.config,
            selection,
            partial(find_items, project),
            lambda scripts: stand_in.languages(project.folder, *scripts),
        )
        shards = describe_shards(plan, selection) if selection.shard else []
        return Plan(plan.jobs, plan.left_out, shards)

    def inputs(self, jobs: Sequence[SuiteJob], scanner: IncludeScanner) -> Inputs:
        toolkit = stand_in.files() if any(job.stand_in for job in jobs) else {}
        return Inputs(
            shipped={**shipped.suite_files(), **toolkit, PLUGIN: shipped.PACKAGE / PLUGIN}
        )

    def opened(
        self, jobs: Sequence[SuiteJob], project: Project, selection: Selection
    ) -> AbstractContextManager[Sequence[SuiteJob]]:
        for suite in {job.suite.name: job.suite for job in jobs}.values():
            check_out_submodules(project, suite)
        return nullcontext(jobs)

    def at(self, job: SuiteJob, revision: "Revision") -> SuiteJob | None:
        old = _same_suite(job.suite, revision) or job.suite
        suite = job.suite.model_copy(
            update={**{key: getattr(old, key) for key in _ITS_OWN}, "junit": []}
        )
        try:
            script = script_of(suite, job.arguments)
        except GpuciError:
            raise GpuciError(
                f"its `{suite.name}` has no place for the arguments after --"
            ) from None
        # What the command line and the matrix set is the same for both revisions.
        env = suite.env | dict(job.env.items() - job.suite.env.items())
        other = replace(job, suite=suite, script=script, env=env, selection=None, revision=revision)
        if not suite.items:
            return other
        path = f"{suite.working_directory}/{job.item}"
        if not (name := revision.name_of(path)):
            return None
        return (
            other
            if name == path
            else other.for_item(os.path.relpath(name, suite.working_directory))
        )

    def removed(self, jobs: Sequence[SuiteJob], revision: "Revision") -> list[str]:
        return [
            *sorted(_timed(revision.project) - _timed(revision.head)),
            *_removed_items(revision),
        ]

    def base_warnings(
        self, jobs: Sequence[SuiteJob], base_jobs: Sequence[SuiteJob], base: "Revision"
    ) -> list[str]:
        if not any(job.is_compared for job in jobs):
            if any(job.suite.metrics for job in jobs):
                return ["suites that have the stand-in toolkit are not compared"]
            return ["no suite has `metrics`, so there is nothing to compare"]
        used = {job.suite.name for job in base_jobs}
        return [
            f"the base has no suite like `{suite.name}`, so it runs the head's script"
            for suite in base.head.config.suites
            if suite.name in used and not _same_suite(suite, base)
        ]


def _same_suite(suite: SuiteEntry, revision: "Revision") -> SuiteEntry | None:
    def shape(each: SuiteEntry) -> list[object]:
        return [each.name, each.framework, *map(bool, (each.metrics, each.items, each.items_from))]

    return next((old for old in revision.project.config.suites if shape(old) == shape(suite)), None)


def _timed(project: Project) -> set[str]:
    return {suite.name for suite in project.config.suites if suite.metrics}


def _removed_items(revision: "Revision") -> list[str]:
    """Of the timed suites that both revisions have, by the names that their jobs had."""
    kept, removed = {suite.name: suite for suite in revision.head.config.suites}, []
    for old in (each for each in revision.project.config.suites if each.metrics and each.items):
        if (new := kept.get(old.name)) and new.items:
            with suppress(GpuciError):  # the suite had no items
                paths = (
                    f"{new.working_directory}/{item}" for item in find_items(revision.head, new)
                )
                still = {os.path.normpath(name) for name in map(revision.name_of, paths) if name}
                removed += [
                    f"{old.name}:{item}"
                    for item in find_items(revision.project, old)
                    if os.path.normpath(f"{old.working_directory}/{item}") not in still
                ]
    return removed
