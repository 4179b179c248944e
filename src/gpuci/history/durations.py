"""What earlier runs of a project's suites taught: how long jobs take, and which did not pass."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from gpuci import limits
from gpuci.errors import GpuciError
from gpuci.results.model import JobResult, RunResult

_MOST_DURATIONS = 10 * limits.JOBS


class History(BaseModel):
    """History only orders and narrows the work, so a damaged file counts as empty."""

    model_config = ConfigDict(defer_build=True, extra="forbid")

    seconds: dict[str, FiniteFloat] = Field(default_factory=dict)
    # The level at which each failed.
    failed: dict[str, int] = Field(default_factory=dict)

    @classmethod
    def load(cls, path: Path, must_be_ours: bool = False) -> "History":
        """A file that the user named is not written over if it holds something else."""
        try:
            return cls.model_validate_json(path.read_text("utf-8-sig").strip() or "{}")
        except OSError:
            return cls()
        except ValueError:
            if must_be_ours:
                message = f"{path} is not a file of gpuci's durations. Choose another path."
                raise GpuciError(message) from None
            return cls()

    def expect(self, job: JobResult, arch: str | None) -> float | None:
        """The job has no architecture of its own until a machine takes it."""
        return self.seconds.get(_key(job, arch))

    def after(self, result: RunResult) -> "History":
        seconds, failed = dict(self.seconds), dict(self.failed)
        for job in result.jobs:
            # A job that was killed, or never reached its tests, says nothing about their duration.
            if job.ran_to_its_end and job.run_seconds is not None:
                key = _key(job, job.arch)
                seconds[key] = (seconds.pop(key, job.run_seconds) + job.run_seconds) / 2
            if job.item is not None:  # so its suite's listing has not failed
                failed.pop(f"run:{job.variant}@{job.target}", None)
            for gone in job.supersedes:
                failed.pop(gone, None)
            # A lower level may leave out the very tests that failed.
            if (job.level or 0) >= failed.get(job.id, 0):
                failed.pop(job.id, None)
        return History(
            seconds=dict(list(seconds.items())[-_MOST_DURATIONS:]),
            failed=failed_levels(result) | failed,
        )


def failed_levels(result: RunResult) -> dict[str, int]:
    return {job.id: job.level or 0 for job in result.jobs if job.status.is_failure}


def _key(job: JobResult, arch: str | None) -> str:
    return f"{job.name} {arch or 'cpu'} {job.level}"
