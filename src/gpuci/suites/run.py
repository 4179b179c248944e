"""Runs one job of a suite: again if it may retry, and elsewhere if its GPU dies."""

from contextlib import nullcontext
from dataclasses import replace

from gpuci.jobs import scripts
from gpuci.jobs.log import JobLog
from gpuci.jobs.verdict import Verdict
from gpuci.machine.client import StepResult
from gpuci.machine.gpus.health import MOST_LOSSES
from gpuci.results.model import AFTER_FAILURE, Status
from gpuci.suites.plan import SuiteJob
from gpuci.suites.step import Leg, Script, Stage, places_of, suite_step, working_folder
from gpuci.suites.verdict import count, errors_in, failed_tests, judge_suite
from gpuci.worker.protocol import GpuNeed, Step, WatchSpec

_RETRIED = (Status.FAIL, Status.TIMEOUT)
_MOST_NAMES = 3


class JobRunner:
    def __init__(self, stage: Stage, job: SuiteJob, leg: Leg, log: JobLog) -> None:
        self._stage, self._job, self._leg, self._log = stage, job, leg, log
        self._result = stage.tracker[job]

    async def run(self) -> Verdict:
        result, failures, losses = self._result, list[str](), 0
        while True:
            number = len(failures) + 1
            verdict, lost = await self._attempt(number, is_first=number == 1 and not losses)
            if lost:
                losses += 1
                if losses == MOST_LOSSES:
                    return Verdict(Status.ERROR, f"{lost}. That is the second under this job")
                self.note(f"{lost}, so the job was queued again")
            elif verdict.status in _RETRIED and number <= self._job.suite.retries:
                names = [test.name for test in result.failed_tests or ()][:_MOST_NAMES]
                failures.append(verdict.message + (f" ({', '.join(names)})" if names else ""))
            elif failures and verdict.status == Status.PASS:
                return Verdict(
                    Status.FLAKY, f"it passed on attempt {number}. Before: {failures[-1]}"
                )
            elif failures and verdict.status == Status.SKIPPED:
                return Verdict(Status.FAIL, f"{failures[-1]}. On the retry, {verdict.message}")
            else:
                return verdict

    async def run_again(
        self, watch: WatchSpec | None, reservation: int | None = None
    ) -> tuple[Verdict, Script]:
        """For a comparison. Nothing of it enters the result."""
        stage, job, step = self._stage, self._job, self._step(1, is_first=False)
        assert step.suite
        need = step.gpus and replace(step.gpus, examine=False) if reservation is None else None
        spec = replace(step.suite, artifacts=(), hold=None)
        script = Script(stage, job, self._log, "", f"# {job.name}\n{job.script}")
        with stage.machine.pool.in_use() if need else nullcontext():
            step = replace(step, gpus=need, within=reservation, suite=spec, watch=watch)
            ending = await script.run(step, lambda _: False, is_timed=True)
        stage.machine.remote.remove(spec.folder)
        verdict = judge_suite(ending, script.returns, job.timeout)
        if verdict.status.is_failure:
            self._result.output = self._log.last_output().tail()
            if ending.gpus and (lost := await stage.machine.pool.examine(-1, ending, False)):
                verdict = Verdict(Status.ERROR, lost)
        return verdict, script

    async def _attempt(self, number: int, is_first: bool) -> tuple[Verdict, str | None]:
        """With its verdict, why its GPU is gone, if it is."""
        stage, job, pool = self._stage, self._job, self._stage.machine.pool
        doing = "running" if number == 1 else f"running, attempt {number}"
        script = Script(stage, job, self._log, doing, job.script)
        step = self._step(number, is_first)

        def wants_hold(ending: StepResult) -> bool:
            status = judge_suite(ending, script.returns, job.timeout).status
            if stage.options.hold == "before":
                return True
            if status in _RETRIED and number <= job.suite.retries:
                return False
            return stage.options.hold == "after" or status.is_failure

        ending = None
        try:
            with pool.in_use() if step.gpus else nullcontext():
                ending = await script.run(step, wants_hold)
        finally:
            script.note_span(self._result, ending)
            self._result.output = self._log.last_output().tail()
        assert step.suite
        stage.machine.remote.remove(step.suite.folder)
        verdict = judge_suite(ending, script.returns, job.timeout)
        self._record(ending, script, number)
        self._result.benchmarks = script.returns.metrics if verdict.status == Status.PASS else []
        if not ending.gpus or verdict.status in (Status.PASS, Status.CANCELLED):
            return verdict, None
        # Tests skip themselves when they find no GPU, so that is as suspect as a failure.
        lost = await pool.examine(script.step_id, ending, had_them_alone=job.slots == 1)
        for why in pool.why_full(ending.gpus):
            self.note(f"afterwards, {why}")
        if verdict.status.is_failure:
            state = stage.secrets.mask(await pool.diagnostics())
            self._log.write(f"{AFTER_FAILURE}{state}".encode())
        return verdict, lost

    def _step(self, number: int, is_first: bool) -> Step:
        stage, job, leg = self._stage, self._job, self._leg
        cwd, suite = working_folder(stage.machine, job), job.suite
        command = scripts.job_command(job.script, job.arguments, cwd, leg.saved)
        step = suite_step(stage, job, leg, command, job.timeout)
        assert step.suite
        env = {**step.env, "GPUCI_ATTEMPT": str(number)}
        env |= {} if job.item is None else {"GPUCI_ITEM": job.item}
        hold = None if job.is_base else _where_to_stop(stage.options.hold, is_first)
        need = GpuNeed(
            count=leg.gpus,
            wait=job.target.gpu_wait,
            slots=job.slots,
            seconds=stage.options.expect(self._result, self._result.arch),
            examine=True,
        )
        wanted = replace(step.suite, junit=suite.junit, metrics=suite.metrics)
        return replace(
            step,
            env=env,
            gpus=need if leg.gpus else None,
            locks=stage.turns.locks(suite.reports, cwd, env),
            suite=replace(wanted, artifacts=suite.artifacts, hold=hold),
        )

    def _record(self, ending: StepResult, script: Script, number: int) -> None:
        result, returns = self._result, script.returns
        if ending.outcome in ("gpu_busy", "gpu_lost"):
            return
        result.attempts, result.gpus = number, ending.gpus or None
        result.run_seconds = ending.seconds
        result.exit_code = ending.code if ending.outcome == "exited" else None
        result.cases = returns.cases
        result.tests = count(returns.cases) if self._job.suite.junit else None
        places = places_of(self._stage.machine, self._job)
        result.failed_tests = failed_tests(returns.cases, places) or None
        is_unexplained = ending.code and not result.failed_tests
        output = self._log.last_output().text() if is_unexplained else ""
        result.diagnostics = errors_in(output, places)
        result.files = str(returns.folder) if returns.folder.exists() else None
        if ending.left_running:
            self.note(self._stage.secrets.mask(ending.left_running_note))
        for note in returns.notes[:10]:
            self.note(note)

    def note(self, text: str) -> None:
        self._result.notes = list(dict.fromkeys([*self._result.notes, text]))


def _where_to_stop(hold: str | None, is_first_attempt: bool) -> str | None:
    """The worker cannot tell a failure, so for that too it stops after the job, and asks."""
    if hold == "before":
        return "before" if is_first_attempt else None
    return "after" if hold else None
