"""The jobs of `builds:`: a project's own build, for one architecture."""

from collections.abc import Iterator
from dataclasses import dataclass

from gpuci import archs
from gpuci.config.builds import BuildEntry
from gpuci.config.models import Config
from gpuci.errors import GpuciError
from gpuci.jobs.compiled import CompiledJob, for_each_arch
from gpuci.jobs.selection import Selection


@dataclass(frozen=True, kw_only=True, eq=False)
class ProjectBuild(CompiledJob):
    entry: BuildEntry


def plan_project_builds(config: Config, selection: Selection) -> Iterator[ProjectBuild]:
    matrix, names = selection.archs or config.archs, selection.names
    for target in selection.targets:
        for entry in (each for each in config.builds if not names or each.name in names):
            if not matrix and not entry.archs:
                raise GpuciError(f"`{entry.name}` has no architectures. Give `archs` or --arch.")
            layers = config.container, target.container, entry.container
            timeout = selection.timeout or entry.timeout or config.build_timeout
            job = ProjectBuild(
                name=entry.name,
                target=target,
                container=selection.images.container(*layers, env=entry.env),
                language="cuda",
                entry=entry,
                timeout=timeout,
                build_timeout=timeout,
            )
            yield from for_each_arch(job, list(archs.VENDORS), entry.archs, matrix)
