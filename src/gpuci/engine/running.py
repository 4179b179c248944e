"""Runs a program that has been built, and keeps its timings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from gpuci.engine.building import Builder
from gpuci.engine.logs import Output
from gpuci.engine.pool import MOST_LOSSES
from gpuci.engine.remote import Ending, Listener
from gpuci.engine.steps import GpuNeed, Step
from gpuci.engine.verdict import Verdict, judge_run, unusable_gpu
from gpuci.engine.workspace import Workspace
from gpuci.plan.jobs import RunJob
from gpuci.plan.layout import working_folder
from gpuci.results.harness import GpuError, Report, read_report
from gpuci.results.model import Status
from gpuci.results.timing import summarise

_PROBE_SECONDS = 30


@dataclass(frozen=True)
class Execution:
    verdict: Verdict
    ending: Ending
    report: Report
    output: Output


class Runner:
    def __init__(self, space: Workspace, job: RunJob, builder: Builder) -> None:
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
        for _ in range(MOST_LOSSES):
            execution, lost = await self._attempt(step, allow_gpu_errors)
            if not lost:
                return execution
            space.note(lost)
        return replace(execution, verdict=Verdict(Status.ERROR, lost or ""))

    async def _attempt(self, step: Step, allow_gpu_errors: bool) -> tuple[Execution, str | None]:
        """With what happened, why its GPU is gone, if it is."""
        space, machine = self._space, self._machine
        queued = space.queue(step, "running")
        done = None
        try:
            await self._builder.finish()
            done = await queued.done()
        finally:
            queued.note_span(space.result, done.ending if done else None)
        await space.settle()
        ending, report, lost = done.ending, read_report(done.collected), None
        if ending.outcome not in ("gpu_busy", "gpu_lost"):
            space.result.run_seconds = (space.result.run_seconds or 0) + ending.seconds
        verdict = judge_run(ending, report, self._job, machine.info, allow_gpu_errors)
        crashed = ending.outcome == "exited" and (report.gpu_error or not report.finished)
        if ending.gpus and verdict.status.is_failure and (crashed or ending.outcome == "timeout"):
            lost = await machine.pool.examine(queued.reply.id, ending, had_them_alone=False)
        if crashed and ending.gpus and not lost and (error := await self._try_gpu(step, ending)):
            verdict = unusable_gpu(error, machine.info)
        return Execution(verdict, ending, report, done.output), lost

    def keep_timings(self, report: Report) -> None:
        """Only for a run that passed, and never from the CPU, which says nothing of GPU time."""
        if not self._machine.pool.gpus:
            return
        result, note = self._space.result, self._space.note
        if report.samples_dropped:
            note("the program took more samples than gpuci keeps, so the last are left out")
        names = Counter(benchmark.name for benchmark in result.benchmarks)
        for series in report.series.values():
            name = series.name or PurePath(self._job.name).stem
            names[name] += 1
            name += f" #{names[name]}" if names[name] > 1 else ""
            if benchmark := summarise(series, name):
                result.benchmarks.append(benchmark)
            elif not report.samples_dropped:
                note(f"{name} has no timing: no pass of it ran to its end without an error")

    async def _try_gpu(self, step: Step, ending: Ending) -> GpuError | None:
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
