"""`builds:` as a kind of job."""

from collections.abc import Sequence

from gpuci import shipped
from gpuci.builds.plan import ProjectBuild, plan_project_builds
from gpuci.config.load import Project
from gpuci.jobs.job import bounded
from gpuci.jobs.kind import JobKind
from gpuci.jobs.selection import Plan, Selection
from gpuci.machine.manifest import Inputs
from gpuci.project.includes import IncludeScanner


class ProjectBuilds(JobKind[ProjectBuild]):
    job_type, runner = ProjectBuild, "gpuci.builds.run:ProjectRunner"

    def plan(self, project: Project, selection: Selection) -> Plan:
        return Plan(bounded(plan_project_builds(project.config, selection)))

    def inputs(self, jobs: Sequence[ProjectBuild], scanner: IncludeScanner) -> Inputs:
        compilers = [job.compiler for job in jobs]
        return Inputs(reads_tree=True, shipped=shipped.support_files(), compilers=compilers)
