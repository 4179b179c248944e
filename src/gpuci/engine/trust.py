"""What a change that is not trusted may use: this machine, and none of its GPUs or secrets."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gpuci.jobs.job import Job, KernelTest
from gpuci.results.model import UNTRUSTED
from gpuci.suites.plan import SuiteJob


def skip_forbidden(jobs: Sequence[Job]) -> list[Job]:
    return [replace(job, skip=why) if (why := _why_forbidden(job)) else job for job in jobs]


def allow_references(
    jobs: Sequence[KernelTest], folder: Path, is_trusted: bool
) -> list[KernelTest]:
    """A reference runs outside any container, so it must not be a way out of one."""
    return [
        job if job.container and not is_trusted else replace(job, reference_folder=folder)
        for job in jobs
    ]


def _why_forbidden(job: Job) -> str | None:
    only_builds = not isinstance(job, KernelTest | SuiteJob)
    if job.target.provider != "local" or not (only_builds or job.target.device == "cpu"):
        return UNTRUSTED
    if isinstance(job, SuiteJob) and job.suite.secrets:
        return f"it needs the secret {job.suite.secrets[0]}, and an untrusted change gets none"
    return None
