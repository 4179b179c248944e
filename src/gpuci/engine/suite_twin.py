"""Compares a suite's metrics with those of its twin in the base."""

from gpuci.engine.logs import JobLog
from gpuci.engine.rounds import BaseFailed, of_base, record_base, run_rounds
from gpuci.engine.suite_job import JobRunner
from gpuci.engine.suite_steps import Leg, Stage
from gpuci.engine.verdict import JobEnded, Verdict
from gpuci.plan.suites import SuiteJob
from gpuci.results.model import BaseSide, Benchmark, Status


async def compare_suite(
    stage: Stage, job: SuiteJob, leg: Leg, base_leg: Leg | Verdict, setup_log: JobLog | None
) -> None:
    """`base_leg` is a verdict if the base could not be made ready."""
    result, twin = stage.board[job], job.twin
    assert twin
    side = BaseSide(state="compared", log=setup_log and str(setup_log.path))
    try:
        if isinstance(base_leg, Verdict):
            raise of_base(base_leg)
        log = stage.board.other_log(f"{job.name}@{job.target.name}-rounds")
        side.log = str(log.path)
        base = _Side(JobRunner(stage.of_base(), twin, base_leg, log), twin)
        head = _Side(JobRunner(stage, job, leg, log), job)
        await run_rounds(
            stage.machine,
            job,
            result,
            lambda doing: stage.board.observe(result, doing),
            gpus=leg.gpus,
            first_of_base=await base.measure(None),
            base=base.measure,
            head=head.measure,
        )
        result.base = side
    except BaseFailed as failure:
        side.state, side.message = "broken", str(failure)
        record_base(result, side)


class _Side:
    def __init__(self, runner: JobRunner, job: SuiteJob) -> None:
        self._runner, self._job, self._retries = runner, job, job.suite.retries

    async def measure(self, reservation: int | None) -> list[Benchmark]:
        while True:
            verdict, metrics = await self._runner.run_for_metrics(reservation)
            if verdict.status == Status.PASS:
                return metrics
            if verdict.status not in (Status.FAIL, Status.TIMEOUT) or not self._retries:
                break
            self._retries -= 1
            self._runner.note(f"a round was run again, since {verdict.message}")
        if self._job.is_base:
            raise of_base(verdict)
        status = verdict.status if verdict.status.is_failure else Status.FAIL
        raise JobEnded(status, f"in a round of the comparison, {verdict.message}")
