"""What the jobs that gpuci finds a compiler for have in common."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from gpuci import archs
from gpuci.archs import Language
from gpuci.jobs.job import Job
from gpuci.machine.container_choice import CompilerRequest


@dataclass(frozen=True, kw_only=True, eq=False)
class CompiledJob(Job):
    kind, only_builds = "build", True

    language: Language
    build_timeout: float
    flags: Sequence[str] = ()
    # Nobody asked for this architecture by name, so a compiler may lack it.
    arch_is_optional: bool = False

    @property
    def id(self) -> str:
        return f"{super().id}:{self.arch or 'none'}" if self.only_builds else super().id

    @property
    def compiler(self) -> CompilerRequest:
        on_cpu = not self.only_builds and self.target.device == "cpu"
        return CompilerRequest("cpu" if on_cpu else self.language, self.flags, self.container)


C = TypeVar("C", bound=CompiledJob)


def for_each_arch(
    job: C, languages: Sequence[Language], limit: Sequence[str], matrix: Sequence[str]
) -> list[C]:
    """`limit` is the job's own `archs`, and `matrix` the config's or the command line's."""
    named = matrix or list(map(archs.first, limit))
    takes_usual = not matrix and (not limit or any(map(archs.is_open_ended, limit)))
    usual = [arch for language in languages for arch in archs.USUAL[language] if takes_usual]
    builds: dict[str, C] = {}
    for wanted in (*named, *usual):
        language = archs.language_of(wanted)
        if language in languages and (arch := archs.within(wanted, limit)) and arch not in builds:
            builds[arch] = replace(
                job, arch=arch, language=language, arch_is_optional=wanted not in named
            )
    if builds:
        return list(builds.values())
    if limit:
        return [replace(job, skip=f"it is only for {', '.join(limit)}")]
    vendor = archs.VENDORS[job.language]
    return [replace(job, skip=f"it is for {vendor} GPUs, and no {vendor} architecture is named")]
