"""`suites:` as a kind of job."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import TYPE_CHECKING

from gpuci import shipped
from gpuci.config.load import Project
from gpuci.jobs.kind import JobKind
from gpuci.jobs.selection import Plan, Selection
from gpuci.machine.manifest import Inputs
from gpuci.project.includes import IncludeScanner
from gpuci.suites.discover import check_out_submodules, find_items
from gpuci.suites.job import SuiteJob
from gpuci.suites.other_revision import job_at, removed_items, removed_suites, same_suite
from gpuci.suites.plan import plan_suites
from gpuci.suites.shards import describe_shards

if TYPE_CHECKING:
    from gpuci.project.revision import Revision


class Suites(JobKind[SuiteJob]):
    job_type, runner = SuiteJob, "gpuci.suites.runner:SuiteRunner"
    runs_in_tree = True

    def plan(self, project: Project, selection: Selection) -> Plan:
        plan = plan_suites(project.config, selection, partial(find_items, project))
        shards = describe_shards(plan, selection) if selection.shard else []
        return Plan(plan.jobs, plan.left_out, shards)

    def inputs(self, jobs: Sequence[SuiteJob], scanner: IncludeScanner) -> Inputs:
        return Inputs(shipped=shipped.suite_files())

    def opened(
        self, jobs: Sequence[SuiteJob], project: Project, selection: Selection
    ) -> AbstractContextManager[Sequence[SuiteJob]]:
        for suite in {job.suite.name: job.suite for job in jobs}.values():
            check_out_submodules(project, suite)
        return nullcontext(jobs)

    def at(self, job: SuiteJob, revision: "Revision") -> SuiteJob | None:
        return job_at(job, revision)

    def removed(self, jobs: Sequence[SuiteJob], revision: "Revision") -> list[str]:
        return [*removed_suites(revision), *removed_items(revision)]

    def base_warnings(
        self, jobs: Sequence[SuiteJob], base_jobs: Sequence[SuiteJob], base: "Revision"
    ) -> list[str]:
        if not any(job.is_compared for job in jobs):
            return ["no suite has `metrics`, so there is nothing to compare"]
        used = {job.suite.name for job in base_jobs}
        return [
            f"the base has no suite like `{suite.name}`, so it runs the head's script"
            for suite in base.head.config.suites
            if suite.name in used and not same_suite(suite, base)
        ]
