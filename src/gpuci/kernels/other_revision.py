"""Matches the runs of a file with those that the base's config gives it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from gpuci.config.models import KernelSettings
from gpuci.jobs.job import Job, KernelBuild, KernelTest, file_and_run

# For each file, the settings of each run. A file's only run has no name.
Runs = Mapping[str, Mapping[str | None, KernelSettings]]


def by_file(kernels: Mapping[str, KernelSettings]) -> Runs:
    runs = defaultdict[str, dict[str | None, KernelSettings]](dict)
    for name, settings in kernels.items():
        file, run = file_and_run(name, settings)
        runs[file][run] = settings
    return dict(runs)


def same_run(job: KernelBuild, old: Mapping[str | None, KernelSettings]) -> KernelSettings | None:
    """The one of that name, or else the one that does the same under another name."""
    if job.run in old:
        return old[job.run]
    keys = ("args", "env", "flags") if isinstance(job, KernelTest) else ("flags",)
    alike = (
        settings
        for settings in old.values()
        if all(getattr(settings, key) == getattr(job.settings, key) for key in keys)
    )
    return next(alike, None)


def removed_runs(jobs: Sequence[Job], runs: Runs) -> list[str]:
    """Those that only the base has, of files that both test."""
    matched = defaultdict[str, list[KernelSettings | None]](list)
    for job in jobs:
        if isinstance(job, KernelTest) and job.twin:
            matched[job.twin.name].append(same_run(job, runs.get(job.twin.name, {})))
    return [
        f"{file}[{run}]"
        for file, kept in matched.items()
        for run, settings in runs.get(file, {}).items()
        if run and settings not in kept
    ]
