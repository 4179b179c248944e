"""The two kinds of job in `kernels:`. `gpuci build` compiles a file, and `gpuci test` runs it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from gpuci import shipped
from gpuci.config.load import Project
from gpuci.errors import GpuciError
from gpuci.jobs.kind import JobKind
from gpuci.jobs.selection import Plan, Selection
from gpuci.kernels.cpp.inputs import files_read
from gpuci.kernels.discover import select_kernels
from gpuci.kernels.other_revision import K, configured, job_at, removed_files, removed_runs
from gpuci.kernels.plan import KernelBuild, KernelTest, plan_builds, plan_tests
from gpuci.kernels.references.find import reference_folder
from gpuci.machine.manifest import Inputs
from gpuci.project.includes import IncludeScanner
from gpuci.toolchains.flags import values

if TYPE_CHECKING:
    from gpuci.project.revision import Revision

_NO_FILE = "no file is left. Check the patterns that start with `!`."


class _KernelFiles(JobKind[K]):
    def inputs(self, jobs: Sequence[K], scanner: IncludeScanner) -> Inputs:
        return Inputs(
            files={name for job in jobs for name in files_read(job, scanner)},
            searched={path for job in jobs for path in values(job.flags, "-I", "-isystem", "-L")},
            shipped=shipped.support_files(),
            compilers=[job.compiler for job in jobs],
        )

    def at(self, job: K, revision: "Revision") -> K | None:
        return job_at(job, revision)

    def removed(self, jobs: Sequence[K], revision: "Revision") -> list[str]:
        return removed_files(revision)

    def base_warnings(
        self, jobs: Sequence[K], base_jobs: Sequence[K], base: "Revision"
    ) -> list[str]:
        error = configured(base).error
        return [base.instead("`kernels`", error)] if error and base.has_own_config else []


class KernelBuilds(_KernelFiles[KernelBuild]):
    job_type, runner = KernelBuild, "gpuci.kernels.cpp.compile:BuildRunner"

    def plan(self, project: Project, selection: Selection) -> Plan:
        config, names = project.config, selection.names
        builds = [entry.name for entry in config.builds if not names or entry.name in names]
        files = [name for name in names if name not in builds]
        wants_files = files or (not names and (config.kernels or not builds))
        kernels = select_kernels(project, files) if wants_files else {}
        if not kernels and not builds:
            raise GpuciError(_NO_FILE)
        return Plan(plan_builds(config, kernels, selection))


class KernelTests(_KernelFiles[KernelTest]):
    job_type, runner = KernelTest, "gpuci.kernels.cpp.test:TestRunner"

    def plan(self, project: Project, selection: Selection) -> Plan:
        if not (kernels := select_kernels(project, selection.names)):
            raise GpuciError(_NO_FILE)
        return Plan(plan_tests(project.config, kernels, selection))

    @contextmanager
    def opened(
        self, jobs: Sequence[KernelTest], project: Project, selection: Selection
    ) -> Iterator[list[KernelTest]]:
        is_trusted = bool(selection.config_ref) or not selection.untrusted
        settings = [job.settings for job in jobs]
        with reference_folder(project, settings, selection.config_ref) as folder:
            # A reference function runs outside any container, so it must not be a way out of one.
            yield [
                job if job.container and not is_trusted else replace(job, reference_folder=folder)
                for job in jobs
            ]

    def removed(self, jobs: Sequence[KernelTest], revision: "Revision") -> list[str]:
        return [*removed_files(revision), *removed_runs(jobs, revision)]
