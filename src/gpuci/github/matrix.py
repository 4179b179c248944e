"""A matrix for GitHub Actions' `fromJSON`, with a job for each target, architecture or shard."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from gpuci import archs, limits
from gpuci.errors import GpuciError
from gpuci.jobs.compiled import CompiledJob
from gpuci.jobs.job import Job

MatrixJob = dict[str, str]
# The jobs of one target's one shard. With no target, those of all.
Planner = Callable[[str | None, tuple[int, int]], Sequence[Job]]


@dataclass(frozen=True)
class Axes:
    target: bool = False
    arch: bool = False
    shards: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Axes":
        words, shards = set(), None
        for word in text.lower().replace(" ", "").split(","):
            if match := re.fullmatch(r"shards?=([1-9][0-9]{0,5})", word):
                shards = int(match[1])
            elif word not in ("target", "arch"):
                raise ValueError(f"`{word}` is not an axis. Write target, arch or shard=N.")
            words.add(word)
        if shards and "arch" in words:
            raise ValueError("arch divides builds, and shard divides suites. Keep one of the two.")
        if shards and shards > limits.MATRIX_JOBS:
            raise ValueError(f"a matrix can have {limits.MATRIX_JOBS} legs. Use fewer shards.")
        return cls("target" in words, "arch" in words, shards)


def plan_matrix(axes: Axes, targets: Sequence[str], plan: Planner) -> list[MatrixJob]:
    """Leaves out a matrix job with nothing to run, which would fail. An empty target means all."""
    matrix = list(_matrix_jobs(axes, targets, plan))
    if not matrix and axes.arch:
        raise GpuciError("no architecture is named that suits a file. Give `archs` or --arch.")
    if not matrix:
        raise GpuciError("nothing would run, so there is no matrix. Without --matrix, it says why.")
    if len(matrix) > limits.MATRIX_JOBS:
        raise GpuciError(
            f"this is {len(matrix):,} legs, and GitHub allows {limits.MATRIX_JOBS}. Drop an axis."
        )
    names = list(map(_name, matrix))
    if len(set(names)) < len(names):
        names = [f"{name}-{number}" for number, name in enumerate(names, 1)]
    return [{"name": name, **each} for name, each in zip(names, matrix, strict=True)]


def _matrix_jobs(axes: Axes, targets: Sequence[str], plan: Planner) -> Iterator[MatrixJob]:
    shards = axes.shards or 1
    for target in targets if axes.target else [None]:
        for shard in range(1, shards + 1):
            jobs = [job for job in plan(target, (shard, shards)) if not job.skip]
            matrix_job = {} if target is None else {"target": target}
            matrix_job |= {"shard": f"{shard}/{shards}"} if axes.shards else {}
            if axes.arch:
                compiled = (job for job in jobs if isinstance(job, CompiledJob))
                named = {job.arch for job in compiled if job.arch and not job.arch_is_optional}
                yield from ({**matrix_job, "arch": arch} for arch in sorted(named, key=archs.order))
            elif jobs:
                yield matrix_job


def _name(matrix_job: MatrixJob) -> str:
    """It can name an artifact, which few characters may."""
    words = (x.replace("/", "of") if axis == "shard" else x for axis, x in matrix_job.items())
    return re.sub(r"[^\w.-]", "_", "-".join(word or "all" for word in words))
