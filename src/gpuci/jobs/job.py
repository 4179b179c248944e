"""Jobs: a file tested on a target, or a file or project built for an architecture."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Self, TypeVar

from gpuci import archs, limits
from gpuci.archs import Language
from gpuci.config.models import BuildEntry, Config, KernelSettings, NamedRun
from gpuci.config.targets import LeasedTarget, Target
from gpuci.errors import GpuciError
from gpuci.jobs.checks import CheckFlags, Checks, checks_for
from gpuci.machine.container_choice import Container, ImageChoice
from gpuci.toolchains.flags import for_one_leg

_OF_THE_BUILD = ("language", "sources", "flags", "archs", "budget", "block_size", "launches")


@dataclass(frozen=True)
class Overrides:
    """What the command line sets, ahead of the config."""

    runs: int | str | None = None
    warmup: int | None = None
    timeout: float | None = None
    archs: Sequence[str] = ()
    images: ImageChoice = field(default_factory=ImageChoice)
    checks: CheckFlags = field(default_factory=CheckFlags)


@dataclass(frozen=True, kw_only=True, eq=False)
class Job(ABC):
    name: str
    target: Target
    container: Container | None = None
    # What a build is for. A test takes its target's.
    arch: str | None = None
    # Why it will not run, if it will not.
    skip: str | None = None
    # With --base: the same work there, or that there is none. A twin is in no report itself.
    twin: Self | None = None
    is_new: bool = False
    is_base: bool = False
    # Which run of its file it is, if there are several.
    run: str | None = None

    @property
    def label(self) -> str:
        """Its name in reports."""
        return f"{self.name}[{self.run}]" if self.run else self.name

    @property
    @abstractmethod
    def id(self) -> str: ...

    @property
    def needs_gpus_known(self) -> bool:
        return False


@dataclass(frozen=True, kw_only=True, eq=False)
class CompiledJob(Job):
    language: Language
    build_timeout: float
    flags: Sequence[str] = ()
    # Nobody asked for its architecture, so a compiler may lack it.
    arch_is_optional: bool = False

    @property
    def id(self) -> str:
        return f"build:{self.label}@{self.target.name}:{self.arch or 'none'}"


@dataclass(frozen=True, kw_only=True, eq=False)
class KernelBuild(CompiledJob):
    """Its name is the file's path. Paths are relative to the project's folder."""

    settings: KernelSettings


@dataclass(frozen=True, kw_only=True, eq=False)
class KernelTest(KernelBuild):
    env: dict[str, str]
    timeout: float
    checks: Checks = field(default_factory=Checks)
    # The second pass of a job that has `counts`, which does nothing else.
    is_for_counts: bool = False
    # The copy of the project that its reference functions are run from. None if they may not be.
    reference_folder: Path | None = None

    @property
    def id(self) -> str:
        return f"test:{self.label}@{self.target.name}"

    @property
    def needs_gpus_known(self) -> bool:
        return True


@dataclass(frozen=True, kw_only=True, eq=False)
class ProjectBuild(CompiledJob):
    entry: BuildEntry


J = TypeVar("J", bound=Job)


def plan_tests(
    config: Config,
    kernels: Mapping[str, KernelSettings],
    targets: Sequence[Target],
    overrides: Overrides,
) -> list[KernelTest]:
    warmup = config.warmup_runs if overrides.warmup is None else overrides.warmup
    repeats = {
        "GPUCI_WARMUP_RUNS": str(warmup),
        "GPUCI_BENCHMARK_RUNS": str(overrides.runs or config.benchmark_runs),
    }
    if overrides.archs:
        targets = [target.model_copy(update={"arch": overrides.archs[0]}) for target in targets]
    return _at_least_one(
        KernelTest(
            name=file,
            run=run,
            target=target,
            container=overrides.images.container(config.container, target.container),
            language=settings.language or "cuda",
            settings=settings,
            flags=flags_for(config, settings),
            env=settings.env | repeats,
            timeout=overrides.timeout or settings.timeout or config.timeout,
            build_timeout=config.build_timeout,
            checks=checks_for(config, settings, overrides.checks),
            skip=skip_for_arch(settings.archs, target),
        )
        for name, settings in kernels.items()
        for file, run in [file_and_run(name, settings)]
        for target in targets
    )


def plan_builds(
    config: Config,
    kernels: Mapping[str, KernelSettings],
    projects: Sequence[BuildEntry],
    targets: Sequence[Target],
    overrides: Overrides,
) -> list[Job]:
    matrix, builds = list(overrides.archs or config.archs), list(_distinct_builds(kernels))

    def jobs() -> Iterator[Job]:
        for target in targets:
            layers = config.container, target.container
            for file, run, settings in builds:
                language = settings.language or "cuda"
                job = KernelBuild(
                    name=file,
                    run=run,
                    target=target,
                    container=overrides.images.container(*layers),
                    language=language,
                    settings=settings,
                    flags=for_one_leg(flags_for(config, settings)),
                    build_timeout=overrides.timeout or config.build_timeout,
                )
                yield from _legs(job, [language], settings.archs, matrix)
            for entry in projects:
                timeout = overrides.timeout or entry.timeout or config.build_timeout
                project = ProjectBuild(
                    name=entry.name,
                    target=target,
                    container=overrides.images.container(*layers, entry.container, env=entry.env),
                    language="cuda",
                    entry=entry,
                    build_timeout=timeout,
                )
                if not matrix and not entry.archs:
                    raise GpuciError(
                        f"`{entry.name}` has no architectures. Give `archs` or --arch."
                    )
                yield from _legs(project, list(archs.VENDORS), entry.archs, matrix)

    return _at_least_one(jobs())


def file_and_run(name: str, settings: KernelSettings) -> tuple[str, str | None]:
    return (settings.file, settings.run) if isinstance(settings, NamedRun) else (name, None)


def _distinct_builds(
    kernels: Mapping[str, KernelSettings],
) -> Iterator[tuple[str, str | None, KernelSettings]]:
    """Runs that build alike are one build, which needs a run's name only beside another."""
    builds = defaultdict[str, dict[str, tuple[str | None, KernelSettings]]](dict)
    for name, settings in kernels.items():
        file, run = file_and_run(name, settings)
        built_from = repr([getattr(settings, key) for key in _OF_THE_BUILD]) if run else ""
        builds[file].setdefault(built_from, (run, settings))
    for file, own in builds.items():
        yield from ((file, run if len(own) > 1 else None, each) for run, each in own.values())


