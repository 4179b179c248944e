"""Pairs files with targets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gpuci import limits
from gpuci.config.models import Config, KernelSettings
from gpuci.config.targets import Target
from gpuci.errors import GpuciError


@dataclass(frozen=True)
class Overrides:
    """What the command line sets, ahead of the config."""

    runs: int | str | None = None
    warmup: int | None = None
    timeout: float | None = None


@dataclass(frozen=True)
class Job:
    """One file on one target. Paths are relative to the project's folder."""

    file: str
    target: Target
    settings: KernelSettings
    flags: list[str]
    env: dict[str, str]
    timeout: float
    build_timeout: float

    @property
    def id(self) -> str:
        return f"test:{self.file}@{self.target.name}"


def plan_jobs(
    config: Config,
    kernels: Mapping[str, KernelSettings],
    targets: Sequence[Target],
    overrides: Overrides,
) -> list[Job]:
    total = len(kernels) * len(targets)
    if total > limits.JOBS:
        raise GpuciError(
            f"this would be {total:,} jobs, and the limit is {limits.JOBS:,}. "
            "Name fewer files or targets."
        )
    if not total:
        raise GpuciError("no file is left to test. Check the patterns that start with `!`.")
    repeats = {
        "GPUCI_WARMUP_RUNS": str(
            config.warmup_runs if overrides.warmup is None else overrides.warmup
        ),
        "GPUCI_BENCHMARK_RUNS": str(overrides.runs or config.benchmark_runs),
    }
    return [
        Job(
            file=file,
            target=target,
            settings=settings,
            flags=config.nvcc_flags + settings.flags,
            env=settings.env | repeats,
            timeout=overrides.timeout or settings.timeout or config.timeout,
            build_timeout=config.build_timeout,
        )
        for file, settings in kernels.items()
        for target in targets
    ]
