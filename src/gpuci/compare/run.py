"""Compares a suite's metrics with those of its twin in the base."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from gpuci.compare.control import run_control
from gpuci.compare.footprints import Evidence, Footprint, bases_code
from gpuci.compare.own_code import (
    OWN_PLACE,
    footprint_of,
    lacking,
    refuse_heads_code,
    refuse_prebuilt,
    refuse_to_blame_base,
)
from gpuci.compare.rounds import BaseFailed, of_base, record_base, run_rounds
from gpuci.jobs.log import JobLog
from gpuci.jobs.verdict import JobEnded, Verdict
from gpuci.results.model import BaseSide, Benchmark, Change, Status
from gpuci.suites.plan import SuiteJob
from gpuci.suites.run import JobRunner
from gpuci.suites.step import Leg, Stage
from gpuci.worker.protocol import WatchSpec

# A base that takes this long, and ten times the head's time, is taken to hang.
_LEAST_PATIENCE_SECONDS = 300
_UNWATCHED = (
    "gpuci could not watch whether the base ran its own code. That takes Linux 5.5, and a `setup` "
    "with no sudo"
)
_UPSET = (
    "the base failed while gpuci watched which files it opens, and passed when it did not. Take "
    "any sudo out of `run`. If the base is only flaky, run again"
)


class SharedInstall(JobEnded):
    """The base has written over something that the head runs."""


def env_of_base(stage: Stage, job: SuiteJob) -> dict[str, str]:
    assert stage.options.comparing
    base, machine = stage.options.comparing.base, stage.machine
    own = {name: base.relocate(job.env[name], machine.root, only_present=True) for name in job.env}
    return own if job.container else {**machine.env, **own}


class Comparison:
    def __init__(self, stage: Stage, job: SuiteJob, leg: Leg) -> None:
        assert job.twin
        self._stage, self._job, self._twin, self._result = stage, job, job.twin, stage.tracker[job]
        self._log = stage.tracker.other_log(f"{job.name}@{job.target.name}-rounds")
        self._head = _Side(JobRunner(stage, job, leg, self._log), job)
        self._witness = stage.of_base().witness
        self._head_footprint: Footprint | None = None
        self._base_has_run = False

    async def run(self, leg: Leg | Verdict, setup_log: JobLog | None, notes: Sequence[str]) -> None:
        """Of the base: its `leg` is a verdict if it could not be made ready."""
        log = setup_log if isinstance(leg, Verdict) else self._log
        side = BaseSide(state="compared", log=log and str(log.path))
        try:
            if isinstance(leg, Verdict):
                raise await self._why_unready(leg)
            await self._compare(leg)
            self._result.base = side
        except BaseFailed as failure:
            if not self._base_has_run:
                await self._require_own_fault(failure, notes)
            side.state, side.message = "broken", str(failure)
            record_base(self._result, side)

    async def _compare(self, leg: Leg) -> None:
        stage, result = self._stage, self._result
        patience = max(_LEAST_PATIENCE_SECONDS, 10 * (result.run_seconds or 0))
        twin = replace(self._twin, timeout=min(self._twin.timeout, patience))
        base = _Side(JobRunner(stage.of_base(), twin, leg, self._log), twin)
        first = await base.measure(None, self._witness.on_base)
        self._base_has_run = True
        evidence = await self._require_own_code()
        if evidence.is_upset:
            raise JobEnded(Status.ERROR, _UPSET)
        refuse_prebuilt(evidence)
        may_lack = stage.machine.transport.shares_files and self._witness.all_withheld()
        if may_lack and (code := self._witness.withheld_code(await self._watch_head())):
            raise JobEnded(Status.ERROR, f"unlike the head, the base's copy {lacking(code)}")
        await run_rounds(
            stage.machine,
            self._job,
            result,
            lambda doing: stage.tracker.observe(result, doing),
            gpus=leg.gpus,
            first_of_base=first,
            base=base.measure,
            head=self._head.measure,
        )
        for benchmark in () if evidence.is_whole else result.benchmarks:
            if benchmark.verdict == Change.SAME:
                benchmark.verdict, benchmark.reason = Change.INCONCLUSIVE, _UNWATCHED

    async def _require_own_code(self) -> Evidence:
        known, own, everything = self._stage.tracker.evidence, Evidence(), Evidence()
        groups = {each.group for each in (self._twin, *await self._all_needed(self._twin))}
        for group in groups:
            own.add(known[group])
        for each in known.values():
            everything.add(each)
        await self._refuse_shared_install(everything)
        refuse_heads_code(own)
        return own

    async def _refuse_shared_install(self, base: Evidence) -> None:
        for path in (
            bases_code(await self._watch_head(), base) if base.installed | base.built else ()
        ):
            stays = (
                ""
                if self._job.suite.setup and not self._job.needs
                else ", which may still be there"
            )
            message = f"both sides install to one place: the head read the base's {path}{stays}"
            raise SharedInstall(Status.ERROR, f"{message}. {OWN_PLACE}")

    async def _require_own_fault(self, failure: BaseFailed, notes: Sequence[str]) -> None:
        """`notes` are on what its needs could not bring."""
        await self._require_own_code()
        if notes:
            raise JobEnded(Status.ERROR, "; ".join([f"the base could not run: {failure}", *notes]))
        machine, jobs = self._stage.machine, [*(await self._all_needed(self._job))[::-1], self._job]
        if any(job.target.provider != "local" for job in jobs):
            # To run these again would take another machine. One that was sent files had a copy too.
            return refuse_to_blame_base(failure, self._witness.all_withheld())
        running = partial(run_control, machine.project, jobs, self._log.path.with_suffix(""))
        failed, evidence = await machine.shared.result(("control", self._job.leg), running)
        self._head_footprint = None
        await self._refuse_shared_install(evidence)
        if failed:
            raise JobEnded(
                Status.ERROR,
                f"the base could not run ({failure}), and nor can the head in such a copy (see "
                f"{failed.log}). A copy {lacking(evidence.withheld)}",
            )
        return None

    async def _watch_head(self) -> Footprint:
        """In a run of its own, since watching could upset one that counts."""
        if not self._head_footprint and not self._job.container:
            _, script = await self._head.runner.run_again(self._witness.on_head)
            self._head_footprint = footprint_of(script)
        return self._head_footprint or Footprint()

    async def _why_unready(self, verdict: Verdict) -> Exception:
        needed = [self._stage.tracker[each] for each in await self._all_needed(self._twin)]
        # What is cancelled says only that something else went wrong.
        causes = {each.status for each in needed if each.status.is_failure} | {verdict.status}
        if causes & {Status.ERROR, Status.TIMEOUT}:
            return JobEnded(Status.ERROR, f"the base could not be made ready: {verdict.message}")
        return BaseFailed(verdict.message) if Status.FAIL in causes else of_base(verdict)

    async def _all_needed(self, job: SuiteJob) -> list[SuiteJob]:
        """The nearest first."""
        needs, jobs = list(job.needs), list[SuiteJob]()
        for need in needs:
            jobs += (found := await self._stage.tracker.wait_for(*need))
            needs += {other for each in found for other in each.needs}.difference(needs)
        return jobs


class _Side:
    def __init__(self, runner: JobRunner, job: SuiteJob) -> None:
        self.runner, self._job, self._retries = runner, job, job.suite.retries

    async def measure(
        self, reservation: int | None, watch: WatchSpec | None = None
    ) -> list[Benchmark]:
        while True:
            verdict, script = await self.runner.run_again(watch, reservation)
            if verdict.status == Status.PASS:
                return script.returns.metrics
            if verdict.status not in (Status.FAIL, Status.TIMEOUT) or not self._retries:
                break
            self._retries -= 1
            self.runner.note(f"a round was run again, since {verdict.message}")
        if self._job.is_base:
            raise of_base(verdict)
        status = verdict.status if verdict.status.is_failure else Status.FAIL
        raise JobEnded(status, f"in a round of the comparison, {verdict.message}")
