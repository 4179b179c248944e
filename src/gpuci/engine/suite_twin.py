"""Compares a suite's metrics with those of its twin in the base."""

import os
from collections.abc import Sequence
from dataclasses import replace

from gpuci import credentials
from gpuci.engine.logs import JobLog
from gpuci.engine.rounds import BaseFailed, of_base, record_base, run_rounds
from gpuci.engine.suite_job import JobRunner
from gpuci.engine.suite_steps import Leg, Stage
from gpuci.engine.verdict import JobEnded, Verdict
from gpuci.plan.suites import SuiteJob
from gpuci.results.model import BaseSide, Benchmark, Status

# A base that takes this long, and ten times the head's time, is taken to hang.
_LEAST_PATIENCE_SECONDS = 300


def env_of_base(stage: Stage, job: SuiteJob) -> dict[str, str]:
    """Such variables as PYTHONPATH and GITHUB_WORKSPACE would lead it to the head's files."""
    assert stage.options.comparing
    base, machine = stage.options.comparing.base, stage.machine
    inherits = machine.transport.shares_files and not job.container
    hidden = credentials.KEPT_FROM_SUITES | stage.secrets.names | {"TMPDIR"}
    env = {name: os.environ[name] for name in os.environ.keys() - hidden if inherits} | {**job.env}
    moved = {name: base.relocate(env[name], machine.root, only_tracked=True) for name in env}
    return {name: value for name, value in moved.items() if name in job.env or value != env[name]}


async def compare_suite(
    stage: Stage,
    job: SuiteJob,
    leg: Leg,
    base_leg: Leg | Verdict,
    setup_log: JobLog | None,
    notes: Sequence[str],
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
        patience = max(_LEAST_PATIENCE_SECONDS, 10 * (result.run_seconds or 0))
        twin = replace(twin, timeout=min(twin.timeout, patience))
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
        side.state, side.message = "broken", "; ".join([str(failure), *notes])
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
