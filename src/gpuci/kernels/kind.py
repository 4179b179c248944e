"""The two kinds of job in `kernels:`. `gpuci build` compiles a file, and `gpuci test` runs it."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from gpuci import shipped
from gpuci.config.load import Project
from gpuci.config.models import Config, KernelSettings
from gpuci.config.targets import Target
from gpuci.errors import GpuciError
from gpuci.jobs.job import bounded
from gpuci.jobs.kind import JobKind
from gpuci.jobs.selection import Plan, Selection
from gpuci.kernels.cpp.inputs import files_read
from gpuci.kernels.discover import select_kernels
from gpuci.kernels.plan import (
    KernelBuild,
    KernelTest,
    file_and_run,
    flags_for,
    plan_builds,
    plan_tests,
    target_keys,
)
from gpuci.kernels.real_build.jobs import with_real_flags, with_real_flags_at
from gpuci.kernels.references.find import reference_folder
from gpuci.machine.manifest import Inputs
from gpuci.project.includes import IncludeScanner
from gpuci.target_tools.flags import for_one_arch, values

if TYPE_CHECKING:
    from gpuci.project.revision import Revision

_NO_FILE = "no file is left. Check the patterns that start with `!`."
K = TypeVar("K", bound=KernelBuild)
# The settings of each run of one file. A file's only run has no name.
_Runs = Mapping[str | None, KernelSettings]
_Configured = tuple[Mapping[str, _Runs], GpuciError | None]


class _KernelFiles(JobKind[K]):
    def inputs(self, jobs: Sequence[K], scanner: IncludeScanner) -> Inputs:
        flags = (each for job in jobs for each in (job.flags, *job.source_flags.values()))
        return Inputs(
            files={name for job in jobs for name in files_read(job, scanner)},
            searched={path for each in flags for path in values(each, "-I", "-isystem", "-L")},
            shipped=shipped.support_files(),
            compilers=[job.compiler for job in jobs],
        )

    def at(self, job: K, revision: "Revision") -> K | None:
        def present(paths: Sequence[str]) -> list[str]:
            return list(filter(None, map(revision.name_of, paths)))

        if not (name := revision.name_of(job.name)):
            return None
        ours, (files, _) = job.settings, _configured_for(job, revision)
        settings = _same_run(job, files.get(name, {})) or ours.model_copy(
            update={key: present(getattr(ours, key)) for key in ("sources", "data")}
        )
        settings = settings.model_copy(update={"budget": None})
        # A path into the working tree would give the base the head's headers.
        config = revision.project.config
        flags = [revision.relocate(flag, ".") for flag in flags_for(config, settings)]
        other = replace(
            job,
            name=name,
            settings=settings,
            flags=for_one_arch(flags) if job.only_builds else flags,
            source_flags={},
            notes=(),
            revision=revision,
        )
        other = with_real_flags_at(other, revision)
        if isinstance(other, KernelTest):
            repeats = {key: value for key, value in other.env.items() if key not in ours.env}
            return replace(other, env=settings.env | repeats)
        return other

    def removed(self, jobs: Sequence[K], revision: "Revision") -> list[str]:
        files, _ = _configured(revision)

        def was_tested(name: str) -> bool:
            return name in files if files else re.match(r"(?!\.\./).*\.(cu|hip)$", name) is not None

        return list(filter(was_tested, revision.changes.deleted))

    def base_warnings(
        self, jobs: Sequence[K], base_jobs: Sequence[K], base: "Revision"
    ) -> list[str]:
        _, error = _configured(base)
        return [base.instead("`kernels`", error)] if error and base.has_own_config else []

    def _plan_files(
        self,
        project: Project,
        selection: Selection,
        plan: Callable[[Config, Mapping[str, KernelSettings], Selection], list[K]],
    ) -> list[K]:
        """Targets that `per_target` does not tell apart are planned together."""
        alike = defaultdict[tuple[str, ...], list[Target]](list)
        for target in selection.targets:
            alike[target_keys(project.config, target, self.job_type.only_builds)].append(target)
        jobs = list[K]()
        for keys, targets in alike.items():
            kernels = select_kernels(project, selection.names, keys)
            jobs += plan(project.config, kernels, replace(selection, targets=targets))
        if len(alike) > 1:
            order = {label: n for n, label in enumerate(dict.fromkeys(job.label for job in jobs))}
            jobs.sort(key=lambda job: order[job.label])
        return with_real_flags(bounded(jobs), project)


class KernelBuilds(_KernelFiles[KernelBuild]):
    job_type, runner = KernelBuild, "gpuci.kernels.cpp.compile:BuildRunner"

    def plan(self, project: Project, selection: Selection) -> Plan:
        config, names = project.config, selection.names
        builds = [entry.name for entry in config.builds if not names or entry.name in names]
        files = [name for name in names if name not in builds]
        wants_files = files or (not names and (config.kernels or not builds))
        selection = replace(selection, names=files)
        jobs = self._plan_files(project, selection, plan_builds) if wants_files else []
        if not jobs and not builds:
            raise GpuciError(_NO_FILE)
        return Plan(jobs)


class KernelTests(_KernelFiles[KernelTest]):
    job_type, runner = KernelTest, "gpuci.kernels.cpp.test:TestRunner"

    def plan(self, project: Project, selection: Selection) -> Plan:
        advice = "" if selection.names else _other_commands(project.config)
        try:
            if not (jobs := self._plan_files(project, selection, plan_tests)):
                raise GpuciError(_NO_FILE)
        except GpuciError as error:
            if advice:
                raise GpuciError(f"{error} The config has no `kernels`. {advice}.") from None
            raise
        warning = f"the config has no `kernels`, so each file was tested by itself. {advice}"
        return Plan([replace(job, warning=warning) for job in jobs] if advice else jobs)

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
        """Also the runs that only the other revision has, of files that both revisions test."""
        files, _ = _configured(revision)
        kept = defaultdict[str, list[str | None]](list)
        for job in jobs:
            if job.uses_base and (name := revision.name_of(job.name)):
                runs = _configured_for(job, revision)[0].get(name, {})
                same = _same_run(job, runs)
                kept[name] += [run for run, settings in runs.items() if settings is same]
        return super().removed(jobs, revision) + [
            f"{file}[{run}]"
            for file in kept
            for run in files.get(file, {})
            if run and run not in kept[file]
        ]


def _other_commands(config: Config) -> str:
    """For a config that has work for other commands, and none for `gpuci test`."""
    commands = {
        "`gpuci run` for its suites": config.suites,
        "`gpuci build` for its builds": config.builds,
    }
    fitting = [text for text, entries in commands.items() if entries and not config.kernels]
    return f"Use {', and '.join(fitting)}" if fitting else ""


def _configured_for(job: KernelBuild, revision: "Revision") -> _Configured:
    return _configured(revision, target_keys(revision.project.config, job.target, job.only_builds))


@functools.lru_cache(maxsize=16)
def _configured(revision: "Revision", keys: tuple[str, ...] = ()) -> _Configured:
    """The files that the revision's config names, and the error if that list cannot be used."""
    if all(entry.only_excludes for entry in revision.project.config.kernels):
        return {}, None
    files = defaultdict[str, dict[str | None, KernelSettings]](dict)
    try:
        for name, settings in select_kernels(revision.project, [], keys).items():
            file, run = file_and_run(name, settings)
            files[file][run] = settings
    except GpuciError as error:
        return {}, error
    return dict(files), None


def _same_run(job: KernelBuild, old: _Runs) -> KernelSettings | None:
    """The run of the same name, or else one that does the same under another name."""
    if job.run in old:
        return old[job.run]
    keys = ("args", "env", "flags") if isinstance(job, KernelTest) else ("flags",)
    alike = (
        settings
        for settings in old.values()
        if all(getattr(settings, key) == getattr(job.settings, key) for key in keys)
    )
    return next(alike, None)
