"""Runs a program that has been built, and keeps its timings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gpuci.analyses.cpu_checks import counts_of, findings_of
from gpuci.analyses.findings import record_findings
from gpuci.analyses.sanitizer.run import sanitize
from gpuci.jobs.context import Workspace
from gpuci.jobs.job import KernelTest
from gpuci.jobs.log import JobLog, Output
from gpuci.jobs.verdict import JobEnded, Verdict, judge_run, unusable_gpu
from gpuci.kernels.cpp.builder import CppBuilder
from gpuci.machine.client import Listener, StepResult
from gpuci.machine.gpus.health import MOST_LOSSES
from gpuci.machine.paths import working_folder
from gpuci.results.model import Benchmark, Status
from gpuci.results.readers.program import GpuError, Report, read_report
from gpuci.results.timing import summarise
from gpuci.worker.protocol import GpuNeed, Step

_PROBE_SECONDS = 30


@dataclass(frozen=True)
class Execution:
    verdict: Verdict
    ending: StepResult
    report: Report
    output: Output
    step: Step
    allow_gpu_errors: bool


class Identical(Exception):
    """The base is built from just what the head is, so to run it would tell nothing."""


class ProgramRunner:
    def __init__(self, space: Workspace, job: KernelTest, builder: CppBuilder) -> None:
        """Programs run in a folder of their own, with copies of their data files."""
        self._space, self._machine, self._job, self._builder = space, space.machine, job, builder
        inner = working_folder(space.machine.project.folder, job.settings.data)
        self._cwd = f"{space.folder}/run/{inner}"
        data = [
            {"path": f"{self._cwd}/{name}", "copy": f"{space.machine.root}/{name}"}
            for name in job.settings.data
        ]
        space.place([self._cwd], data)

    async def run(self, command: Sequence[str], allow_gpu_errors: bool = False) -> Execution:
        """Runs it as soon as what the builder has queued is built."""
        space, machine, job = self._space, self._machine, self._job
        report_path = f"{space.folder}/report.jsonl"
        step = Step(
            [list(command)],
            self._cwd,
            job.timeout,
            {"TMPDIR": space.folder, **job.env, "GPUCI_REPORT": report_path},
            gpus=GpuNeed(1, job.target.gpu_wait) if machine.pool.gpus else None,
            container=self._builder.container,
            collect=report_path,
        )
        timed = space.timed
        if timed.unless_built_from and not timed.built_from:
            await self._builder.finish()
            if self._builder.inputs == timed.unless_built_from and all(self._builder.inputs):
                raise Identical
        for _ in range(MOST_LOSSES):
            execution, lost = await self._attempt(step, allow_gpu_errors)
            if not lost:
                verdict = await sanitize(space, job, step, execution.report, execution.verdict)
                return replace(execution, verdict=verdict)
            space.note(lost)
        return replace(execution, verdict=Verdict(Status.ERROR, lost or ""))

    async def _attempt(self, step: Step, allow_gpu_errors: bool) -> tuple[Execution, str | None]:
        """With what happened, why its GPU is gone, if it is."""
        space, machine = self._space, self._machine
        queued = space.queue(step, "running")
        done = None
        try:
            await self._builder.finish()
            space.timed.built_from = space.timed.built_from or list(self._builder.inputs)
            done = await queued.done()
        finally:
            queued.note_span(space.result, done.ending if done else None)
        await space.settle()
        ending, report, lost = done.ending, read_report(done.collected), None
        if ending.outcome not in ("gpu_busy", "gpu_lost"):
            space.result.run_seconds = (space.result.run_seconds or 0) + ending.seconds
        verdict = judge_run(ending, report, self._job, machine.info, allow_gpu_errors)
        found = await findings_of(space, step, report.findings, allow_gpu_errors)
        verdict = record_findings(space, self._job.checks, found) or verdict
        if report.counted:
            counts = await counts_of(space, step, list(report.counted.values()))
            space.result.counts = [*(space.result.counts or ()), *counts]
        crashed = ending.outcome == "exited" and (report.gpu_error or not report.finished)
        if ending.gpus and verdict.status.is_failure and (crashed or ending.outcome == "timeout"):
            lost = await machine.pool.examine(queued.reply.id, ending, had_them_alone=False)
        if crashed and ending.gpus and not lost and (error := await self._try_gpu(step, ending)):
            verdict = unusable_gpu(error, machine.info)
        return Execution(verdict, ending, report, done.output, step, allow_gpu_errors), lost

    def keep_timings(self, run: Execution) -> None:
        """Only for a run that passed, and never from the CPU, which says nothing of GPU time."""
        if not self._machine.pool.gpus or not run.report.series:
            return
        space = self._space
        space.timed.steps.append((run.step, run.allow_gpu_errors))
        untimed = _add_benchmarks(space.result.benchmarks, run.report, space.timed.stem, self._job)
        if run.report.samples_dropped:
            space.note("the program took more samples than gpuci keeps, so the last are left out")
        for name in () if run.report.samples_dropped else untimed:
            space.note(f"{name} has no timing: no pass of it ran to its end without an error")

    async def _try_gpu(self, step: Step, ending: StepResult) -> GpuError | None:
        """If a fresh process cannot use that GPU either, the program is not to blame."""
        probe = replace(
            step,
            env={**step.env, "GPUCI_PROBE": "1"},
            gpus=GpuNeed(1, self._job.target.gpu_wait, only=ending.gpus),
            timeout=_PROBE_SECONDS,
        )
        listener = Listener()
        await self._machine.remote.run(probe, listener)
        return read_report(bytes(listener.collected)).gpu_error


async def measure(
    space: Workspace, job: KernelTest, log: JobLog, reservation: int | None
) -> list[Benchmark]:
    """Runs again each of its processes that gave timings. Its output goes to `log`."""
    machine, benchmarks = space.machine, list[Benchmark]()
    again = Workspace(machine, space.result, log, lambda doing: None)
    for step, allow_gpu_errors in space.timed.steps:
        done = await again.queue(replace(step, gpus=None, within=reservation), "").done()
        report = read_report(done.collected)
        verdict = judge_run(done.ending, report, job, machine.info, allow_gpu_errors)
        if verdict.status != Status.PASS:
            space.result.output = done.output.tail()
            lost = await machine.pool.examine(-1, done.ending, had_them_alone=False)
            status = Status.ERROR if lost else verdict.status
            raise JobEnded(status, f"in a round of the comparison, {lost or verdict.message}")
        _add_benchmarks(benchmarks, report, space.timed.stem, job)
    return benchmarks


def _add_benchmarks(
    benchmarks: list[Benchmark], report: Report, stem: str, job: KernelTest
) -> list[str]:
    """Returns the names of those that have no timing."""
    names, untimed = Counter(each.name for each in benchmarks), []
    locked_mhz = job.target.tuning.clocks_mhz if job.target.tuning else None
    for series in report.series.values():
        name = series.name or stem
        names[name] += 1
        name += f" #{names[name]}" if names[name] > 1 else ""
        if benchmark := summarise(series, name, locked_mhz):
            benchmarks.append(benchmark)
        else:
            untimed.append(name)
    return untimed
