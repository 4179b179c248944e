"""What a change that is not trusted may use: this machine, and none of its GPUs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gpuci.plan.jobs import Job, RunJob
from gpuci.plan.suites import SuiteJob
from gpuci.results.model import UNTRUSTED


def skip_forbidden(jobs: Sequence[Job]) -> list[Job]:
    return [job if _is_allowed(job) else replace(job, skip=UNTRUSTED) for job in jobs]


def allow_references(jobs: Sequence[RunJob], folder: Path, is_trusted: bool) -> list[RunJob]:
    """A reference runs outside any container, so it must not be a way out of one."""
    return [
        job if job.container and not is_trusted else replace(job, reference_folder=folder)
        for job in jobs
    ]


def _is_allowed(job: Job) -> bool:
    only_builds = not isinstance(job, RunJob | SuiteJob)
    return job.target.provider == "local" and (only_builds or job.target.device == "cpu")
