"""The life of a job on one machine, whatever its kind: needs, prepare, run, analyse, compare."""

from collections.abc import Callable, Sequence, Set
from dataclasses import replace
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from gpuci.analyses.base import Analysis
from gpuci.analyses.registry import analyses_for
from gpuci.engine import kinds, needs
from gpuci.engine.state import RunState
from gpuci.jobs.context import JobContext, RunContext
from gpuci.jobs.job import Job
from gpuci.jobs.log import JobLog
from gpuci.jobs.runner import JobRunner, Preparation
from gpuci.jobs.secrets import Secrets
from gpuci.jobs.verdict import JobEnded, OverBudget, Verdict, verdict_of
from gpuci.machine.machine import Machine
from gpuci.results.model import JobResult, Status

if TYPE_CHECKING:
    from gpuci.compare.base import BaseOnMachine
    from gpuci.compare.sides import Control


class Executor:
    def __init__(
        self,
        state: RunState,
        machine: Machine,
        jobs: Sequence[Job],
        base: "BaseOnMachine | None",
        ran_here: Set[Job],
    ) -> None:
        self._state, self._tracker, self._request = state, state.tracker, state.request
        self.machine, self._base, self._ran_here = machine, base, ran_here
        self._runners = {
            kind.job_type: resolve_name(kind.runner)(machine, own)
            for kind, own in kinds.by_kind(jobs)
        }
        self._run = RunContext(
            result=state.tracker.result,
            secrets=Secrets(state.request.project.config.secrets),
            started_ns=state.request.started_ns,
            hold_idle=state.request.hold_idle,
            streams=state.request.streams,
            tell=state.tracker.tell,
            new_log=state.tracker.new_log,
        )

    def runner_of(self, job: Job) -> JobRunner[Any, Any]:
        runner: JobRunner[Any, Any] = self._runners[type(job)]
        return runner

    def bind(self, job: Job) -> Job | Verdict:
        """The job as this machine would run it, or why the machine cannot."""
        try:
            bound: Job = self.runner_of(job).bind(job)
        except JobEnded as ended:
            return ended.verdict
        if job.revision and self._base and self._base.error:
            return Verdict(Status.ERROR, self._base.error)
        return replace(bound, expected_seconds=self._request.expect(self._tracker[job], bound.arch))

    async def prepare(self, job: Job, ctx: JobContext) -> Preparation:
        if job.group:
            return await self.prepare_group(job, ctx.announce)
        return Preparation(await verdict_of(self._prepare(job, ctx), ctx.log), ctx)

    async def prepare_group(self, job: Job, announce: Callable[[str], None]) -> Preparation:
        """Once on each machine, in a context and a log of its own."""

        async def prepare() -> Preparation:
            log = self._tracker.new_log(f"{job.group}{job.side_suffix}@{job.target.name}-setup")
            ctx = self._context(job, log, announce, analyses_for(job, self.machine))
            value = await verdict_of(self._prepare(job, ctx), log)
            if job.gpus and not isinstance(value, Verdict):
                await self.machine.pool.avoid_full()  # since that may have taken long
            return Preparation(value, ctx)

        return await self.machine.shared.result((job.group, job.revision), prepare)

    async def run(self, planned: Job, job: Job, group: Preparation | None) -> Verdict:
        """`job` is `planned` as bound to this machine."""
        result, log = self._tracker[planned], self._tracker.start_log(planned)
        result.arch, result.setup_log = job.arch, group.ctx.log.kept_path() if group else None
        analyses = analyses_for(job, self.machine)
        with self._context(job, log, partial(self._tracker.observe, result), analyses) as ctx:
            ctx.details = result
            if group:  # what its set-up showed
                earlier = group.ctx.details
                result.findings, result.ran_kernels = earlier.findings, earlier.ran_kernels
            verdict = Verdict(Status.CANCELLED)
            try:
                preparation = group or await self.prepare(job, ctx)
                verdict = await verdict_of(self._carry_out(job, preparation, analyses, ctx), log)
            finally:
                if not verdict.status.is_pass:
                    result.output = result.output or log.last_output().tail()
            for hint in preparation.ctx.hints if verdict.status.is_failure else ():
                ctx.note(hint)
            if ctx.base and (verdict.status.is_pass or isinstance(verdict, OverBudget)):
                worse = await verdict_of(self._compare(job, preparation, ctx, result), log)
                return verdict if verdict.status.is_failure else worse or verdict
            return verdict

    async def all_needed(self, job: Job) -> dict[Job, JobResult]:
        return await needs.all_needed(self._tracker, job)

    def files_read(self, job: Job) -> set[str]:
        return kinds.files_read(self._request.project, [job])

    async def run_control(self, jobs: Sequence[Job], logs: Path) -> "Control":
        return await self._state.run_control(jobs, logs)

    def _context(
        self, job: Job, log: JobLog, announce: Callable[[str], None], analyses: Sequence[Analysis]
    ) -> JobContext:
        ctx = JobContext(
            name=job.label,
            run=self._run,
            machine=self.machine,
            checkout=self._base.checkout if self._base and job.revision else self.machine.head,
            log=log,
            announce=announce,
        )
        for analysis in analyses:
            ctx.build = analysis.build_options(ctx.build)
        if self._base and job.revision:
            ctx.watch = self._base.watch(job, is_timed=False)
        else:
            ctx.analysers = [each.after_program for each in analyses]
            ctx.command_analysers = [each.after_command for each in analyses]
            ctx.hold, ctx.base = self._request.hold, self._base if job.uses_base else None
        return ctx

    async def _prepare(self, job: Job, ctx: JobContext) -> object:
        ctx.needs = await needs.wait_for_needs(self._tracker, job, self._ran_here)
        return await self.runner_of(job).prepare(job, ctx)

    async def _carry_out(
        self, job: Job, preparation: Preparation, analyses: Sequence[Analysis], ctx: JobContext
    ) -> Verdict:
        if isinstance(preparation.value, Verdict):
            return preparation.value
        runner = self.runner_of(job)
        verdict = await runner.run(job, preparation.value, ctx)
        for analysis in analyses if verdict.status == Status.PASS else ():
            await analysis.after_job(job, runner, ctx)
        return verdict

    async def _compare(
        self, job: Job, preparation: Preparation, ctx: JobContext, result: JobResult
    ) -> Verdict | None:
        from gpuci.compare.rules import judge_changes  # most runs need none of these
        from gpuci.compare.run import compare

        if self._base and job.is_compared:
            await compare(self, self._base, job, self.runner_of(job), preparation, ctx)
        return judge_changes(result, self._request.project.config.regression)
