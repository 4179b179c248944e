"""Judges a run under compute-sanitizer that has no failing finding.

Its exit code proves nothing: the tool can exit with 0 although it never saw the program.
"""

from dataclasses import dataclass, replace

from gpuci.analyses.sanitizer.log import Log
from gpuci.jobs.job import Job
from gpuci.jobs.verdict import Verdict, describe_exit, judge_step
from gpuci.machine.client import StepResult
from gpuci.results.model import Status
from gpuci.util.text import one_line

# How many times the job's timeout each tool gets, since they slow kernels down greatly.
PATIENCE = 10


@dataclass(frozen=True)
class ToolRun:
    tool: str
    result: StepResult
    log: Log
    # Only a suite's command says so.
    said_it_succeeded: bool = False

    @property
    def needed_no_cuda(self) -> bool:
        return self.said_it_succeeded and self.log.saw_no_cuda


def judge_tool(run: ToolRun, job: Job, allow_gpu_errors: bool) -> Verdict:
    """Passes only if the tool saw the program to its end. A pass's message is a note."""
    tool, result, log = run.tool, run.result, run.log
    if cut := judge_step(result, f"under {tool}, the program", PATIENCE * job.timeout):
        fix = f". That is {PATIENCE} times `timeout`: raise it, or check a smaller size"
        return replace(cut, message=cut.message + fix) if cut.status == Status.TIMEOUT else cut
    if log.complaints:
        return _unverified(tool, one_line("; ".join(log.complaints), 600).rstrip("."))
    if log.faults and not allow_gpu_errors:
        return Verdict(Status.FAIL, f"{log.faults[0]}, says {tool}")
    if not log.has_summary:
        return _unverified(tool, f"it {describe_exit(result.code)}, and its log has no summary")
    caveats = []
    if unseen := log.unseen_errors + log.unseen_warnings:
        text = f"counted {unseen:,} more problems than its log describes"
        # initcheck's findings only warn, so its unseen ones cannot fail the job.
        may_fail = log.unseen_errors and tool != "initcheck"
        if may_fail or not log.findings or job.checks.level == "strict":
            return _unverified(
                tool, f"it {text}", "Mend those that it shows, or check a smaller size"
            )
        caveats.append(f"{tool} {text}")
    if tool in ("memcheck", "synccheck") and (log.findings or log.faults):
        caveats.append(f"{tool} ends a kernel at an error, so what follows one is unchecked")
    elif result.code or log.program_failed:
        how = describe_exit(result.code) if result.code else "failed"
        return Verdict(
            Status.FAIL, f"under {tool}, the program {how}. The job's log has its output"
        )
    return Verdict(Status.PASS, "; ".join(caveats))


def _unverified(tool: str, reason: str, fix: str = "The job's log has what it said") -> Verdict:
    return Verdict(Status.ERROR, f"{tool} could not check the program: {reason}. {fix}")
