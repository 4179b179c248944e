"""Judges a build, or a program that has run."""

import signal
import time
import traceback
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from gpuci import limits
from gpuci.devices import error_codes
from gpuci.errors import TargetError
from gpuci.jobs.job import CompiledJob, KernelBuild, KernelTest
from gpuci.kernels.budget import breaches
from gpuci.machine.client import StepResult
from gpuci.results.model import PAST_DEADLINE, Resources, Status, TargetResult
from gpuci.results.readers.program import GpuError, Report
from gpuci.toolchains.base import Unbuildable, first_error
from gpuci.toolchains.unsupported_arch import lacking_arch
from gpuci.util.text import one_line

T = TypeVar("T")

_NO_ROOM = "No space left on device"


@dataclass(frozen=True)
class Verdict:
    status: Status
    message: str = ""


class FoundBug(Verdict):
    """A failure that a finding explains, and so says more than its consequences would."""


class JobEnded(Exception):
    """The job has its verdict before it has run its course."""

    def __init__(self, status: Status, message: str) -> None:
        super().__init__(message)
        self.verdict = Verdict(status, message)


async def verdict_of(work: Awaitable[T], log: Callable[[bytes], None]) -> T | Verdict:
    try:
        return await work
    except JobEnded as ended:
        return ended.verdict
    except TargetError as error:
        return Verdict(Status.ERROR, str(error))
    except Exception as error:  # one job's trouble must not hide the others' results
        log(traceback.format_exc().encode(errors="replace"))
        return Verdict(Status.ERROR, f"gpuci itself failed: {error!r}")


def judge_step(ending: StepResult, what: str, timeout: float) -> Verdict | None:
    """For a step that did not end by itself."""
    match ending.outcome:
        case "timeout":
            return Verdict(
                Status.TIMEOUT, f"{what} ran past its limit of {timeout:g} s, and was killed"
            )
        case "too_much_output":
            limit = limits.describe_bytes(limits.OUTPUT_BYTES)
            return Verdict(
                Status.FAIL, f"{what} printed more than {limit}, the limit, and was killed"
            )
        case "gpu_busy":
            return Verdict(
                Status.ERROR,
                f"it waited {ending.seconds:.0f} s for the GPU: {ending.reason}. "
                "Raise `gpu_wait` on the target to wait longer",
            )
        case "gpu_lost":
            return Verdict(Status.ERROR, f"too few GPUs are left: {ending.reason}")
        case "deadline":
            return Verdict(Status.CANCELLED, PAST_DEADLINE)
        case "not_started":
            return Verdict(
                Status.ERROR, f"{what} could not start: {ending.reason or 'it took too long'}"
            )
        case "terminated" | "skipped":
            return Verdict(Status.ERROR, f"something on the target stopped {what}")
    return None


def judge_build(
    ending: StepResult,
    output: str,
    job: CompiledJob,
    compiler: str,
    unbuildable: Unbuildable | None = None,
) -> JobEnded:
    """For one that failed."""
    if verdict := judge_step(ending, "the build", job.build_timeout):
        return JobEnded(verdict.status, verdict.message)
    if job.arch and (lacking := lacking_arch(output, job.arch, compiler)):
        return JobEnded(Status.SKIPPED if job.arch_is_optional else Status.ERROR, lacking)
    if unbuildable:
        return JobEnded(*unbuildable)
    if _NO_ROOM in output:
        return JobEnded(Status.ERROR, "the target's disk is full. Free some, or set TMPDIR there")
    return JobEnded(
        Status.BUILD_ERROR, first_error(output) or f"the build {describe_exit(ending.code)}"
    )


def judge_budget(kernels: Sequence[Resources] | None, job: KernelBuild) -> Verdict | None:
    """`kernels` is None where nothing was compiled for a GPU."""
    budget = job.settings.budget
    broken = list(breaches(kernels, budget)) if budget and kernels is not None else []
    return Verdict(Status.FAIL, "; ".join(broken)) if broken else None