def _legs(
    job: CompiledJob, languages: Sequence[Language], limit: Sequence[str], matrix: Sequence[str]
) -> list[Job]:
    named = matrix or list(map(archs.first, limit))
    takes_usual = not matrix and (not limit or any(map(archs.is_open_ended, limit)))
    usual = [arch for language in languages for arch in archs.USUAL[language] if takes_usual]
    legs: dict[str, Job] = {}
    for wanted in (*named, *usual):
        language = archs.language_of(wanted)
        if language in languages and (arch := archs.within(wanted, limit)) and arch not in legs:
            legs[arch] = replace(
                job, arch=arch, language=language, arch_is_optional=wanted not in named
            )
    if legs:
        return list(legs.values())
    if limit:
        return [replace(job, skip=f"it is only for {', '.join(limit)}")]
    vendor = archs.VENDORS[job.language]
    return [replace(job, skip=f"it is for {vendor} GPUs, and no {vendor} architecture is named")]


def skip_for_arch(limit: Sequence[str], target: Target) -> str | None:
    """Where the config tells the architecture, no machine is got just to find it out."""
    is_costly = isinstance(target, LeasedTarget) and target.device == "gpu"
    arch = is_costly and (target.arch or archs.of_card(target.expected_gpu or ""))
    return f"it is only for {', '.join(limit)}" if arch and not archs.within(arch, limit) else None


def flags_for(config: Config, settings: KernelSettings) -> list[str]:
    shared = config.hipcc_flags if settings.language == "hip" else config.nvcc_flags
    return shared + settings.flags


def bounded(jobs: Iterator[J]) -> list[J]:
    planned = list(islice(jobs, limits.JOBS + 1))
    if len(planned) > limits.JOBS:
        raise GpuciError(
            f"this would be more than {limits.JOBS:,} jobs, the limit. "
            "Name fewer files, suites, targets or architectures."
        )
    return planned


def _at_least_one(jobs: Iterator[J]) -> list[J]:
    if not (planned := bounded(jobs)):
        raise GpuciError("no file is left. Check the patterns that start with `!`.")
    return planned
