"""Judges a build that failed."""

from gpuci.jobs.compiled import CompiledJob
from gpuci.jobs.verdict import JobEnded, describe_exit, judge_step
from gpuci.machine.client import StepResult
from gpuci.results.model import Status
from gpuci.toolchains.base import Unbuildable
from gpuci.toolchains.diagnostics import first_cause, lacking_arch

_NO_ROOM = "No space left on device"


def build_failure(
    result: StepResult,
    output: str,
    job: CompiledJob,
    compiler: str,
    unbuildable: Unbuildable | None = None,
) -> JobEnded:
    if verdict := judge_step(result, "the build", job.build_timeout):
        return JobEnded.of(verdict)
    if job.arch and (lacking := lacking_arch(output, job.arch, compiler)):
        return JobEnded(Status.SKIPPED if job.arch_is_optional else Status.ERROR, lacking)
    if unbuildable:
        return JobEnded(*unbuildable)
    if _NO_ROOM in output:
        return JobEnded(Status.ERROR, "the target's disk is full. Free some, or set TMPDIR there")
    return JobEnded(
        Status.BUILD_ERROR, first_cause(output) or f"the build {describe_exit(result.code)}"
    )
