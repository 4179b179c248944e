"""What a change that is not trusted may use: this machine, and none of its GPUs."""

from collections.abc import Sequence
from dataclasses import replace

from gpuci.plan.jobs import Job, RunJob
from gpuci.plan.suites import SuiteJob
from gpuci.results.model import UNTRUSTED


def skip_forbidden(jobs: Sequence[Job]) -> list[Job]:
    return [job if _is_allowed(job) else replace(job, skip=UNTRUSTED) for job in jobs]


def _is_allowed(job: Job) -> bool:
    only_builds = not isinstance(job, RunJob | SuiteJob)
    return job.target.provider == "local" and (only_builds or job.target.device == "cpu")