def judge_run(
    ending: StepResult,
    report: Report,
    job: KernelTest,
    target: TargetResult,
    allow_gpu_errors: bool,
) -> Verdict:
    if report.gpu_error and report.gpu_error.code in error_codes.OF_THE_TARGET:
        return unusable_gpu(report.gpu_error, target)
    if verdict := judge_step(ending, "the program", job.timeout):
        return verdict
    if refused := report.refused:
        place = f"{refused.file.removeprefix('./')}:{refused.line}"
        return Verdict(Status.BUILD_ERROR, f"{place}: error: {refused.mistake}")
    if (report.gpu_error or report.fault) and not allow_gpu_errors:
        message = _explain_gpu_error(report)
        if ending.code == 0:
            message += (
                ". The program exited 0 all the same; "
                "if it provokes errors on purpose, set `allow_gpu_errors`"
            )
        return Verdict(Status.FAIL, message)
    if gap := report.unsupported:
        place = f"{gap.file.removeprefix('./')}:{gap.line}"
        return Verdict(Status.SKIPPED, f"{place}: the cpu target does not support {gap.feature}")
    if ending.code:
        return Verdict(Status.FAIL, f"the program {describe_exit(ending.code)}")
    if report.damaged:
        return Verdict(Status.FAIL, "the program's report to gpuci is damaged")
    if not report.finished:
        return Verdict(
            Status.FAIL,
            "the program ended before gpuci could check for GPU errors. "
            "Return from main(), or call exit() on the main thread",
        )
    return Verdict(Status.PASS)


def judge_output(blocks: Iterable[str], job: KernelTest) -> Verdict:
    if not job.settings.expect and not job.settings.reject:
        return Verdict(Status.PASS)
    import regex  # slow to import. Unlike `re`, it can be given a timeout.

    unmet = list(job.settings.expect)
    deadline = time.monotonic() + job.timeout

    def search(pattern: str, block: str) -> "regex.Match[str] | None":
        patience = max(deadline - time.monotonic(), 0.001)
        return regex.search(pattern, block, regex.MULTILINE, timeout=patience, concurrent=True)

    try:
        for block in blocks:
            for pattern in job.settings.reject:
                if found := search(pattern, block):
                    line = block[block.rfind("\n", 0, found.start()) + 1 :].partition("\n")[0]
                    return Verdict(
                        Status.FAIL,
                        f"the output matches `reject: {pattern}`: {one_line(line, 200)}",
                    )
            unmet = [pattern for pattern in unmet if not search(pattern, block)]
    except TimeoutError:
        return Verdict(
            Status.TIMEOUT,
            f"matching the output took more than {job.timeout:g} s. Simplify the patterns",
        )
    if unmet:
        return Verdict(Status.FAIL, f"nothing in the output matches `expect: {unmet[0]}`")
    return Verdict(Status.PASS)


def describe_exit(code: int) -> str:
    if -code not in signal.valid_signals():
        return f"exited with {code}"
    names = {number.value: number.name for number in signal.Signals}
    return f"was killed by {names.get(-code, f'signal {-code}')} ({signal.strsignal(-code)})"


def _explain_gpu_error(report: Report) -> str:
    error, fault = report.gpu_error, report.fault
    parts = [f"{error.name} ({error.text})"] if error else []
    return " in ".join([*parts, f"{fault.kernel}: {fault.text}"] if fault else parts)


def unusable_gpu(error: GpuError, target: TargetResult) -> Verdict:
    def version(number: int) -> str:
        return f"{number // 1000}.{number % 1000 // 10}"

    if error.name.startswith("hip"):
        fix = "Look at `rocminfo` on the target, and at any `arch` that the config sets"
    elif not error.driver:
        fix = "CUDA cannot load the driver's library, libcuda.so.1. Reinstall the driver"
    elif error.code in error_codes.OF_VERSIONS:
        fix = (
            f"The toolkit is CUDA {version(error.runtime)}, "
            f"and driver {target.driver} supports up to "
            f"{version(error.driver)}. Update the driver, or set `nvcc` to an older toolkit"
        )
    else:
        fix = "Look at `nvidia-smi` on the target, and at any `arch` that the config sets"
    return Verdict(Status.ERROR, f"the GPU cannot be used: {error.name} ({error.text}). {fix}")
